// The classic terminal.

import { post, shared } from "./api.js";
import { fill, h } from "./dom.js";
import { empty } from "./parts.js";
import { sentence } from "./text.js";

export function terminalView() {
  const screen = h("div.screen");
  const open = async () => {
    if (shared.settings.standing.is_demo) {
      fill(
        screen,
        empty(
          "terminal",
          "No terminal in the demo",
          h("p", "On your own house, this is Claude Code under the gate."),
        ),
      );
      return;
    }
    try {
      fill(screen, h("iframe", { title: "Claude Code", src: (await post("terminal")).address }));
    } catch (error) {
      fill(
        screen,
        empty(
          "terminal",
          "The terminal can't start",
          h("p", sentence(error.message)),
          h("button", { onclick: open }, "Try again"),
        ),
      );
    }
  };
  open();
  const hint = h("p.hint", "It goes on when you leave. Type ", h("code", "/exit"), " to end it.");
  const element = h(
    "div.terminal",
    h("h1.hidden", "Terminal"),
    screen,
    !shared.settings.standing.is_demo && hint,
  );
  // A new daemon has the terminal at a new address.
  let wasCutOff = false;
  const connection = () => {
    if (wasCutOff && !shared.trouble) open();
    wasCutOff = Boolean(shared.trouble);
  };
  return { element, on: { connection } };
}
