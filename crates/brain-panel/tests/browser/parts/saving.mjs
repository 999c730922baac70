// Saving settings into a file that a person has typed.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { AGENT, eventually } from "../stage.mjs";

const TYPED = `\ufeff# Mine.
agent: ${JSON.stringify(AGENT)}

protected_entities:   # never
    - Lock.Front_Door   # the oak one
    # The alarm was fitted in May.
    - 'alarm_control_panel.home'
    - cover.garage_door
    - lock.flat_*
cameras: []  # none yet
house_rules:
- Never turn off the freezer  # we lost a salmon
# More to come.
judge:
   backend: Claude  # signed in
   # model: large
schedules:
  # Before the school run.
  - run: Weekly Report
    at: 7am      # not later
    day: Sun
  - {run: access_summary, enabled: no}  # too noisy
# The end.`.replaceAll("\n", "\r\n");

const section = (stage, name) => stage.page.getByRole("region", { name });
const weeklyReport = (stage) => stage.page.getByRole("form", { name: "Weekly report" });

// Does something that saves, and checks that the file differs in just that one place.
async function changes(stage, from, to, act) {
  const [old, now] = [from, to].map((text) => text.replaceAll("\n", "\r\n"));
  const before = stage.saved();
  assert.ok(before.includes(old), `no ${from} in ${before}`);
  await act();
  await eventually("the save", () => stage.saved() !== before);
  assert.equal(stage.saved(), `${before.replace(old, now).trimEnd()}\r\n`);
}

async function anUnchangedScheduleLeavesTheFileAlone(stage) {
  stage.writeSettings(TYPED);
  const file = () => statSync(`${stage.state}/settings.yaml`).ino;
  const before = file();
  await stage.open("Settings");
  await stage.page.getByText("Sunday at 07:00").click();
  await weeklyReport(stage).getByRole("button", { name: "Save" }).click();
  await stage.page.locator(".toast", { hasText: "Saved." }).waitFor();
  assert.deepEqual([stage.saved(), file()], [TYPED, before]);
}

async function aScheduleChangesOnItsOwnLines(stage) {
  const form = weeklyReport(stage);
  const save = () => form.getByRole("button", { name: "Save" }).click();
  await form.getByLabel("Time").fill("06:15");
  await changes(stage, "7am", '"06:15"', save);
  await stage.see("Sunday at 06:15");
  await form.getByLabel("Prompt").fill("Energy only: be brief.\n# No jokes");
  const prompt = "    prompt: |-\n      Energy only: be brief.\n      # No jokes\n";
  await changes(stage, "Sun\n", `Sun\n${prompt}`, save);
  await changes(stage, "enabled: no", "enabled: true", () =>
    stage.page.getByRole("switch", { name: /Access summary/ }).click(),
  );
}

async function aListKeepsItsCapitalsAndComments(stage) {
  await changes(
    stage,
    "cameras: []  # none yet\n",
    "cameras:  # none yet\n  - camera.kitchen\n",
    () =>
      section(stage, "Cameras")
        .getByRole("checkbox", { name: /Kitchen/ })
        .click(),
  );
  await stage.open("Findings");
  await stage.press("Check now");
  await stage.page.getByRole("searchbox", { name: "Search" }).fill("lock.shed not protected");
  await changes(stage, "flat_*\n", "flat_*\n    - lock.shed\n", () => stage.press("Protect it"));
  await changes(stage, "    - lock.shed\n", "", () => stage.press("Undo"));
  await stage.open("Settings");
}

async function aRuleIsAddedAmongTheComments(stage) {
  const rule = "Never turn on the kettle";
  await changes(stage, "salmon\n", `salmon\n- ${rule}\n`, async () => {
    await stage.page.getByLabel("New rule").fill(rule);
    await stage.press("Save rule");
  });
}

async function theJudgeChangesOnItsOwnLines(stage) {
  await changes(stage, "Claude  # signed", "none  # signed", async () => {
    await stage.page.getByLabel("Reached through").selectOption("none");
    await stage.press("Save judge");
  });
}

export const SCENES = [
  anUnchangedScheduleLeavesTheFileAlone,
  aScheduleChangesOnItsOwnLines,
  aListKeepsItsCapitalsAndComments,
  aRuleIsAddedAmongTheComments,
  theJudgeChangesOnItsOwnLines,
];
