// The first run: protect the locks, the alarm and the garage.

import { save, shared } from "./api.js";
import { phoneSelect } from "./connections.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { ACCESS, PRECISE, PRIVATE, named } from "./guards.js";
import { field, notice, select } from "./parts.js";

export const isFirstRun = ({ welcomed, protected: lines, secure_only: more, house }) =>
  !welcomed && lines.length + more.length === 0 && house !== null;

function form({ doors, names, phones, current, personal }) {
  const choices = doors.map(() => select({}, { ...ACCESS, open: "May do anything" }));
  const chosen = (access) => doors.filter((_, place) => choices[place].value === access);
  const precise = h("input", { type: "checkbox" });
  const hide = h("input", { type: "checkbox" });
  const phone = phoneSelect(phones, current);
  const onsubmit = acting(async () => {
    await save({
      protect: chosen("protect"),
      secure_only: chosen("secure_only"),
      make_private: hide.checked ? personal : [],
      precise_targets: precise.checked || null,
      notify_service: phone.value || null,
      welcomed: true,
    });
    location.hash = chosen("open").length < doors.length ? "#/reach" : "#/settings/protected";
  });
  const skip = acting(() => save({ welcomed: true }).then(() => (location.hash = "#/chat")));
  return h(
    "form.card",
    { onsubmit },
    h("h2", "What agents may do with each"),
    doors.length === 0 &&
      notice("ask", "No lock, alarm or garage door was found. You can pick other entities next."),
    h(
      "ul.items",
      doors.map((id, place) => h("li", h("label.choice", named(names, id), choices[place]))),
    ),
    h("h2", "If you like"),
    personal.length > 0 &&
      h("label.check", hide, h("span.grow", h("strong", PRIVATE[0]), h("span.muted", PRIVATE[1]))),
    h("label.check", precise, h("span.grow", h("strong", PRECISE[0]), h("span.muted", PRECISE[1]))),
    phone.length > 1 && field("Send cards to my phone", phone),
    h(
      "div.buttons",
      h("button.primary", doors.length > 0 ? "Protect and continue" : "Continue"),
      h("button.link", { type: "button", onclick: skip }, "Not now"),
    ),
  );
}

export function welcomeView() {
  const choices = region("div", form);
  const settings = () => {
    const { house, notify_service: current } = shared.settings;
    if (!house) return;
    const { doors, names, phones, suggested_private: personal } = house;
    choices.show({ doors, names, phones, current, personal });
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
