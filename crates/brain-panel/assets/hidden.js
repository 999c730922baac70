// The settings for what agents are not shown: private entities, and the tripwire.

import { post, refreshSettings, save } from "./api.js";
import { UNREAD, removeButton } from "./controls.js";
import { h, region } from "./dom.js";
import { acting, confirmed, toastError } from "./feedback.js";
import { icon } from "./icons.js";
import { notice } from "./parts.js";
import { entityPicker } from "./picker.js";
import { describeLine } from "./protected.js";

/** @import { Section } from "./types.js" */

export const PRIVATE = [
  "Keep people and cameras private",
  "No agent is shown where anyone is, or a camera's picture. That goes for Claude too.",
];

/** @param {{lines: [string, string[] | undefined][], missing: string[]}} state */
function privateRows({ lines, missing }) {
  const row = (/** @type {[string, string[] | undefined]} */ [line, ids]) => {
    const { name, detail } = describeLine(line, ids);
    const reveal = async () => {
      const words = h("p", "Agents will be able to read it, and its history.");
      if (await confirmed(`Stop hiding ${name}?`, words, "Stop hiding"))
        await save({ make_visible: line });
    };
    const words = h("span.grow", h("strong", name), detail && h("span.muted", detail));
    return h("li", icon("shield"), words, removeButton(name, reveal));
  };
  return [
    lines.map(row),
    missing.length > 0 &&
      h(
        "li",
        h("span.grow", h("strong", PRIVATE[0]), h("code.clip", missing.join(", "))),
        h("button", { onclick: acting(() => save({ make_private: missing })) }, "Make private"),
      ),
  ];
}

/** @returns {Section} */
export function privateSection() {
  const list = region("ul.items", privateRows);
  const hide = (/** @type {string} */ id) => save({ make_private: [id] }).catch(toastError);
  const placeholder = "Search by name, or type person.*";
  return {
    id: "private",
    title: "Private entities",
    lead: "No agent is shown these, Claude included: not their states, their history or their pictures. What follows from them, such as a light that comes on when you get home, can still be seen.",
    parts: [list, entityPicker("Hide another", hide, { placeholder })],
    update: ({ private: lines, house }) =>
      list.show({
        lines: lines.map((line) => [line, house?.lines[line]]),
        missing: (house?.suggested_private ?? []).filter((line) => !lines.includes(line)),
      }),
  };
}

/** @returns {Section} */
export function tripwireSection() {
  const make = acting(() => post("tripwire").finally(refreshSettings));
  const state = region("div", (/** @type {string[] | null} */ ids) => {
    if (!ids) return h("p.muted", UNREAD);
    return ids.length > 0
      ? notice("allow", `Armed: ${ids.join(", ")}`)
      : h("button", { onclick: make }, "Make a tripwire entity");
  });
  return {
    id: "tripwire",
    title: "The tripwire",
    lead: "A switch that nothing uses and no agent is told about. If one ever tries it, something has talked it into trying, and you hear at once.",
    parts: state,
    update: (now) => state.show(now.house?.tripwires ?? null),
  };
}
