// What the gate would answer to a call, without sending it.

import { post, shared } from "./api.js";
import { fill, h } from "./dom.js";
import { acting } from "./feedback.js";
import { badge, field, notice, select } from "./parts.js";
import { entityPicker } from "./picker.js";
import { STEPS, paths } from "./request.js";
import { messageOf } from "./text.js";
import { ANSWERS } from "./ways_in.js";

/** @import { Reach, Verdict } from "./types.js" */

/** @typedef {Reach & {verdict: Verdict, step: string, why: string, question?: unknown, card?: unknown}} Decision */

const CHANNELS = {
  chat: "The chat",
  task: "An automation's task",
  "client:act": "A token that may act",
  "voice:assistant": "A voice assistant",
};
/** @type {Record<string, string>} */
const USUAL_ACTIONS = {
  lock: "unlock",
  cover: "open_cover",
  valve: "open_valve",
  alarm_control_panel: "alarm_disarm",
  button: "press",
  input_button: "press",
  automation: "trigger",
};

/** @param {string} text */
function parsedData(text) {
  try {
    const data = JSON.parse(text.trim() || "{}");
    if (data?.constructor === Object) return data;
  } catch {
    // The message below says more than the parser's would.
  }
  throw new Error('The data must be a JSON object, such as {"brightness": 80}');
}

/** @param {Decision} decision */
function explained(decision) {
  const verdict = decision.card ? "ask" : decision.verdict;
  const gist = decision.question
    ? [
        badge("plain", "Up to the judge"),
        " Nothing protected is in danger. What happens next depends on what you asked for.",
      ]
    : [badge(verdict, ANSWERS[verdict]), " ", decision.why];
  return h(
    "div.answer",
    h("p", gist),
    h("p.muted", `Decided by: ${STEPS[decision.step]}.`),
    paths(decision, shared.names),
  );
}

export function whatIf() {
  const action = h("input", {
    required: true,
    placeholder: "script.turn_on",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const guess = (/** @type {string} */ id) => {
    const [domain] = id.split(".");
    action.value = `${domain}.${USUAL_ACTIONS[domain] ?? "turn_on"}`;
  };
  const picker = entityPicker("Entity", guess, { keeps: true, placeholder: "Search by name" });
  const data = h("input", { placeholder: '{"brightness": 80}', spellcheck: "false" });
  const channel = select({}, CHANNELS);
  const answer = h("div", { role: "status" });
  const onsubmit = acting(async () => {
    picker.close();
    try {
      const target = picker.input.value.trim();
      const given = { ...parsedData(data.value), ...(target && { entity_id: target }) };
      const call = { action: action.value, channel: channel.value, data: given };
      fill(answer, explained(await post("what-if", call)));
    } catch (error) {
      fill(answer, notice("deny", messageOf(error)));
    }
  });
  const form = h(
    "form.filters",
    { onsubmit, oninput: () => fill(answer) },
    picker,
    field("Action", action),
    field("Data, if any", data),
    field("Asked by", channel),
    h("button.primary", "Check"),
  );
  return h(
    "section.card",
    h("h2", "What would happen if…"),
    h("p.muted", "Shows what brAIn would answer to an agent. Nothing is switched."),
    form,
    answer,
  );
}
