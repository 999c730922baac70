// A finding's plan, and what came of it.

import { h } from "./dom.js";
import { apply, button, isShared, order, undoFix } from "./finding_orders.js";
import { badge, diff, notice, technical, when, withCode } from "./parts.js";
import { plural, revealed } from "./text.js";

/** @import { Applied, Finding, Look, Plan } from "./finding_types.js" */
/** @import { Tone } from "./types.js" */

const LOOKS = { 1: "After a day", 7: "After a week", 30: "After a month" };
/** @type {Record<string, [Tone, string]>} */
const SIGHTS = {
  holds: ["allow", "still fixed"],
  back: ["deny", "it was back"],
  could_not_check: ["ask", "could not check"],
};
/** When the plans were made that the owner has folded away. */
const folded = new Set();

/** @param {Plan} plan */
function steps(plan) {
  const items = plan.steps.map((it) =>
    h(
      "li",
      h("p", revealed(it.headline ?? it.text)),
      it.headline && technical(h("code", revealed(it.text))),
      it.diff && diff(it.diff),
      it.replay && h("p.muted", it.replay.text),
    ),
  );
  return items.length > 0 && h("ol.steps", items);
}

/** @type {(finding: Finding, plan: Plan) => HTMLElement} */
export function planPart(finding, plan) {
  const count = plan.steps.length;
  const whose = isShared(finding, plan) ? `for ${plan.wishes.length} findings` : "";
  const ontoggle = () => (element.open ? folded.delete(plan.made) : folded.add(plan.made));
  /** @type {HTMLDetailsElement} */
  const element = h(
    "details.plan",
    { open: !folded.has(plan.made), ontoggle },
    h("summary", count ? `The plan: ${plural(count, "step")} ${whose}` : "No step can be offered"),
    plan.remark && h("p.muted", `Claude says: ${plan.remark}`),
    steps(plan),
    plan.not_offered.map((why) => notice("ask", `Not offered. ${why}`)),
    count > 0 &&
      h(
        "div.buttons",
        button("primary", finding.kind === "proposal" ? "Accept" : "Apply", () =>
          apply(finding, plan),
        ),
        button("", "Cancel", () => (element.open = false)),
      ),
  );
  return element;
}

/** @param {Look} look */
function lookBadge({ days, due, found }) {
  if (found) return badge(SIGHTS[found][0], `${LOOKS[days]}: ${SIGHTS[found][1]}`);
  const day = new Date(due).toLocaleDateString([], { month: "short", day: "numeric" });
  return badge("plain", `Looks again on ${day}`);
}

/** @type {(finding: Finding, applied: Applied) => HTMLElement} */
export function appliedPart(finding, applied) {
  const isDone = applied.outcome === "done";
  const heading = {
    done: finding.status === "open" ? "Still open. The fix was applied " : "Applied ",
    undone: "Undone. It was applied ",
    failed: "Tried ",
    running: "Applying since ",
  };
  /** @param {string} id */
  const nameOf = (id) => revealed(applied.before[id]?.attributes?.friendly_name ?? id);
  const calls = applied.calls.map((call) => h("li", h("code", call)));
  return h(
    "div.plan",
    h("p", h("strong", heading[applied.outcome], when(applied.at))),
    applied.trouble &&
      notice(applied.outcome === "failed" ? "deny" : "ask", withCode(applied.trouble)),
    isDone && h("details", h("summary", "What it did"), steps(applied.plan)),
    applied.looks.length > 0 && h("p.tally", applied.looks.map(lookBadge)),
    calls.length > 0 && [
      h("p.muted", "It made these calls, which undoing does not reverse:"),
      h("ul.paths", calls),
    ],
    applied.restored.map((device) =>
      notice(
        device.is_back ? "allow" : "ask",
        h("strong", nameOf(device.entity_id)),
        " ",
        device.text,
      ),
    ),
    h(
      "div.buttons",
      isDone && button("", "Undo the fix", () => undoFix(finding, applied.plan)),
      Object.keys(applied.before).length > 0 &&
        button("", "Put them back", () => order(finding, "put_back")),
    ),
  );
}

/** @param {Finding} finding */
export const workingPart = (finding) => [
  h("p.working", { role: "status" }, "Working on it…"),
  h(
    "div.buttons",
    button("", "Stop", () => order(finding, "stop")),
  ),
];
