// Builds the structured form of a house rule from pickers.

import { removeButton } from "./controls.js";
import { fill, h, region } from "./dom.js";
import { nameOf, named } from "./names.js";
import { field, select } from "./parts.js";
import { entityPicker } from "./picker.js";

/** @import { Region } from "./types.js" */

/**
 * @typedef {object} Condition
 * @property {string[]} [entities]
 * @property {string} [is]
 * @property {string} [is_not]
 * @property {string} [match]
 * @property {number} [above]
 * @property {number} [below]
 * @property {string} [sun]
 * @property {string[]} [agents]
 * @property {string[]} [channels]
 */

/**
 * @typedef {object} Rule
 * @property {string} [text]
 * @property {string[]} [entities]
 * @property {string[]} [actions]
 * @property {number} [above]
 * @property {number} [below]
 * @property {string} [after]
 * @property {string} [before]
 * @property {string[]} [days]
 * @property {Condition[]} [when]
 * @property {Condition[]} [unless]
 * @property {number} [at_most]
 * @property {string} [per]
 * @property {string} [verdict]
 */

const ACTIONS = {
  change: "Change in any way",
  "turn on": "Turn on",
  "turn off": "Turn off",
  open: "Open",
  close: "Close",
  unlock: "Unlock",
  lock: "Lock",
  disarm: "Disarm",
  arm: "Arm",
  play: "Play",
  above: "Set above…",
  below: "Set below…",
  look: "Look through a camera",
  notify: "Send a notification",
  announce: "Make an announcement",
  delete: "Delete",
  restart: "Restart Home Assistant",
};
// With no device picked, these bind the whole house.
const HOUSE_WIDE = ["look", "notify", "announce", "delete", "restart"];
const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/** @type {Record<string, Condition>} */
const SITUATIONS = {
  away: { entities: ["person.*"], is_not: "home", match: "all" },
  home: { entities: ["person.*"], is: "home" },
  dark: { sun: "down" },
  light: { sun: "up" },
};
const CHANNELS = { voice: "Voice", chat: "The chat", terminal: "The terminal" };

/** @type {("above" | "below")[]} */
const LIMITS = ["above", "below"];

/** @type {(action: string) => action is "above" | "below"} */
const isLimit = (action) => action === "above" || action === "below";
/** @param {unknown} value */
const canonical = (value) =>
  JSON.stringify(value, (_, part) =>
    part?.constructor === Object ? Object.fromEntries(Object.entries(part).toSorted()) : part,
  );

function makeControls() {
  return {
    verdict: select({}, { deny: "Never", ask: "Ask me first" }),
    action: select({}, ACTIONS),
    limit: h("input", { type: "number", step: "any" }),
    after: h("input", { type: "time" }),
    before: h("input", { type: "time" }),
    joint: select({}, { when: "Only while", unless: "Unless" }),
    situation: select(
      {},
      {
        "": "No condition",
        away: "Nobody is home",
        home: "Someone is home",
        dark: "The sun is down",
        light: "The sun is up",
        state: "A sensor or a mode…",
      },
    ),
    test: select({}, { is: "Is", above: "Is above", below: "Is below" }),
    state: h("input", { value: "on" }),
    who: select({}, { "": "Every agent", ...CHANNELS }),
    times: h("input", { type: "number", min: 1, step: 1, placeholder: "Not at all" }),
    per: select({}, { hour: "An hour", day: "A day", week: "A week" }),
  };
}

/**
 * `onchange` gets the rule, or null while it lacks something.
 * @param {(rule: Rule | null) => void} onchange
 */
export function ruleBuilder(onchange) {
  const controls = makeControls();
  const { verdict, action, limit, after, before, joint, situation, test, state } = controls;
  const { who, times, per } = controls;
  const days = DAYS.map((value) => h("input", { type: "checkbox", value }));
  /** @type {string[]} */
  let entities = [];

  /** @type {Region<string[]>} */
  const picked = region("ul.items", (ids) =>
    ids.map((id) =>
      h(
        "li",
        named(id),
        removeButton(nameOf(id), () => choose(ids.filter((it) => it !== id))),
      ),
    ),
  );
  /** @type {(ids: string[]) => void} */
  const choose = (ids) => ((entities = [...new Set(ids)]), report());
  const devices = entityPicker("Devices", (id) => choose([...entities, id]), {
    placeholder: "Search by name, or type light.*",
  });
  const sensor = entityPicker("Sensor or mode", () => report(), { keeps: true });

  /** @returns {Condition} */
  const condition = () => {
    if (situation.value !== "state") return SITUATIONS[situation.value];
    const value = test.value === "is" ? state.value.trim() : Number.parseFloat(state.value);
    return { entities: [sensor.input.value.trim()], [test.value]: value };
  };
  const build = () => {
    /** @type {Rule} */
    const rule = {};
    if (entities.length > 0) rule.entities = entities;
    else if (!HOUSE_WIDE.includes(action.value)) return null;
    if (isLimit(action.value)) rule[action.value] = Number.parseFloat(limit.value);
    else rule.actions = [action.value];
    if (after.value) rule.after = after.value;
    if (before.value) rule.before = before.value;
    const ticked = days.filter((day) => day.checked).map((day) => day.value);
    if (ticked.length > 0) rule.days = ticked;
    if (situation.value) rule[joint.value === "unless" ? "unless" : "when"] = [condition()];
    if (who.value) {
      const isAgent = who.value.startsWith("@");
      const asker = isAgent ? { agents: [who.value.slice(1)] } : { channels: [who.value] };
      rule.when = [...(rule.when ?? []), asker];
    }
    if (times.value) Object.assign(rule, { at_most: Number(times.value), per: per.value });
    if (verdict.value === "ask") rule.verdict = "ask";
    return rule;
  };

  const limitField = field("Value", limit);
  const jointField = field("The rule holds", joint);
  const perField = field("In", per);
  const stateFields = h("div.inline", sensor, field("Test", test), field("State", state));
  const show = () => {
    picked.show(entities);
    limitField.hidden = !isLimit(action.value);
    jointField.hidden = !situation.value;
    perField.hidden = !times.value;
    stateFields.hidden = situation.value !== "state";
  };
  /** @type {() => void} */
  const report = () => (show(), onchange(element.open ? build() : null));

  const dayName = (/** @type {HTMLInputElement} */ day) =>
    day.value[0].toUpperCase() + day.value.slice(1);
  /** @type {HTMLDetailsElement} */
  const element = h(
    "details.builder",
    { oninput: report },
    // A click, and not a toggle, since opening it from code must not replace the rule.
    h("summary", { onclick: () => setTimeout(report) }, "Or build it from pickers"),
    h("div.inline", field("Answer", verdict), field("Action", action), limitField),
    picked,
    devices,
    h("div.inline", field("From", after), field("Until", before)),
    h(
      "div.inline",
      { role: "group", "aria-label": "Days" },
      days.map((day) => h("label.check", day, dayName(day))),
    ),
    h("div.inline", field("Condition", situation), jointField),
    stateFields,
    h("div.inline", field("Binds", who), field("Times allowed", times), perField),
  );

  const reset = () => {
    const fresh = Object.values(makeControls());
    Object.values(controls).forEach((control, place) => (control.value = fresh[place].value));
    days.forEach((day) => (day.checked = false));
    [entities, sensor.input.value, element.open] = [[], "", false];
    show();
  };
  /**
   * Returns whether the pickers can show all of `saved`.
   * @param {Rule} rule
   */
  const load = (rule) => {
    const saved = { ...rule };
    delete saved.text;
    const conditions = [saved.when ?? [], saved.unless ?? []].flat();
    const asker = conditions.find((it) => it.agents || it.channels);
    const other = conditions.find((it) => it !== asker);
    entities = [saved.entities ?? []].flat();
    verdict.value = saved.verdict ?? "deny";
    action.value = saved.actions?.[0] ?? LIMITS.find((key) => key in saved) ?? "change";
    limit.value = String(saved.above ?? saved.below ?? "");
    [after.value, before.value] = [saved.after ?? "", saved.before ?? ""];
    days.forEach((day) => (day.checked = saved.days?.includes(day.value) ?? false));
    joint.value = saved.unless ? "unless" : "when";
    const usual = Object.keys(SITUATIONS).find(
      (it) => canonical(SITUATIONS[it]) === canonical(other),
    );
    situation.value = usual ?? (other ? "state" : "");
    if (other && !usual) {
      const compared = LIMITS.find((key) => key in other) ?? "is";
      test.value = compared;
      [sensor.input.value, state.value] = [
        other.entities?.[0] ?? "",
        String(other[compared] ?? ""),
      ];
    }
    who.value = asker?.agents ? `@${asker.agents[0]}` : (asker?.channels?.[0] ?? "");
    [times.value, per.value] = [String(saved.at_most ?? ""), saved.per ?? "hour"];
    element.open = canonical(build()) === canonical(saved);
    if (element.open) show();
    else reset();
    return element.open;
  };
  let known = "";
  const agents = (/** @type {string[]} */ names) => {
    if (known === names.join()) return;
    known = names.join();
    const chosen = who.value;
    const options = Object.fromEntries(names.map((name) => [`@${name}`, name]));
    fill(who, [...select({}, { "": "Every agent", ...CHANNELS, ...options }).options]);
    who.value = chosen;
  };
  show();
  return Object.assign(element, { report, reset, load, agents });
}
