// What follows a press: a busy button, a question, or a toast.

import { byId, h } from "./dom.js";
import { icon } from "./icons.js";
import { messageOf } from "./text.js";

/** @import { Content } from "./types.js" */

/**
 * @typedef {{label: string, run: () => unknown}} ToastAction
 */

export const clearToast = () => document.querySelector(".toast.passing")?.remove();

/**
 * Shows a line below the view. One that `lasts` takes the place of the last such, and others stay
 * until they are removed.
 * @param {string} text
 * @param {ToastAction | null} [action]
 */
export function toast(text, action, lasts = 6000) {
  const close = () => element.remove();
  /** @type {HTMLElement} */
  const element = h(
    "div.toast",
    h("span", text),
    action && h("button.link", { onclick: () => (close(), action.run()) }, action.label),
    h("button.round", { "aria-label": "Dismiss", onclick: close }, icon("close")),
  );
  if (lasts) {
    clearToast();
    element.classList.add("passing");
    setTimeout(close, lasts);
  }
  byId("toasts").append(element);
  return element;
}

/** @param {unknown} error */
export const toastError = (error) => toast(messageOf(error), null, 12000);

/**
 * A handler that runs once at a time, and says so if it fails.
 * @param {(event: Event) => unknown} work
 * @returns {(event: Event) => Promise<void>}
 */
export function acting(work) {
  return async (event) => {
    if (event.type === "submit") event.preventDefault();
    const submitter = event instanceof SubmitEvent ? event.submitter : null;
    const control = /** @type {Element} */ (submitter ?? event.currentTarget);
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      toastError(error);
    } finally {
      control.ariaBusy = null;
    }
  };
}

/**
 * Resolves to whether the person agreed.
 * @param {string} title
 * @param {Content} body
 * @param {string} yes
 * @returns {Promise<boolean>}
 */
export function confirmed(title, body, yes) {
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title" }, title),
    body,
    h(
      "div.buttons",
      h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel"),
      h("button.primary", { onclick: () => dialog.close("yes") }, yes),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
