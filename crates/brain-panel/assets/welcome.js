// The first run: protect the locks, the alarm and the garage.

import { save, shared } from "./api.js";
import { phoneSelect } from "./connections.js";
import { acting, h, region } from "./dom.js";
import { PRECISE, named } from "./guards.js";
import { field, notice } from "./parts.js";

export const isFirstRun = ({ welcomed, protected: lines, house }) =>
  !welcomed && lines.length === 0 && house !== null;

function form({ doors, names, phones, current }) {
  const boxes = doors.map((value) => h("input", { type: "checkbox", value, checked: true }));
  const precise = h("input", { type: "checkbox" });
  const phone = phoneSelect(phones, current);
  const onsubmit = acting(async () => {
    const protect = boxes.filter((box) => box.checked).map((box) => box.value);
    await save({
      protect,
      precise_targets: precise.checked || null,
      notify_service: phone.value || null,
      welcomed: true,
    });
    location.hash = protect.length > 0 ? "#/reach" : "#/settings/protected";
  });
  const skip = acting(() => save({ welcomed: true }).then(() => (location.hash = "#/chat")));
  return h(
    "form.card",
    { onsubmit },
    h("h2", "Protect these"),
    doors.length === 0 &&
      notice("ask", "No lock, alarm or garage door was found. You can pick other entities next."),
    h(
      "ul.items",
      doors.map((id, place) => h("li", h("label.check", boxes[place], named(names, id)))),
    ),
    h("h2", "If you like"),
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
    if (house)
      choices.show({ doors: house.doors, names: house.names, phones: house.phones, current });
  };
  const lead =
    "Agents can look at what you protect, and never act on it: not by name, and not through a script, a scene or an automation.";
  const heading = h(
    "div.empty",
    h("img", { src: "assets/icon.svg", alt: "", width: 56, height: 56 }),
    h("h1", "What should no agent touch?"),
    h("p", lead),
  );
  return { element: h("div.page.welcome", heading, choices), on: { settings } };
}
