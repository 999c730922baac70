// The parts of a request that cards and the journal show.

import { h } from "./dom.js";
import { code, diff } from "./parts.js";
import { revealed } from "./text.js";
import { valuesOf } from "./values.js";

/** @import { Asked, Effect, Names, Reach } from "./types.js" */

/** @type {Record<string, string>} */
export const STEPS = {
  read: "it only reads",
  floor: "a protected entity or the tripwire",
  rule: "a house rule",
  contract: "the fix's plan",
  obvious: "the obvious case",
  switch: "the switch",
  judge: "the judge",
  channel: "what this agent may do",
};

/**
 * Each effect and unknown step, with the way that leads there. It has ids where `names` has none.
 * @param {Reach} decision
 * @param {Names} names
 */
export function paths({ reach, unknown }, names = {}) {
  const stop = (/** @type {string} */ id) =>
    Object.hasOwn(names, id) ? h("span.stop", { title: id }, names[id]) : h("code", revealed(id));
  /** @type {(stops: string[], remark: string) => HTMLElement} */
  const path = (stops, remark) =>
    h(
      "li",
      stops.map((id, place) => [place > 0 && h("span.arrow", " → "), stop(id)]),
      " ",
      h("span.muted", remark),
    );
  const service = (/** @type {Effect} */ it) =>
    it.service === "edit"
      ? "is affected by the edit"
      : `${it.certainty === "certain" ? "" : "possibly "}${it.service.replace(/^.*\./, "").replaceAll("_", " ")}`;
  const rows = [
    ...reach
      .filter((it) => it.via.length > 0 || !reach.some(({ via }) => via[0] === it.entity_id))
      .map((it) => path([...it.via, it.entity_id], service(it))),
    ...unknown.map((it) => path([...it.via, it.step], `can't be seen into: ${it.reason}`)),
  ];
  if (rows.length === 0) return null;
  const rest = rows.splice(6);
  return [
    h("ul.paths", rows),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.paths", rest)),
  ];
}

/**
 * The command, the change or the values of a request: what the owner must read before a yes.
 * @param {Asked["request"]} request
 */
export function substance(request) {
  if (!request || typeof request === "string") return null;
  if (request.shell)
    return [request.in && h("p.muted", "In ", h("code", request.in)), code(request.shell)];
  if (request.diff) return diff(request.diff);
  if (request.secret) return request.why && h("p", `Claude says: “${revealed(request.why)}”`);
  return valuesOf(request);
}

/**
 * A request as it was sent, in ids and JSON.
 * @param {Asked} asked
 */
export function asSent({ what, targets, request }) {
  const data = typeof request === "string" ? request : JSON.stringify(request, null, 2);
  return [h("p", h("code", revealed([what, ...targets].join(" ")))), request && code(data)];
}
