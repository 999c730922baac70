// Finding things in the journal.

import assert from "node:assert/strict";
import { eventually } from "../stage.mjs";

const rows = (stage) => stage.page.locator(".entry > summary").allInnerTexts();
const dayFromNow = (days) => new Date(Date.now() + days * 86_400_000).toLocaleDateString("sv");

async function shows(stage, ...patterns) {
  const fits = (texts) =>
    texts.length === patterns.length && texts.every((text, place) => patterns[place].test(text));
  await eventually(patterns.join(), async () => fits(await rows(stage)));
}

async function itFindsByNameAgentAndOutcome(stage) {
  const butler = stage.run("token", "create", "Night Butler", "--mode", "act");
  await stage.send("light.turn_on", { entity_id: "light.bathroom" });
  await stage.send("light.turn_on", { entity_id: "light.upstairs_lights" }, butler);
  await stage.send("climate.set_temperature", { entity_id: "climate.thermostat", temperature: 99 });
  await stage.send("script.let_in", {});
  await stage.send("switch.turn_off", { entity_id: "switch.front_door_auto_lock" });
  await stage.press("Don't allow");
  await stage.open("Activity");
  await shows(stage, /^Refused/, /^Refused/, /^Failed/, /^Done/, /^Done/);
  await stage.page.locator(".entry > summary").nth(1).click();
  await stage.look("activity");

  // The group reaches that light, though the request does not name it.
  await stage.page.getByLabel("Device or words").fill("Bathroom light");
  await shows(stage, /Upstairs lights/, /Turn on Bathroom light/);
  await stage.page.getByLabel("Agent").fill("butl");
  await shows(stage, /Night Butler/);
  await stage.page.getByLabel("Agent").fill("%");
  await stage.see("Nothing to show");
  await stage.page.getByLabel("Agent").fill("");
  await stage.page.getByLabel("Device or words").fill("");

  // The gate allowed this one, and Home Assistant did not carry it out.
  await stage.page.getByLabel("What happened").selectOption("failed");
  await shows(stage, /Thermostat/);
  await stage.page.getByLabel("What happened").selectOption("asked");
  await stage.see("Nothing to show");
  await stage.page.getByLabel("What happened").selectOption("done");
  await shows(stage, /Upstairs/, /Bathroom/);
}

async function itHasADateRangeAndKeepsItsFiltersOnBack(stage) {
  await stage.page.getByLabel("To", { exact: true }).fill(dayFromNow(-2));
  await stage.see("Nothing to show");
  await stage.page.getByLabel("To", { exact: true }).fill(dayFromNow(0));
  await shows(stage, /Upstairs/, /Bathroom/);
  await stage.page.getByLabel("From").fill(dayFromNow(1));
  await stage.see("Nothing to show");
  await stage.page.getByLabel("From").fill(dayFromNow(-1));
  await stage.page.getByLabel("Agent").fill("help");
  await stage.open("Settings");
  await stage.see("Standing grants");
  await stage.page.goBack();
  await shows(stage, /Bathroom/);
  assert.equal(await stage.page.getByLabel("From").inputValue(), dayFromNow(-1));
}

async function itDoesNotMoveUnderTheReader(stage) {
  const toggle = () => stage.send("light.toggle", { entity_id: "light.porch" });
  for (let count = 0; count < 55; count += 1) await toggle();
  await stage.open("Activity");
  await stage.press("Show more");
  await eventually("every row", async () => (await rows(stage)).length === 60);
  const read = stage.page.locator(".entry", { hasText: "Turn on Bathroom light" });
  await read.locator("summary").first().click();
  const before = await read.boundingBox();
  await toggle();
  await toggle();
  await stage.button("Show 2 new").waitFor();
  assert.deepEqual(await read.boundingBox(), before);
  await stage.press("Show 2 new");
  await eventually("the new rows", async () => (await rows(stage)).length === 62);
}

export const SCENES = [
  itFindsByNameAgentAndOutcome,
  itHasADateRangeAndKeepsItsFiltersOnBack,
  itDoesNotMoveUnderTheReader,
];
