// Building the page. Text only ever becomes text nodes.

/** @import { Attributes, Content, ElementFor, Region } from "./types.js" */

/**
 * Makes an element. `spec` is a tag and its classes, as in "p.muted".
 * @template {string} Spec
 * @param {Spec} spec
 * @param {[Attributes | Content, ...Content[]] | []} parts
 * @returns {ElementFor<Spec>}
 */
export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const hasAttributes = parts[0]?.constructor === Object;
  for (const [name, value] of Object.entries((hasAttributes && parts.shift()) || {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined && value !== null)
      element.setAttribute(name, value);
  }
  element.append(...nodes(parts));
  return /** @type {ElementFor<Spec>} */ (element);
}

/**
 * @param {unknown[]} parts
 * @returns {(Node | string)[]}
 */
function nodes(parts) {
  const shown = parts.flat(Infinity).filter((part) => part || part === 0);
  return shown.map((part) => (part instanceof Node ? part : String(part)));
}

/**
 * Replaces what is in an element. Focus stays on the control with the same data-key, and a details
 * element whose summary has one stays open.
 * @param {HTMLElement} element
 * @param {Content[]} parts
 */
export function fill(element, ...parts) {
  const hadFocus = element.contains(document.activeElement);
  const key = hadFocus && document.activeElement?.getAttribute("data-key");
  const opened = [...element.querySelectorAll("[open] > summary[data-key]")];
  element.replaceChildren(...nodes(parts));
  /** @type {(key: string | null) => HTMLElement | null} */
  const find = (it) => (it ? element.querySelector(`[data-key="${CSS.escape(it)}"]`) : null);
  for (const summary of opened)
    find(summary.getAttribute("data-key"))?.closest("details")?.setAttribute("open", "");
  if (!hadFocus) return;
  const same = find(key || null);
  // If the control has gone, the keyboard goes on from where it was.
  const next = same ?? (element.firstChild ? element : element.parentElement);
  if (!same && next && next.tabIndex < 0) next.tabIndex = -1;
  next?.focus({ preventScroll: true });
}

let edition = 0;

/** Has each region drawn at its next show(), since something that is not in its data has changed. */
export const outdateRegions = () => void (edition += 1);

/**
 * An element whose show(data) draws it again, but only if the data differs.
 * @template Data
 * @param {string} spec
 * @param {(data: Data) => Content} draw
 * @returns {Region<Data>}
 */
export function region(spec, draw) {
  const element = h(spec);
  /** @type {string | undefined} */
  let last;
  const show = (/** @type {Data} */ data) => {
    const now = JSON.stringify([edition, data]);
    if (now !== last) fill(element, draw(data));
    last = now;
  };
  return Object.assign(element, { show });
}

/**
 * An element of index.html.
 * @param {string} id
 */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
