// A double tap counts once. After a press, an unseen shield lies under the finger for a moment, and
// takes a second tap in place of whatever has moved there. A control with data-repeats is exempt.

const DOUBLE_TAP_TIME = 500;
const CONTROLS = "a, button, input[type=checkbox], label.check, label.toggle";

export function shieldAgainstDoubleTaps() {
  const root = document.documentElement;
  let timer = 0;
  const shield = (/** @type {MouseEvent} */ event) => {
    const control = event.target instanceof Element && event.target.closest(CONTROLS);
    const isByKeyboard = event.detail === 0;
    if (!control || isByKeyboard || control.closest("[data-repeats]")) return;
    root.style.setProperty("--tap-x", `${event.clientX}px`);
    root.style.setProperty("--tap-y", `${event.clientY}px`);
    root.classList.add("is-shielded");
    clearTimeout(timer);
    timer = setTimeout(() => root.classList.remove("is-shielded"), DOUBLE_TAP_TIME);
  };
  addEventListener("click", shield, { capture: true });
}
