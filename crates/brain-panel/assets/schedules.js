// The settings for scheduled runs.

import { save, shared } from "./api.js";
import { toggle } from "./controls.js";
import { fill, h, region } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { code, field, notice, select } from "./parts.js";
import { DAYS } from "./reports.js";
import { messageOf } from "./text.js";

/** @import { Schedule, ScheduleSummary, Section } from "./types.js" */

/** @type {Record<string, string>} */
const ABOUT = {
  morning_brief: "The day ahead, and anything odd overnight.",
  insights: "A few things worth knowing.",
  weekly_report: "Energy, comfort and what failed.",
  study: "Notes on how the house is lived in, for the other runs.",
  access_summary: "Who acted, and what was refused. It uses no model.",
  self_healing: "Reloads integrations that have failed, and nothing else. It uses no model.",
};

/**
 * @param {ScheduleSummary} schedule
 * @param {(keys: Partial<Schedule>) => Promise<void>} change
 */
function scheduleForm({ title, usual_prompt: usual, set }, change) {
  const day = Object.assign(select({ "data-key": "day" }, DAYS), { value: set.day });
  const at = h("input", { type: "time", required: true, value: set.at, "data-key": "at" });
  const phone = h("input", { type: "checkbox", checked: set.phone });
  const prompt = h("textarea", { rows: 4, placeholder: usual }, set.prompt ?? usual);
  const status = h("div", { role: "status" });
  const onsubmit = acting(async () => {
    const keys = { day: day.value, at: at.value, phone: phone.checked };
    try {
      await change(usual ? { ...keys, prompt: prompt.value.trim() } : keys);
      fill(status);
      toast("Saved.");
    } catch (error) {
      // A prompt may have taken long to write, so it is kept in sight to be copied.
      const typed = usual && prompt.value !== prompt.defaultValue && code(prompt.value);
      fill(status, notice("deny", `Not saved. ${messageOf(error)}`), typed);
      [day.value, at.value, phone.checked] = [set.day, set.at, set.phone];
      prompt.value = prompt.defaultValue;
    }
  });
  return h(
    "form.schedule",
    { onsubmit, "aria-label": title },
    h("div.inline", field("Day", day), field("Time", at)),
    usual && field("Prompt", prompt),
    h("label.check", phone, "Send it to my phone too"),
    h("div.buttons", h("button", { "data-key": "save" }, "Save")),
    status,
  );
}

/** @param {ScheduleSummary} first */
function scheduleRow({ title, set: { run } }) {
  const change = (/** @type {Partial<Schedule>} */ keys) => save({ schedule: [run, keys] });
  let isEnabled = false;
  const flip = acting(() => change({ enabled: !isEnabled }));
  const switched = toggle(title, ABOUT[run], flip);
  const form = region("div", (/** @type {ScheduleSummary} */ it) => scheduleForm(it, change));
  const summary = h("summary");
  const more = h("details", summary, form);
  const update = (/** @type {ScheduleSummary} */ schedule) => {
    const { enabled, day, at, phone } = schedule.set;
    isEnabled = switched.input.checked = enabled;
    more.hidden = !enabled;
    summary.textContent = `${DAYS[day]} at ${at}${phone ? ", and to your phone" : ""}`;
    form.show(schedule);
  };
  return Object.assign(h("div", switched, more), { update });
}

/** @returns {Section} */
export function schedulesSection() {
  const rows = shared.settings.schedules.map(scheduleRow);
  return {
    id: "schedules",
    title: "Scheduled runs",
    lead: "Claude can only read in these, and each run costs model use. Results are under Reports.",
    parts: rows,
    update: (now) => rows.forEach((row, place) => row.update(now.schedules[place])),
  };
}
