// The ways in to one protected entity, as a tree.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { kindOf, nameOf, named } from "./names.js";
import { badge } from "./parts.js";
import { hasWords, listed, plural, sentence } from "./text.js";
import { trustButton } from "./trust.js";

/** @import { AuditedEntity, Content, Trust, UnknownStep, Verdict, WayIn } from "./types.js" */

/** @typedef {{id: string, next: Map<string, Step>, way?: WayIn}} Step */

/** @type {Record<Verdict, string>} */
export const ANSWERS = { allow: "Allowed", ask: "Asks you", deny: "Refused" };
/** @type {[Verdict, string][]} */
const TALLIES = [
  ["deny", "refused"],
  ["ask", "ask you"],
  ["allow", "allowed, only to secure it"],
];

/**
 * The ways in share their last steps, so from the entity outwards they form a tree.
 * @param {WayIn[]} ways
 */
function treeOf(ways) {
  /** @type {Step} */
  const root = { id: "", next: new Map() };
  for (const way of ways) {
    let step = root;
    for (const id of way.via.toReversed()) {
      const next = step.next.get(id) ?? { id, next: new Map() };
      step.next.set(id, next);
      step = next;
    }
    step.way ??= way;
  }
  return root;
}

/** @param {string} id */
const idLine = (id) => nameOf(id) !== id && h("code.id", id);

/**
 * @param {Step} step
 * @returns {Content}
 */
function branches(step, isFirst = true) {
  const branch = (/** @type {Step} */ next) => {
    const { way, id } = next;
    const isSure = way?.certainty === "certain";
    const how = isFirst ? way?.does : way && `${isSure ? "leads" : "may lead"} there`;
    const box = h(
      `div.node.${way?.verdict ?? "plain"}`,
      h("div.line", h("strong.grow", nameOf(id)), way && badge(way.verdict, ANSWERS[way.verdict])),
      way?.observed && isFirst && badge("plain", "Observed"),
      h("span.muted", [kindOf(id), how].filter(Boolean).join(" · ")),
      idLine(id),
      way && h("code.id", way.call),
    );
    return h(`li.${way && !isSure ? "possible" : ""}`, box, branches(next, false));
  };
  return step.next.size > 0 && h("ul", [...step.next.values()].map(branch));
}

/**
 * @param {UnknownStep[]} steps
 * @param {Record<string, Trust>} trusts
 */
function unknownSteps(steps, trusts) {
  const byName = [...Map.groupBy(steps, (it) => it.step)];
  const row = (/** @type {[string, UnknownStep[]]} */ [step, uses]) => {
    const users = [...new Set(uses.flatMap((it) => it.via.slice(-1)))].map(nameOf);
    const where = users.length > 0 ? `In ${listed(users)}. ` : "";
    return h(
      "li.choice",
      named(step, where + sentence(uses[0].reason)),
      Object.hasOwn(trusts, step) && trustButton(trusts[step]),
    );
  };
  const summary = `${plural(byName.length, "step")} that brAIn can't see into could reach it`;
  return (
    byName.length > 0 &&
    h("details", h("summary", { "data-key": "unknown" }, summary), h("ul.items", byName.map(row)))
  );
}

/** @param {{door: AuditedEntity, trusts: Record<string, Trust>, only: string} | null} chosen */
export function waysIn(chosen) {
  if (!chosen) return null;
  const { door, trusts, only } = chosen;
  const name = nameOf(door.entity_id);
  const tally = TALLIES.map(([verdict, words]) => {
    const count = door.ways_in.filter((way) => way.verdict === verdict).length;
    return count > 0 && badge(verdict, `${count} ${words}`);
  });
  const ways = door.ways_in.filter((way) => hasWords(only, nameOf(way.via[0]), way.via[0]));
  const root = h(
    "div.node.root",
    h("div.line", icon("shield"), h("strong", name)),
    idLine(door.entity_id),
  );
  return h(
    "section.card.ways",
    h("h2", `${name}: ${plural(door.ways_in.length, "way")} in, besides its own name`),
    h("p.tally", tally),
    unknownSteps(
      door.unknown.filter((step) => !step.trusted),
      trusts,
    ),
    h(
      "div.graph",
      { tabindex: 0, role: "group", "aria-label": `Ways in to ${name}` },
      h(
        "div.tree",
        root,
        branches(treeOf(ways.toSorted((one, other) => Number(other.opens) - Number(one.opens)))),
      ),
    ),
    ways.some((way) => way.certainty !== "certain") &&
      h("p.muted", "A dashed line is a way that is possible, not certain."),
    h("label.check", h("input.shows-ids", { type: "checkbox" }), "Show ids"),
    door.targets.length > 0 && h("p.muted.id", `Also inside: ${door.targets.join(", ")}.`),
  );
}
