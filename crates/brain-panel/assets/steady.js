// Changing a live list without moving it under the reader.

const SETTLING_TIME = 800;

/**
 * Makes `children` all that is in `parent`, and moves as few of them as it can.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function arrange(parent, children) {
  for (const child of [...parent.children].filter((it) => !children.some((own) => own === it))) {
    // If the focused one goes, the keyboard goes on from where it was.
    const next = child.nextElementSibling ?? child.previousElementSibling;
    if (child.contains(document.activeElement) && next instanceof HTMLElement)
      next.focus({ preventScroll: true });
    child.remove();
  }
  children.forEach((child, place) => {
    if (parent.children[place] !== child)
      parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/**
 * How far down the screen each control in `list` is, by its row's data-place and its own data-key.
 * @param {HTMLElement} list
 */
function controlsIn(list) {
  const shown = [...list.querySelectorAll("[data-key]")].filter((it) => it.checkVisibility());
  /** @param {Element} it */
  const nameOf = (it) =>
    `${it.closest("[data-place]")?.getAttribute("data-place")} ${it.getAttribute("data-key")}`;
  return new Map(shown.map((it) => [nameOf(it), it.getBoundingClientRect().top]));
}

/**
 * Returns a function that makes a change to `list`. What the reader has scrolled to stays where it
 * is. If a control moves all the same, the list takes no taps until the eye has caught up.
 * @param {HTMLElement} list
 * @param {HTMLElement} scroller
 */
export function steadying(list, scroller) {
  let timer = 0;
  const settle = () => {
    list.classList.add("is-settling");
    clearTimeout(timer);
    timer = setTimeout(() => list.classList.remove("is-settling"), SETTLING_TIME);
  };

  // A banner that appears above the view moves all of it.
  let { top } = scroller.getBoundingClientRect();
  const observer = new ResizeObserver(() => {
    if (!list.isConnected) return observer.disconnect();
    if (top !== scroller.getBoundingClientRect().top) settle();
    top = scroller.getBoundingClientRect().top;
  });
  observer.observe(scroller);

  return (/** @type {() => void} */ change) => {
    const isInSight = (/** @type {number} */ y) => y >= top && y < top + scroller.clientHeight;
    const before = controlsIn(list);
    change();
    const after = controlsIn(list);
    const [name, was] = [...before].find(([key, y]) => isInSight(y) && after.has(key)) ?? ["", 0];
    // At the very top, what is new there should be seen.
    if (scroller.scrollTop > 0) scroller.scrollTop += (after.get(name) ?? was) - was;
    const hasMoved = (/** @type {[string, number]} */ [key, y]) =>
      isInSight(y) && Math.abs(y - (before.get(key) ?? Infinity)) > 2;
    if (before.size > 0 && [...controlsIn(list)].some(hasMoved)) settle();
  };
}
