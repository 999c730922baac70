// Small pieces that several views show.

import { h } from "./dom.js";
import { toast } from "./feedback.js";
import { icon } from "./icons.js";
import { placeOf, revealed, sentence } from "./text.js";

/** @import { IconName } from "./icons.js" */
/** @import { Attributes, Content, Markdown, Tone } from "./types.js" */

/** @type {Partial<Record<Tone, string>>} */
const VERDICTS = { allow: "Allowed", ask: "Asks", deny: "Refused" };

/** @type {(tone: Tone, words?: Content) => HTMLElement} */
export const badge = (tone, words = VERDICTS[tone]) => h(`span.badge.${tone}`, words);

/**
 * Words with `commands` in them. One that the panel has a place for becomes a link to it.
 * @param {string} text
 */
export function withCode(text) {
  const quoted = (/** @type {string} */ part) => {
    const place = placeOf(part);
    return place ? h("a", { href: place.href }, place.name) : h("code", part);
  };
  return text.split("`").map((part, place) => (place % 2 ? quoted(part) : part));
}

/** @type {(name: IconName, heading: string, ...rest: Content[]) => HTMLElement} */
export const empty = (name, heading, ...rest) => h("div.empty", icon(name), h("h2", heading), rest);

/** @param {{message: string}} error */
export const failed = (error) =>
  empty("warning", "This can't be shown", h("p", sentence(error.message)));

/** @type {(tone: Tone, ...words: Content[]) => HTMLElement} */
export const notice = (tone, ...words) =>
  h(`p.notice.${tone}`, icon(tone === "allow" ? "check" : "warning"), h("span", words));

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label.field", h("span", label), control);

/**
 * Keeps ids and JSON one tap away.
 * @type {(...inside: Content[]) => HTMLElement}
 */
export const technical = (...inside) =>
  h("details.technical", h("summary", "Details"), h("div", inside));

/**
 * @param {Attributes} attributes
 * @param {Record<string, string> | [string | number, string][]} options Words, by value.
 */
export function select(attributes, options) {
  const pairs = Array.isArray(options) ? options : Object.entries(options);
  return h(
    "select",
    attributes,
    pairs.map(([value, words]) => h("option", { value }, words)),
  );
}

/** @param {string | number} at */
export function when(at) {
  const date = new Date(at);
  /** @type {Intl.DateTimeFormatOptions} */
  const day =
    date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const words = date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, words);
}

/** @param {string} text */
export const code = (text) => h("pre.code", { tabindex: 0 }, revealed(text));

/**
 * @param {Markdown} node
 * @returns {Content}
 */
export function markdown(node) {
  if (typeof node === "string") return node;
  const [tag, given, inside] = node;
  /** @type {Record<string, Attributes>} */
  const attributes = {
    a: { href: given, title: given, target: "_blank", rel: "noopener noreferrer" },
    ol: { start: given },
    pre: { tabindex: 0 },
  };
  return h(tag === "pre" ? "pre.code" : tag, attributes[tag] ?? {}, inside.map(markdown));
}

/**
 * Turns a diff's "@@ -4,2 +4,3 @@" into "Line 4". No line of the text itself begins so.
 * @param {string} line
 */
const placeInWords = (line) =>
  line.replace(/^@@ -\S+ \+(\d+)\S* @@$/, (_, number) => `Line ${Math.max(1, number)}`);

/** @param {string} text */
export function diff(text) {
  /** @type {Record<string, string>} */
  const kinds = { "+": "added", "-": "removed", "@": "place" };
  const lines = text.replace(/\n$/, "").split(/\r?\n/);
  return h(
    "pre.code.diff",
    { tabindex: 0 },
    lines.map((line) => h(`span.${kinds[line[0]] ?? ""}`, revealed(placeInWords(line)))),
  );
}

/**
 * Copies `text` with a press. The clipboard's own API needs HTTPS, which most homes lack.
 * @param {string} what
 * @param {string} text
 */
export function copyButton(what, text) {
  const put = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  const onclick = () => {
    document.addEventListener("copy", put);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", put);
    toast(isCopied ? "Copied." : "This browser would not copy it. Select it and copy it by hand.");
  };
  const attributes = { type: "button", "aria-label": `Copy ${what}`, onclick };
  return h("button", attributes, icon("copy"), "Copy");
}
