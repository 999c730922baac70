// House rules: the saved ones, and the editor in which a rule is tried before it is saved.

import { inTurn, post, save } from "./api.js";
import { UNREAD, removeButton } from "./controls.js";
import { h, region } from "./dom.js";
import { acting, confirmed } from "./feedback.js";
import { nameOf } from "./names.js";
import { badge, code, field, notice } from "./parts.js";
import { ruleBuilder } from "./rule_builder.js";
import { messageOf, plural, sentence } from "./text.js";

/** @import { Content, Region, RuleReading, Section, SettingsPage, Verdict } from "./types.js" */

/** @typedef {{call: string, now: Verdict, in_force?: Verdict}} Example */
/** @typedef {RuleReading & {examples: Example[], isOffer?: boolean}} Trial */
/** @typedef {{trouble: string}} Trouble */

const MOST_RULES = 10;
const TYPING_PAUSE_MS = 400;
/** @type {Record<Verdict, string>} */
const VERDICTS = { allow: "Not stopped", ask: "Asks", deny: "Refused" };

/** @type {(text: string, rule?: RuleReading) => string} */
const titleOf = (text, rule) =>
  rule?.sentence ?? (text.startsWith("{") && rule?.understood ? "Built from pickers" : text);

/**
 * @param {string} words
 * @param {string[]} ids
 */
function devices(words, ids) {
  const item = (/** @type {string} */ id) =>
    h("li", nameOf(id), " ", nameOf(id) !== id && h("code", id));
  return ids.length > 0 && h("details", h("summary", words), h("ul", ids.map(item)));
}

/** @param {RuleReading} rule */
function readBack(rule) {
  if (!rule.understood) return notice("ask", `Not understood, so not applied: ${rule.problem}.`);
  const reads = rule.depends_on ?? [];
  return [
    notice("allow", rule.meaning),
    rule.notes?.map((note) => h("p.muted", note)),
    devices(`Covers ${plural(rule.entities.length, "device")}`, rule.entities),
    devices(`Reads ${plural(reads.length, "state")}`, reads),
  ];
}

/** @param {Example[]} calls */
function examples(calls) {
  const varies = calls.some((it) => it.in_force);
  const verdict = (/** @type {Verdict | undefined} */ kind) =>
    h("td", kind && badge(kind, VERDICTS[kind]));
  const headings = [
    "If Claude tried to",
    varies ? "Now" : "This rule says",
    varies && "When the rule holds",
  ];
  return (
    calls.length > 0 &&
    h(
      "table.examples",
      h(
        "tr",
        headings.filter(Boolean).map((words) => h("th", { scope: "col" }, words)),
      ),
      calls.map((it) => h("tr", h("td", it.call), verdict(it.now), varies && verdict(it.in_force))),
    )
  );
}

// The editor holds one text: a sentence, or a structured rule from the pickers or the model.
function ruleEditor() {
  /** @type {string | null} */
  let replaced = null;
  /** @type {string | null} */
  let structured = null;
  const input = h("input", { maxlength: 400, placeholder: "Never turn the heating above 23." });
  const text = () => structured ?? input.value.trim();
  /** @type {(words: string) => Promise<void>} */
  const write = (words) => {
    [input.value, structured] = [words, null];
    builder.open = false;
    input.focus();
    return read();
  };

  const suggest = async () => {
    const asked = input.value;
    const offer = await post("rules/suggest", asked);
    if (input.value !== asked) return;
    structured = offer.text;
    preview.show({ ...offer, isOffer: true });
  };
  /** @type {(rule: Trial) => Content} */
  const help = (rule) => [
    rule.wording &&
      h(
        "p",
        "This would be understood: ",
        h(
          "button.link",
          { type: "button", onclick: () => write(rule.wording ?? "") },
          rule.wording,
        ),
      ),
    rule.automation && [h("p", "This automation would do it:"), code(rule.automation)],
    !structured &&
      !rule.automation &&
      h("button", { type: "button", onclick: acting(suggest) }, "Have the model offer a rule"),
  ];
  /** @type {Region<Trial | Trouble | null>} */
  const preview = region("div.trial", (rule) => {
    if (!rule) return null;
    if ("trouble" in rule) return notice("ask", rule.trouble);
    return [
      rule.isOffer && h("p", "The model offers this. Save it only if it is what you meant."),
      readBack(rule),
      rule.understood ? examples(rule.examples) : help(rule),
    ];
  });
  preview.role = "status";
  /** @type {(words: string) => Promise<Trial | Trouble>} */
  const tryOut = (words) =>
    post("rules/try", words).catch((error) => ({ trouble: messageOf(error) }));
  const read = inTurn(async () => preview.show(text() ? await tryOut(text()) : null));
  let pause = 0;
  const readSoon = () => (clearTimeout(pause), (pause = setTimeout(read, TYPING_PAUSE_MS)));

  const builder = ruleBuilder((rule) => {
    const words = input.value.trim();
    structured = rule && JSON.stringify(words ? { ...rule, text: words } : rule);
    readSoon();
  });
  input.addEventListener("input", () => {
    structured = null;
    if (builder.open) builder.report();
    readSoon();
  });

  const cancel = h("button", { type: "button", hidden: true, onclick: () => reset() }, "Cancel");
  /** @type {() => Promise<void>} */
  const reset = () => {
    [replaced, structured, input.value, cancel.hidden] = [null, null, "", true];
    builder.reset();
    form.dispatchEvent(new Event("reset"));
    return read();
  };
  const onsubmit = acting(async () => {
    const rule = text();
    if (!rule) return input.focus();
    const tried = await tryOut(rule);
    const isUnderstood = "understood" in tried && tried.understood;
    const why = "trouble" in tried ? tried.trouble : sentence(tried.problem ?? "");
    const body = [h("p", why), h("p", "brAIn will not enforce it while it is not understood.")];
    if (!isUnderstood && !(await confirmed("Save it anyway?", body, "Save anyway"))) return;
    await save({ add_rule: rule, remove_rule: replaced, save_unread: !isUnderstood });
    await reset();
  });
  /** @type {HTMLFormElement} */
  const form = h(
    "form.rule-editor",
    { onsubmit },
    field("New rule", input),
    builder,
    preview,
    h("div.buttons", h("button.primary", "Save rule"), cancel),
  );

  const edit = (/** @type {string} */ saved) => {
    [replaced, cancel.hidden, form.hidden] = [saved, false, false];
    builder.reset();
    const rule = parsed(saved);
    if (rule && builder.load(rule)) {
      [input.value, structured] = [rule.text ?? "", saved];
      input.focus();
      return read();
    }
    // What the pickers can't show is edited as text, which may be longer than a sentence.
    input.maxLength = Math.max(400, 2 * saved.length);
    return write(saved);
  };
  return Object.assign(form, { edit, isEditing: () => replaced !== null, agents: builder.agents });
}

/** @param {string} text */
function parsed(text) {
  try {
    return text.startsWith("{") ? JSON.parse(text) : null;
  } catch {
    return null;
  }
}

/** @returns {Section} */
export function rulesSection() {
  const editor = ruleEditor();
  /** @type {Region<{texts: string[], readings?: RuleReading[]}>} */
  const list = region("ul.items.rules", ({ texts, readings }) =>
    texts.map((text) => {
      const reading = readings?.find((it) => it.text === text);
      const title = titleOf(text, reading);
      const drop = async () =>
        (await confirmed("Remove this rule?", h("p", reading?.meaning ?? title), "Remove")) &&
        save({ remove_rule: text });
      return h(
        "li",
        h("strong.grow", title),
        h("button", { "aria-label": `Edit ${title}`, onclick: () => editor.edit(text) }, "Edit"),
        removeButton(title, drop),
        h("div.read-back", reading ? readBack(reading) : h("p.muted", UNREAD)),
      );
    }),
  );
  const full = h("p.muted", "There are ten rules. Remove or edit one to make room.");
  let isFull = false;
  const makeRoom = () => {
    editor.hidden = isFull && !editor.isEditing();
    full.hidden = !editor.hidden;
  };
  editor.addEventListener("reset", makeRoom);
  const update = (/** @type {SettingsPage} */ now) => {
    list.show({ texts: now.rules, readings: now.house?.rules });
    editor.agents(now.tokens.filter((it) => it.mode !== "integration").map((it) => it.name));
    isFull = now.rules.length >= MOST_RULES;
    makeRoom();
  };
  return {
    id: "rules",
    title: "House rules",
    lead: "Up to ten, in your own words. Each is read back as it was understood, and can only make brAIn more careful.",
    parts: [list, full, editor],
    update,
  };
}
