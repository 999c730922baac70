// Working with text, before it is shown.

/**
 * Where the panel has what a command would show. The daemon's messages name the command.
 * @type {[RegExp, string, string][]}
 */
const PLACES = [
  [/^brain (log|cards)\b/, "Activity", "#/activity"],
  [/^brain undo\b/, "Edits, under Activity", "#/activity/edits"],
  [/^brain findings\b/, "Findings", "#/findings"],
  [/^brain (audit|surprises)\b/, "Reach", "#/reach"],
  [/^brain doctor\b/, "Diagnostics", "#/settings/diagnostics"],
  [/^brain grants\b/, "Standing grants", "#/settings/grants"],
  [/^brain token\b/, "Agent tokens", "#/settings/tokens"],
  [/^brain resume\b/, "Resume agents", "#/overview"],
];

/** @param {string} command */
export function placeOf(command) {
  const found = PLACES.find(([pattern]) => pattern.test(command));
  return found && { name: found[1], href: found[2] };
}

/**
 * Makes a sentence of one of the daemon's errors, which are written to follow "error:".
 * @param {string} text
 */
export function sentence(text) {
  const trimmed = text
    .trim()
    .replace(/`([^`]+)`/g, (_, quoted) => placeOf(quoted)?.name ?? `“${quoted}”`);
  const capital = /^(brAIn|ttyd|\w+[._]\w)/.test(trimmed)
    ? trimmed
    : trimmed.charAt(0).toUpperCase() + trimmed.slice(1);
  return /[.!?…]$/.test(capital) ? capital : `${capital}.`;
}

/** @param {unknown} error */
export const messageOf = (error) => sentence(error instanceof Error ? error.message : `${error}`);

/**
 * @param {number} count
 * @param {string} one
 */
export const plural = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

/**
 * "A, B and C", or with more than `most` names, "A, B and 12 more".
 * @param {string[]} names
 */
export function listed(names, most = 4) {
  const shown =
    names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

/**
 * Spells out the characters that hide or reorder text, so that they can't disguise it.
 * @param {string} text
 */
export const revealed = (text) =>
  text.replace(
    /(?![\n\t\u200d])[\p{Cc}\p{Cf}]/gu,
    (it) => `‹U+${it.codePointAt(0)?.toString(16)}›`,
  );

/** @param {string} text */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Whether each word of `query` is somewhere in `texts`, whatever its case and accents.
 * @param {string} query
 * @param {(string | null | undefined)[]} texts
 */
export function hasWords(query, ...texts) {
  const all = folded(texts.join(" "));
  return folded(query)
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/**
 * The items of a list that was typed with commas.
 * @param {string} text
 */
export const itemsIn = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
