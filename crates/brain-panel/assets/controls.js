// Controls that show a stored setting, and never a value that could not be saved.

import { save } from "./api.js";
import { h } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { select } from "./parts.js";
import { messageOf } from "./text.js";

/** @import { Attributes, SettingsChange } from "./types.js" */

export const UNREAD = "This can't be shown until Home Assistant is back.";

/**
 * A switch that moves only when its owner sets `input.checked`.
 * @param {string} label
 * @param {string} detail
 * @param {(event: Event) => unknown} onchange
 */
export function toggle(label, detail, onchange) {
  const onclick = (/** @type {Event} */ event) => (event.preventDefault(), onchange(event));
  const input = h("input", { type: "checkbox", role: "switch", onclick });
  const words = h("span.grow", h("strong", label), h("span.muted", detail));
  return Object.assign(h("label.toggle", words, input), { input });
}

/**
 * @param {Attributes} attributes
 * @param {Record<string, string>} options
 * @param {string} stored
 * @param {(value: string) => SettingsChange} change
 */
export function savingSelect(attributes, options, stored, change) {
  const control = select(attributes, options);
  control.value = stored;
  control.addEventListener("change", () =>
    save(change(control.value)).catch((error) => {
      control.value = stored;
      toast(`Not saved. ${messageOf(error)}`, null, 12000);
    }),
  );
  return control;
}

/**
 * A box that moves only once its change is saved.
 * @param {string} key
 * @param {boolean} checked
 * @param {SettingsChange} change
 */
export function savingBox(key, checked, change) {
  const flip = acting(() => save(change));
  const onclick = (/** @type {Event} */ event) => (event.preventDefault(), flip(event));
  return h("input", { type: "checkbox", checked, "data-key": key, onclick });
}

/** @type {(what: string, work: () => unknown) => HTMLElement} */
export const removeButton = (what, work) =>
  h("button.round", { "aria-label": `Remove ${what}`, onclick: acting(work) }, icon("close"));
