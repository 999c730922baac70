// The settings for what brAIn does while nobody is watching: voice, cameras and scheduled runs.

import { save, shared } from "./api.js";
import { h, region } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { field, notice, select } from "./parts.js";
import { DAYS } from "./reports.js";
import { toggle } from "./switch.js";

const ABOUT = {
  morning_brief: "The day ahead, and anything odd overnight.",
  insights: "A few things worth knowing.",
  weekly_report: "Energy, comfort and what failed.",
  study: "Notes on how the house is lived in, for the other runs.",
  access_summary: "Who acted, and what was refused. It uses no model.",
  self_healing: "Reloads integrations that have failed, and nothing else. It uses no model.",
};

export function voiceSection() {
  const where = "Settings → Devices & services";
  const parts = region("div", ({ isConnected, isAddon }) =>
    isConnected
      ? notice(
          "allow",
          `The integration is connected. Set each agent's reach in Home Assistant, under ${where} → brAIn.`,
        )
      : h(
          "p",
          isAddon
            ? `Restart Home Assistant once, and add the brAIn that it then shows under ${where}.`
            : `Install brAIn's integration, and add it under ${where}, with a token of the kind “brAIn's integration”.`,
        ),
  );
  return {
    id: "voice",
    title: "Voice and tasks",
    lead: "Talk to Claude through Assist, and hand it tasks from automations.",
    parts,
    update: ({ standing }) =>
      parts.show({ isConnected: standing.has_integration, isAddon: standing.is_addon }),
  };
}

export function camerasSection() {
  const row = (camera, ticked) => {
    const onclick = (event) => {
      event.preventDefault();
      acting(() => save({ [ticked.includes(camera.id) ? "untick" : "tick"]: camera.id }))(event);
    };
    const input = h("input", {
      type: "checkbox",
      checked: ticked.includes(camera.id),
      "data-key": camera.id,
      onclick,
    });
    return h(
      "label.check",
      input,
      h("span.grow", h("strong", camera.name ?? camera.id), h("span.muted", camera.room)),
    );
  };
  const list = region("div", ({ cameras, ticked }) => {
    const gone = ticked.filter((id) => !cameras.some((it) => it.id === id));
    const all = [...cameras, ...gone.map((id) => ({ id, room: "Not found" }))];
    return all.length > 0
      ? all.map((camera) => row(camera, ticked))
      : h("p", "The house has no camera.");
  });
  const used = h("p.muted");
  const update = (now) => {
    if (now.house) list.show({ cameras: now.house.cameras, ticked: now.cameras });
    used.textContent =
      now.standing.looks_used === null
        ? "brAIn can't count its looks, so it takes none."
        : `${now.standing.looks_used} of ${now.looks_a_day} looks used in the last 24 hours.`;
  };
  return {
    id: "cameras",
    title: "Cameras",
    lead: "brAIn looks on its own only through those you tick: to confirm a leak or smoke, a door that opens while you are out, or for a task or a voice agent. Each picture goes to Claude.",
    parts: [list, used],
    update,
  };
}

function scheduleRow({ title, usual_prompt: usual, set: { run } }) {
  const current = () => shared.settings.schedules.find((it) => it.set.run === run).set;
  const change = (keys) => save({ schedule: [run, keys] });
  const switched = toggle(
    title,
    ABOUT[run],
    acting(() => change({ enabled: !current().enabled })),
  );
  const form = region("div", (set) => {
    const day = Object.assign(select({ "data-key": "day" }, DAYS), { value: set.day });
    const at = h("input", { type: "time", required: true, value: set.at, "data-key": "at" });
    const phone = h("input", { type: "checkbox", checked: set.phone });
    const prompt = usual && h("textarea", { rows: 4, placeholder: usual }, set.prompt ?? usual);
    const onsubmit = acting(async () => {
      await change({
        day: day.value,
        at: at.value,
        phone: phone.checked,
        ...(prompt && { prompt: prompt.value.trim() }),
      });
      toast("Saved.");
    });
    return h(
      "form.schedule",
      { onsubmit, "aria-label": title },
      h("div.inline", field("Day", day), field("Time", at)),
      prompt && field("Prompt", prompt),
      h("label.check", phone, "Send it to my phone too"),
      h("div.buttons", h("button", { "data-key": "save" }, "Save")),
    );
  });
  const summary = h("summary");
  const more = h("details", summary, form);
  const update = () => {
    const { enabled, ...set } = current();
    switched.input.checked = enabled;
    more.hidden = !enabled;
    summary.textContent = `${DAYS[set.day]} at ${set.at}${set.phone ? ", and to your phone" : ""}`;
    form.show(set);
  };
  return Object.assign(h("div", switched, more), { update });
}

export function schedulesSection() {
  const rows = shared.settings.schedules.map(scheduleRow);
  return {
    id: "schedules",
    title: "Scheduled runs",
    lead: "Claude can only read in these, and each run costs model use. Results are under Reports.",
    parts: rows,
    update: () => rows.forEach((row) => row.update()),
  };
}
