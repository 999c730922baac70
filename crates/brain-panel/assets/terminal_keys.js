// The keys that Claude Code needs and a phone's keyboard lacks.

import { h } from "./dom.js";

/** The terminal goes by `keyCode`. */
const KEYS = [
  { label: "Esc", name: "Esc", key: "Escape", keyCode: 27 },
  { label: "Tab", name: "Tab", key: "Tab", keyCode: 9 },
  { label: "←", name: "Left", key: "ArrowLeft", keyCode: 37 },
  { label: "↑", name: "Up", key: "ArrowUp", keyCode: 38 },
  { label: "↓", name: "Down", key: "ArrowDown", keyCode: 40 },
  { label: "→", name: "Right", key: "ArrowRight", keyCode: 39 },
];

/** @param {HTMLElement} screen The element that holds the terminal's frame. */
export function terminalKeys(screen) {
  const buttons = KEYS.map(({ label, name, key, keyCode }) => {
    const onclick = () => {
      const input = screen.querySelector("iframe")?.contentDocument?.querySelector("textarea");
      for (const type of ["keydown", "keyup"])
        input?.dispatchEvent(new KeyboardEvent(type, { key, keyCode, cancelable: true }));
    };
    return h("button", { "aria-label": name, onclick }, label);
  });
  // Focus stays in the terminal, so that the phone's keyboard stays open.
  const onmousedown = (/** @type {Event} */ event) => event.preventDefault();
  const attributes = { role: "group", "aria-label": "Keys", "data-repeats": true, onmousedown };
  return h("div.keys", attributes, buttons);
}
