// The two lists of what agents did: their requests, and their edits.

import { h } from "./dom.js";
import { edits } from "./edits.js";
import { journal } from "./journal.js";

/** @import { Content, View } from "./types.js" */

/** @type {Record<string, [string, () => {parts: Content, refresh: () => unknown}]>} */
const LISTS = {
  decisions: ["Decisions", journal],
  edits: ["Edits", edits],
};

/**
 * @param {string | undefined} given
 * @returns {View}
 */
export function activityView(given = "") {
  const name = Object.hasOwn(LISTS, given) ? given : "decisions";
  const { parts, refresh } = LISTS[name][1]();
  const tabs = Object.entries(LISTS).map(([key, [label]]) =>
    h("a", { href: `#/activity/${key}`, "aria-current": key === name && "page" }, label),
  );
  const element = h(
    "div.page",
    h("h1.hidden", "Activity"),
    h("nav.segments", { "aria-label": "Activity" }, tabs),
    parts,
  );
  return { element, on: { activity: refresh } };
}
