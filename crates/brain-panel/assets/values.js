// What a request is given, in words. A headline is short and may leave some of it out, and nothing
// that the owner approves may be only behind a tap.

import { shared } from "./api.js";
import { h } from "./dom.js";
import { nameOf } from "./names.js";
import { revealed } from "./text.js";

/** @import { Content, RequestShown } from "./types.js" */

// These say which action it is, which the headline always does.
const ENVELOPE = ["id", "type", "domain", "service", "return_response", "service_data", "target"];
/**
 * The label of each kind of target, and what comes before its id in the names.
 * @type {Record<string, [string, string]>}
 */
const TARGETS = {
  entity_id: ["On", ""],
  area_id: ["Room", "area "],
  floor_id: ["Floor", "floor "],
  label_id: ["Label", "label "],
  device_id: ["Device", "device "],
};

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
const isMap = (value) => value?.constructor === Object;

/**
 * @param {unknown} value
 * @param {string | null} prefix How the names key its ids. Null if it is not an id.
 * @returns {Content}
 */
function inWords(value, prefix) {
  if (isMap(value)) return fields(Object.entries(value));
  if (Array.isArray(value)) {
    const items = value.map((item) => inWords(item, prefix));
    if (!value.some(isMap)) return items.join(", ");
    return h(
      "ol",
      items.map((item) => h("li", item)),
    );
  }
  const key = `${prefix}${value}`;
  return prefix !== null && Object.hasOwn(shared.names, key) ? nameOf(key) : revealed(`${value}`);
}

/**
 * @param {[string, unknown][]} entries
 * @returns {Content}
 */
function fields(entries) {
  const row = (/** @type {[string, unknown]} */ [key, value]) => {
    const [label, prefix] = Object.hasOwn(TARGETS, key)
      ? TARGETS[key]
      : [revealed(key.replaceAll("_", " ")), null];
    return h("li", h("span.muted.capital", `${label}: `), inWords(value, prefix));
  };
  return entries.length > 0 && h("ul.values", entries.map(row));
}

/** @param {RequestShown} request */
function givenTo({ http, ws, input }) {
  if (!ws) return http ? http.body : input;
  // Only a call has an envelope. In another command, such a field is a value like any other.
  const isCall = ws.type === "call_service";
  const own = Object.entries(ws).filter(
    ([key]) => !(isCall ? ENVELOPE : ["id", "type"]).includes(key),
  );
  return Object.assign(Object.fromEntries(own), ...(isCall ? [ws.service_data, ws.target] : []));
}

/**
 * Every value of a request, but for a single entity, which the headline names.
 * @param {RequestShown} request
 */
export function valuesOf(request) {
  const given = givenTo(request);
  if (!isMap(given)) return given !== undefined && given !== null && h("div", inWords(given, null));
  const entries = Object.entries(given);
  const targets = entries.filter(([key]) => Object.hasOwn(TARGETS, key));
  const isNamed = targets.flatMap(([, ids]) => ids).length === 1;
  return fields(entries.filter(([key]) => !(isNamed && key === "entity_id")));
}
