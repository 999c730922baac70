// The classic terminal.

import { post, shared } from "./api.js";
import { fill, h } from "./dom.js";
import { empty } from "./parts.js";
import { terminalKeys } from "./terminal_keys.js";
import { messageOf } from "./text.js";

/** @import { View } from "./types.js" */

/** @returns {View} */
export function terminalView() {
  const screen = h("div.screen");
  const element = h("div.terminal", h("h1.hidden", "Terminal"), screen);
  if (shared.settings.standing.is_demo) {
    const words = h("p", "On your own house, this is Claude Code under the gate.");
    fill(screen, empty("terminal", "No terminal in the demo", words));
    return { element, on: {} };
  }

  const keys = terminalKeys(screen);
  async function open() {
    try {
      fill(screen, h("iframe", { title: "Claude Code", src: (await post("terminal")).address }));
    } catch (error) {
      const again = h("button", { onclick: open }, "Try again");
      fill(screen, empty("terminal", "The terminal can't start", h("p", messageOf(error)), again));
    }
    keys.hidden = !screen.querySelector("iframe");
  }
  open();
  // A link that the terminal wraps opens only in part, so signing in is done in Settings.
  const signIn = h("a", { href: "#/settings/claude" }, "Sign in to Claude under Settings");
  const exit = h("code", "/exit");
  element.append(keys, h("p.hint", "It goes on until you type ", exit, ". ", signIn, "."));

  // A new daemon has the terminal at a new address.
  let wasCutOff = false;
  const connection = () => {
    if (wasCutOff && !shared.trouble) open();
    wasCutOff = Boolean(shared.trouble);
  };
  return { element, on: { connection } };
}
