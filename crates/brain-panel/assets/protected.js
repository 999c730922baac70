// The settings that say which entities no agent may open.

import { save, shared } from "./api.js";
import { removeButton, savingSelect, toggle } from "./controls.js";
import { h, region } from "./dom.js";
import { acting, confirmed, toast, toastError } from "./feedback.js";
import { icon } from "./icons.js";
import { nameOf, named } from "./names.js";
import { badge, field } from "./parts.js";
import { entityPicker } from "./picker.js";
import { hasWords, listed } from "./text.js";

/** @import { Section, SettingsPage } from "./types.js" */

export const PRECISE = [
  "Work out rooms, floors and labels exactly",
  "Lets “turn off the hall lights” through although the door is in the hall. Without it, such calls are refused and the agent must name each light.",
];
// Each key is also the name under which a change adds a line to that list.
export const ACCESS = {
  secure_only: "May lock, close or arm it",
  protect: "May never touch it",
};
// A longer list is folded, and can be searched.
const MOST_LINES = 8;

/**
 * @typedef {object} Line One line of the protected or the secure-only list.
 * @property {string} line
 * @property {string[] | undefined} ids What it covers, if the house is known.
 * @property {keyof typeof ACCESS} access
 * @property {boolean | undefined} isSaved Undefined while the saved settings can't be read.
 */

/**
 * A line is called by its entity's name, unless it is a pattern.
 * @param {string} line
 * @param {string[] | undefined} ids
 */
export function describeLine(line, ids = []) {
  if (/[*?[{]/.test(line)) return { name: line, detail: listed(ids.map(nameOf)) };
  const id = ids.includes(line) ? line : (ids[0] ?? line);
  const name = nameOf(id);
  return { name, detail: id === line ? name !== line && line : `${line}, now ${id}` };
}

/**
 * @param {string} line
 * @param {string} name
 */
async function unprotect(line, name) {
  const { house, protected: strict, secure_only: secureOnly } = shared.settings;
  const others = [...strict, ...secureOnly].filter((it) => it !== line);
  const stillCovered = others.flatMap((it) => house?.lines[it] ?? []);
  const freed = house?.lines[line]?.filter((id) => !stillCovered.includes(id));
  const words =
    freed?.length === 0
      ? "Nothing that is in the house now loses its protection."
      : `Agents will be able to act on ${freed ? listed(freed.map(nameOf), 12) : "it"}.`;
  if (await confirmed(`Stop protecting ${name}?`, h("p", words), "Stop protecting"))
    await save({ unprotect: line });
}

/** @param {Line} row */
function lineRow({ line, ids, access, isSaved }) {
  const { name, detail } = describeLine(line, ids);
  const isIdle = ids?.length === 0;
  const choice = savingSelect(
    { "aria-label": `What agents may do with ${name}`, "data-key": line },
    ACCESS,
    access,
    (value) => ({ unprotect: line, [value]: [line] }),
  );
  return h(
    "li.choice",
    icon(isIdle ? "warning" : "shield"),
    h("span.grow", h("strong", name), detail && h("code.clip", detail)),
    isIdle && badge("ask", "Matches nothing"),
    isSaved && [choice, removeButton(name, () => unprotect(line, name))],
    isSaved === false && h("span.muted", "Set by --protect"),
  );
}

/** @param {string} id */
const suggestion = (id) =>
  h(
    "li.suggested",
    icon("warning"),
    named(id),
    h(
      "button",
      { "aria-label": `Protect ${nameOf(id)}`, onclick: acting(() => save({ protect: [id] })) },
      "Protect",
    ),
  );

/**
 * Those that match nothing come first, and the rest by name.
 * @param {SettingsPage} now
 * @returns {Line[]}
 */
function linesOf(now) {
  const read = (/** @type {string} */ line) => {
    const isStrict = now.protected.includes(line);
    const isSaved = now.saved_protected
      ? !isStrict || now.saved_protected.includes(line)
      : undefined;
    const access = /** @type {Line["access"]} */ (isStrict ? "protect" : "secure_only");
    return { line, ids: now.house?.lines[line], access, isSaved };
  };
  const key = (/** @type {Line} */ it) =>
    `${it.ids?.length === 0 ? "a" : "b"} ${describeLine(it.line, it.ids).name}`;
  const { compare } = new Intl.Collator([], { numeric: true });
  const lines = [...new Set([...now.protected, ...now.secure_only])].map(read);
  return lines.toSorted((one, other) => compare(key(one), key(other)));
}

/** @returns {Section} */
export function protectedSection() {
  let showsAll = false;
  const search = h("input", { type: "search", oninput: () => update(shared.settings) });
  const searchField = field("Find in this list", search);
  const list = region("ul.items", (/** @type {Line[]} */ lines) => lines.map(lineRow));
  const all = h("button.link", { onclick: () => ((showsAll = true), update(shared.settings)) });
  const open = region("ul.items", (/** @type {string[]} */ ids) => ids.map(suggestion));
  const picker = entityPicker(
    "Protect another",
    (id) => save({ protect: [id] }).then(() => toast(`${nameOf(id)} is protected.`), toastError),
    { placeholder: "Search by name, or type lock.*" },
  );
  const flip = acting(() => save({ precise_targets: !shared.settings.precise_targets }));
  const precise = toggle(PRECISE[0], PRECISE[1], flip);
  const update = (/** @type {SettingsPage} */ now) => {
    const lines = linesOf(now);
    const found = lines.filter((it) =>
      hasWords(search.value, it.line, ...(it.ids ?? []).map(nameOf)),
    );
    searchField.hidden = lines.length <= MOST_LINES && !search.value;
    all.hidden = showsAll || found.length <= MOST_LINES;
    all.textContent = `Show all ${found.length}`;
    list.show(showsAll ? found : found.slice(0, MOST_LINES));
    open.show(now.house?.doors ?? []);
    precise.input.checked = now.precise_targets;
  };
  return {
    id: "protected",
    title: "Protected and secure-only entities",
    lead: "Agents can look at these, and never open them: not by name, and not through a script, a scene or an automation. One that they may lock, close or arm is secure-only.",
    parts: [searchField, list, all, open, picker, precise],
    update,
  };
}
