import assert from "node:assert/strict";
import { eventually } from "./stage.mjs";

const section = (stage, name) => stage.page.getByRole("region", { name });

export async function aCameraIsTickedAndItsLooksAreCounted(stage) {
  await stage.open("Settings");
  const cameras = section(stage, "Cameras");
  await cameras.getByText("0 of 12 looks used").waitFor();
  await cameras.getByRole("checkbox", { name: /Kitchen/ }).click();
  await cameras.getByRole("checkbox", { checked: true }).waitFor();
  await stage.script([{ text: "Water is pooling under the sink." }]);
  await stage.house("lab/set", { entity_id: "binary_sensor.kitchen_leak", state: "on" });
  await cameras.getByText("1 of 12 looks used").waitFor();
  await section(stage, "Voice and tasks").scrollIntoViewIfNeeded();
  await stage.look("settings-cameras");
  await stage.open("Findings");
  await stage.see("Water is pooling under the sink.");
  await stage.look("findings-resident");
}

export async function aScheduledRunIsSetAndRead(stage) {
  const cards =
    "## The freezer works hard\nIt drew **62 W** all night.\n\n## <b>Porch</b>\nOn by day.";
  await stage.script([{ text: cards }, { text: cards }]);
  await stage.open("Reports");
  await stage.page.getByRole("link", { name: "Choose" }).click();
  const runs = section(stage, "Scheduled runs");
  await runs.getByRole("switch", { name: /Insight cards/ }).click();
  await runs.getByText("Every day at 17:00").click();
  const form = runs.getByRole("form", { name: "Insight cards" });
  await form.getByLabel("Time").fill("06:15");
  await form.getByRole("combobox", { name: "Day" }).selectOption("monday");
  await form.getByLabel("Prompt").fill("Energy only: be brief.\n# No jokes");
  await form.getByRole("button", { name: "Save" }).click();
  await runs.getByText("Monday at 06:15").waitFor();
  assert.match(stage.saved(), /Energy only: be brief/);
  await stage.look("settings-schedules");
  await stage.open("Reports");
  const isIdle = () =>
    JSON.parse(stage.run("reports", "--json")).every((it) => it.status !== "running");
  await eventually("any run that was due", isIdle);
  await stage.press("Run Insight cards now");
  await stage.see("<b>Porch</b>");
  await stage.press("Run Access summary now");
  await stage.see("Who acted in the last seven days");
  await stage.look("reports");
}
