// The settings for the cameras that brAIn may look through on its own.

import { savingBox } from "./controls.js";
import { h, region } from "./dom.js";
import { nameOf } from "./names.js";

/** @import { HouseSummary, Section, SettingsPage } from "./types.js" */

/** @typedef {HouseSummary["cameras"][number]} Camera */

/** @param {Camera} camera */
function row({ id, room, line }) {
  const input = savingBox(id, Boolean(line), line ? { untick: line } : { tick: id });
  return h("label.check", input, h("span.grow", h("strong", nameOf(id)), h("span.muted", room)));
}

/** @returns {Section} */
export function camerasSection() {
  const list = region("div", (/** @type {Camera[]} */ cameras) =>
    cameras.length > 0 ? cameras.map(row) : h("p", "The house has no camera."),
  );
  const used = h("p.muted");
  /** @param {SettingsPage} now */
  const update = ({ house, cameras: lines, standing, looks_a_day: most }) => {
    const gone = lines
      .filter((line) => !house?.cameras.some((it) => it.line === line))
      .map((line) => ({ id: line, name: null, room: "Not found", line }));
    if (house) list.show([...house.cameras, ...gone]);
    used.textContent =
      standing.looks_used === null
        ? "brAIn can't count its looks, so it takes none."
        : `${standing.looks_used} of ${most} looks used in the last 24 hours.`;
  };
  return {
    id: "cameras",
    title: "Cameras",
    lead: "brAIn looks on its own only through those you tick: to confirm a leak or smoke, a door that opens while you are out, or for a task or a voice agent. Each picture goes to Claude.",
    parts: [list, used],
    update,
  };
}
