// A search box over the house's entities.

import { get, quietly } from "./api.js";
import { fill, h } from "./dom.js";
import { field } from "./parts.js";
import { hasWords, revealed } from "./text.js";

/** @import { EntitySummary } from "./types.js" */

const MOST_MATCHES = 7;

/**
 * The best matches: what was typed in full, then doors, then the rest.
 * @param {EntitySummary[]} entities
 * @param {string} query
 */
function bestMatches(entities, query) {
  const typed = query.toLowerCase();
  const rank = (/** @type {EntitySummary} */ it) =>
    (it.id === typed ? 0 : 4) +
    (it.name?.toLowerCase() === typed ? 0 : 2) +
    (/^(lock|cover|alarm_control_panel)\./.test(it.id) ? 0 : 1);
  return entities
    .filter((it) => hasWords(query, it.id, it.name, it.room))
    .toSorted((one, other) => rank(one) - rank(other))
    .slice(0, MOST_MATCHES);
}

/**
 * @param {string} label
 * @param {(id: string) => unknown} choose Gets an entity's id, or a pattern that was typed.
 * @param {{keeps?: boolean, placeholder?: string}} options With `keeps`, the id stays in the box.
 */
export function entityPicker(label, choose, { keeps = false, placeholder } = {}) {
  /** @type {EntitySummary[] | null} */
  let entities = null;
  const matches = h("ul.matches");
  const input = h("input", {
    type: "text",
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
    autocapitalize: "off",
  });
  /** @type {(id: string, name: string, more: string) => HTMLElement} */
  const option = (id, name, more) => {
    const onclick = () => {
      input.value = keeps ? id : "";
      input.focus();
      fill(matches);
      choose(id);
    };
    const words = [h("strong", name), h("span.muted", more)];
    return h("li", h("button", { type: "button", onclick }, words));
  };
  const options = (/** @type {string} */ query) => {
    if (!keeps && /^\w+\.\S*\*\S*$/.test(query))
      return option(query, query, "Everything that matches");
    if (!entities) return h("li.muted", "The house can't be searched just now.");
    const found = bestMatches(entities, query).map((it) =>
      option(it.id, revealed(it.name ?? it.id), [it.room, it.id].filter(Boolean).join(" · ")),
    );
    return found.length > 0 ? found : h("li.muted", "Nothing matches.");
  };
  const search = () => fill(matches, input.value.trim() && options(input.value.trim()));
  const load = quietly(async () => {
    entities = await get("entities");
    if (matches.firstChild) search();
  });
  input.addEventListener("input", search);
  input.addEventListener("focus", load);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const stops = [input, ...matches.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.findIndex((it) => it === event.target) + step]?.focus();
    else if (event.key === "Escape") fill(matches);
    else if (event.key === "Enter" && event.target === input && stops[1]) stops[1].focus();
    else return;
    event.preventDefault();
  };
  return Object.assign(h("div.picker", { onkeydown }, field(label, input), matches), {
    input,
    close: () => fill(matches),
  });
}
