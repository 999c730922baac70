// The first run: protect the locks, the alarm and the garage.

import { save, shared } from "./api.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { PRIVATE } from "./hidden.js";
import { named } from "./names.js";
import { field, notice, select } from "./parts.js";
import { phoneRow, phonesToOffer } from "./phone.js";
import { ACCESS, PRECISE } from "./protected.js";

/** @import { SettingsPage, View } from "./types.js" */

const CHOICES = {
  ...ACCESS,
  open: "May do anything",
};

/** @param {SettingsPage} settings */
export const isFirstRun = ({ welcomed, protected: lines, secure_only: more, house }) =>
  !welcomed && lines.length + more.length === 0 && house !== null;

/** @param {{doors: string[], phones: string[], current: string[], personal: string[]}} house */
function firstChoices({ doors, phones, current, personal }) {
  const choices = doors.map(() => select({}, CHOICES));
  const chosen = (/** @type {string} */ access) =>
    doors.filter((_, place) => choices[place].value === access);
  const every = select({}, CHOICES);
  every.addEventListener("change", () => choices.forEach((it) => (it.value = every.value)));
  const precise = h("input", { type: "checkbox" });
  const hide = h("input", { type: "checkbox" });
  const offered = phonesToOffer(phones, current);
  const boxes = offered.map((it) =>
    h("input", { type: "checkbox", checked: current.includes(it) }),
  );
  // This page takes itself out of the history, since it has nothing to offer a second time.
  const onsubmit = acting(async () => {
    const ticked = offered.filter((_, place) => boxes[place].checked);
    await save({
      protect: chosen("protect"),
      secure_only: chosen("secure_only"),
      make_private: hide.checked ? personal : [],
      precise_targets: precise.checked || null,
      notify_service: ticked.length + current.length > 0 ? ticked.join(", ") : null,
      welcomed: true,
    });
    location.replace(chosen("open").length < doors.length ? "#/reach" : "#/settings/protected");
  });
  const skip = acting(() => save({ welcomed: true }).then(() => location.replace("#/overview")));
  /** @type {(box: HTMLElement, words: string[]) => HTMLElement} */
  const option = (box, [label, detail]) =>
    h("label.check", box, h("span.grow", h("strong", label), h("span.muted", detail)));
  return h(
    "form.card",
    { onsubmit },
    h("h2", "What agents may do with each"),
    doors.length === 0 &&
      notice("ask", "No lock, alarm or garage door was found. You can pick other entities next."),
    doors.length > 8 && field(`All ${doors.length} at once`, every),
    h(
      "ul.items",
      doors.map((id, place) => h("li", h("label.choice", named(id), choices[place]))),
    ),
    h("h2", "If you like"),
    personal.length > 0 && option(hide, PRIVATE),
    option(precise, PRECISE),
    offered.map((action, place) => phoneRow(action, boxes[place])),
    h(
      "div.buttons",
      h("button.primary", doors.length > 0 ? "Protect and continue" : "Continue"),
      h("button.link", { type: "button", onclick: skip }, "Not now"),
    ),
  );
}

/** @returns {View} */
export function welcomeView() {
  const choices = region("div", firstChoices);
  const settings = () => {
    const { house, chosen_phones: current } = shared.settings;
    if (!house || choices.querySelector("[aria-busy]")) return;
    if (house.protected.length > 0) return location.replace("#/overview");
    const { doors, phones, suggested_private: personal } = house;
    choices.show({ doors, phones, current, personal });
  };
  const lead =
    "Agents can look at what you protect, and never open it: not by name, and not through a script, a scene or an automation. If you let them lock up, “goodnight” still works.";
  const heading = h(
    "div.empty",
    h("img", { src: "assets/icon.svg", alt: "", width: 56, height: 56 }),
    h("h1", "What should no agent open?"),
    h("p", lead),
  );
  return { element: h("div.page.welcome", heading, choices), on: { settings } };
}
