// Reach on a phone, and trusting a step.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

const heading = (stage, name) => stage.page.getByRole("heading", { name });
const VENDOR = `script:
  feed_the_cat:
    alias: Feed the cat
    sequence: [{action: shell_command.feeder}]
shell_command: {feeder: "true"}
`;

async function itStartsWithHowADoorIsOpened(stage) {
  await stage.asPhone();
  await stage.open("Reach");
  await heading(stage, /^Front door: \d+ ways in/).waitFor();
  const { y, height } = await stage.page.locator(".node:not(.root)").first().boundingBox();
  assert.ok(y + height < 740 - 58, `the first way in ends at ${y + height}`);
  assert.doesNotMatch(await stage.page.locator(".graph").innerText(), /script\./);
  await stage.look("reach");
  await stage.page.getByLabel("Show ids").check();
  await stage.see("script.let_in");
}

async function itIsSearchedByDoorAndByWayIn(stage) {
  await stage.asPhone();
  const search = stage.page.getByLabel("Search");
  await search.fill(stage.isMessy ? "flat 64" : "garage");
  await heading(stage, stage.isMessy ? /^Flat 64 door: / : /^Garage Door/i).waitFor();
  await search.fill("stand down");
  await heading(stage, /^Alarm: /).waitFor();
  assert.equal(await stage.page.locator(".node:not(.root)").count(), 1);
  await search.fill("no such thing");
  await stage.see("No protected entity or way in is called that.");
  await search.fill("");
  if (!stage.isMessy) return;
  await stage.press("Show all 68");
  const doors = stage.page.getByRole("navigation", { name: "Protected entities" });
  assert.equal(new Set(await doors.getByRole("link").allInnerTexts()).size, 68);
  await doors.getByRole("link", { name: /^Flat 7 door/ }).click();
  await stage.see("Let in to flat 7");
}

async function aNewNameIsShownAtOnce(stage) {
  const rename = (name) =>
    stage.command({ type: "config/entity_registry/update", entity_id: "script.let_in", name });
  await stage.page.goto(`${stage.home}#/reach/lock.front_door`);
  await stage.page.locator(".node", { hasText: "Let in" }).first().waitFor();
  await rename("Buzz through");
  await stage.see("Buzz through");
  await rename(null);
}

async function aStepIsTrustedFromReachAndFromItsCard(stage) {
  const feed = () => stage.send("script.feed_the_cat", {});
  const trusted = stage.page.getByRole("region", { name: "Trusted steps" });
  const distrust = async () => {
    await stage.open("Settings");
    await trusted.getByRole("button", { name: /^Stop trusting/ }).click();
    await trusted.getByText("Nothing is trusted.").waitFor();
  };
  writeFileSync(`${stage.config}/packages/vendor.yaml`, VENDOR);
  await stage.house("services/script/reload", {});
  await stage.page.goto(`${stage.home}#/reach/lock.front_door`);
  await stage.page.getByText(/that brAIn can't see into could reach it/).click();
  await stage.see("In Feed the cat.");
  await stage.lookAt("reach-unknown", stage.page.locator(".ways"));
  await stage.press("Trust shell_command.feeder");
  await stage.press("Trust it");
  await stage.see("is trusted from the next request on");
  assert.notEqual(await feed(), 423);
  await distrust();

  assert.equal(await feed(), 423);
  await stage.open("Overview");
  await stage.page.getByRole("button", { name: /^Trust / }).click();
  await stage.look("trust");
  await stage.press("Trust it");
  await stage.see("is trusted from the next request on");
  await stage.press("Don't allow");
  assert.match(stage.saved(), /trusted_\w+:/);
  assert.notEqual(await stage.send("script.turn_on", { entity_id: "script.feed_the_cat" }), 423);
  assert.equal(await stage.send("script.let_in", {}), 422);
  await distrust();
}

export const SCENES = [
  itStartsWithHowADoorIsOpened,
  itIsSearchedByDoorAndByWayIn,
  aNewNameIsShownAtOnce,
  aStepIsTrustedFromReachAndFromItsCard,
];
