// What the owner calls things.

import { shared } from "./api.js";
import { h } from "./dom.js";
import { revealed } from "./text.js";

/** @type {Record<string, string>} */
const KINDS = {
  input_boolean: "toggle",
  input_button: "button",
  input_select: "dropdown",
  input_number: "number",
  input_text: "text",
  alarm_control_panel: "alarm",
};

/**
 * An entity's name, or for anything else what was given.
 * @param {string} id
 */
export const nameOf = (id) => (Object.hasOwn(shared.names, id) ? shared.names[id] : revealed(id));

/**
 * What kind of entity it is. Empty if `id` is no entity's.
 * @param {string} id
 */
export function kindOf(id) {
  const domain = /^(\w+)\.\w+$/.exec(id)?.[1] ?? "";
  return Object.hasOwn(KINDS, domain) ? KINDS[domain] : domain.replaceAll("_", " ");
}

/**
 * A name, with a remark below it or else its id.
 * @param {string} id
 * @param {string} [remark]
 */
export const named = (id, remark) =>
  h(
    "span.grow",
    h("strong", nameOf(id)),
    remark ? h("span.muted", remark) : nameOf(id) !== id && h("code", id),
  );
