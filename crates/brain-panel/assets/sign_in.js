// The form on the card of an agent that is signing in by OAuth.

import { post, refreshChats } from "./api.js";
import { h } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { field, select } from "./parts.js";

const MODES = { read: "Read only", ask: "Ask each time", act: "Act within limits" };

const listIn = (input) =>
  input.value
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

// `isSettled` says whether the card has stayed in its place long enough to be allowed.
export function signInForm(card, isSettled) {
  const send = (path, body) => post(path, body).finally(refreshChats);
  const mode = select({}, MODES);
  const areas = h("input", { placeholder: "Kitchen, Hall" });
  const only = h("input", { placeholder: "light.*, sensor.outside", autocapitalize: "none" });
  const onsubmit = acting(async (event) => {
    if (!isSettled(event.target.closest(".approval"))) return;
    const access = { mode: mode.value, only: listIn(only), areas: listIn(areas) };
    toast((await send(`cards/${card.id}/access`, access)).message);
  });
  return h(
    "form.value",
    { onsubmit },
    h("p", "Your browser must show ", h("strong.number", card.request.sign_in.number)),
    field("Access", mode),
    field("Only these areas", areas),
    field("And these entities", only),
    h("p.muted", "With both left empty, it has the whole house."),
    h(
      "div.buttons",
      h("button.primary.allows", { "aria-disabled": "true" }, "Connect"),
      h(
        "button",
        { type: "button", onclick: acting(() => send(`cards/${card.id}`, "Deny")) },
        "Don't allow",
      ),
    ),
  );
}
