// The settings page.

import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { GATEWAY, eventually } from "../stage.mjs";

const section = (stage, name) => stage.page.getByRole("region", { name });

async function aLongListIsSearchedAndOneEntityMadeSecureOnly(stage) {
  await stage.open("Settings");
  const guarded = section(stage, "Protected and secure-only");
  await stage.lookAt("settings-protected", guarded);
  if (stage.isMessy) await guarded.getByLabel("Find in this list").fill("front");
  await guarded.getByLabel("What agents may do with Front door").selectOption("secure_only");
  await eventually("the save", () => /secure_only_entities:\W*lock.front_door/.test(stage.saved()));
  await section(stage, "Private entities").getByLabel("Hide another").fill("garden camera");
  await stage.page.getByRole("button", { name: /camera\.garden/ }).click();
  await stage.button("Remove Garden camera").waitFor();
}

async function aStandingGrantIsListedAndRevoked(stage) {
  const token = stage.run("token", "create", "careful", "--mode", "ask");
  const turnOff = (id) => stage.send("light.turn_off", { entity_id: id }, token);
  await turnOff("light.hall");
  await stage.press("Show");
  await stage.press("Allow for a while");
  await stage.page.locator(".ended").waitFor();
  await stage.open("Settings");
  const grants = section(stage, "Standing grants");
  await grants.getByText("May turn off any light").waitFor();
  assert.equal(await turnOff("light.porch"), 200);
  await grants.getByRole("button", { name: /^Revoke/ }).click();
  await grants.getByText("There are none.").waitFor();
  assert.equal(await turnOff("light.bedside"), 423);
  stage.run("token", "revoke", "careful");
}

async function aSecretIsCopiedAndSurvivesOtherActions(stage) {
  await stage.page.context().grantPermissions(["clipboard-read"]);
  await stage.page.getByLabel("Agent's name").fill("cook");
  await stage.page.getByLabel("Only these rooms").fill("living room");
  await stage.press("Create token");
  await stage.see("only Living Room");
  const box = stage.page.getByRole("group", { name: "The secret token for cook" });
  await stage.lookAt("settings-token", box);
  await stage.press("Revoke helper");
  await stage.page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await stage.button("Revoke helper").waitFor({ state: "detached" });
  await stage.open("Overview");
  await stage.see("Agents today");
  await stage.open("Settings");
  await box.getByRole("button", { name: "Copy the token for cook" }).click();
  const token = await stage.page.evaluate(() => navigator.clipboard.readText());
  assert.equal((await stage.ask(GATEWAY, token, "states")).status, 200);
  await stage.press("I have saved it");
  await box.waitFor({ state: "detached" });
}

async function theJudgeIsTriedBeforeItIsSaved(stage) {
  let content = "allow";
  const answer = () =>
    JSON.stringify({ choices: [{ finish_reason: "stop", message: { content } }] });
  const server = createServer((_, response) => response.end(answer())).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${server.address().port}/v1`;
  const judge = section(stage, "The judge");
  await stage.expecting(/422/, async () => {
    await judge.getByLabel("Reached through").selectOption("anthropic");
    await stage.press("Save judge");
    await stage.see("needs an API key");
    await judge.getByLabel("Reached through").selectOption("openai");
    await judge.getByLabel("Address").fill(address);
    await stage.press("Save judge");
    await stage.see("must begin with http://");
  });
  await stage.lookAt("settings-judge", judge);
  await judge.getByLabel("Address").fill("http://127.0.0.1:9/v1");
  await stage.press("Save judge");
  await stage.see("This judge does not work");
  await stage.press("Cancel");
  await stage.see("Not saved.");
  assert.doesNotMatch(stage.saved(), /judge/);
  await judge.getByLabel("Address").fill(`http://${address}`);
  await stage.press("Save judge");
  await stage.see("It counts as no judge");
  await stage.press("Cancel");
  await stage.see("Not saved.");
  content = "ask";
  await stage.press("Save judge");
  await stage.see("The judge passed its test, and is saved.");
  assert.ok(stage.saved().includes(address));
}

async function severalPhonesAreTicked(stage) {
  stage.writeSettings(`${stage.saved()}notify_service: notify.family\n`);
  await stage.open("Settings");
  const box = (name, checked) =>
    stage.page.getByRole("checkbox", { name: `Send cards to ${name}`, checked });
  await box("family", true).waitFor();
  await box("phone", false).click();
  await box("phone", true).waitFor();
  assert.match(stage.saved(), /notify\.family, notify\.mobile_app_phone/);
  await box("family", true).click();
  await box("family").waitFor({ state: "detached" });
  assert.doesNotMatch(stage.saved(), /family/);
  await box("phone", true).click();
  await box("phone", false).waitFor();
  assert.ok(await stage.button("Send a test").isDisabled());
}

async function aFailedSaveShowsTheStoredValueAgain(stage) {
  const holds = (control, value) =>
    eventually(value, async () => (await control.inputValue()) === value);
  chmodSync(`${stage.state}/settings.yaml`, 0o400);
  await stage.expecting(/422/, async () => {
    const phone = stage.page.getByLabel("Send cards to phone");
    await Promise.all([stage.page.waitForResponse((it) => it.status() === 422), phone.click()]);
    assert.equal(await phone.isChecked(), false);
    const access = stage.page.getByLabel("What agents may do with Alarm");
    await access.selectOption("secure_only");
    await holds(access, "protect");
    const backend = stage.page.getByLabel("Reached through");
    await backend.selectOption("none");
    await stage.press("Save judge");
    await holds(backend, "openai");
    await stage.page.getByText("Sunday at 18:00").locator("visible=true").click();
    const form = stage.page.getByRole("form", { name: "Access summary" });
    await form.getByLabel("Time").fill("09:30");
    await form.getByRole("button", { name: "Save" }).click();
    await form.getByText("Not saved.").waitFor();
    await holds(form.getByLabel("Time"), "18:00");
  });
  chmodSync(`${stage.state}/settings.yaml`, 0o600);
}

async function aRenamedCameraKeepsItsTick(stage) {
  const cameras = section(stage, "Cameras");
  const rename = (from, to) =>
    stage.command({ type: "config/entity_registry/update", entity_id: from, new_entity_id: to });
  await cameras.getByRole("checkbox", { name: /^Kitchen/ }).click();
  await cameras.getByRole("checkbox", { checked: true }).waitFor();
  await rename("camera.kitchen", "camera.sink");
  await cameras.locator('[data-key="camera.sink"]:checked').waitFor();
  await stage.restart();
  await cameras.locator('[data-key="camera.sink"]:checked').click();
  await eventually("the tick's end", () => !stage.saved().includes("camera.kitchen"));
  assert.equal(await cameras.getByText("Not found").count(), 0);
  await rename("camera.sink", "camera.kitchen");
}

export const SCENES = [
  aLongListIsSearchedAndOneEntityMadeSecureOnly,
  aStandingGrantIsListedAndRevoked,
  aSecretIsCopiedAndSurvivesOtherActions,
  theJudgeIsTriedBeforeItIsSaved,
  severalPhonesAreTicked,
  aFailedSaveShowsTheStoredValueAgain,
  aRenamedCameraKeepsItsTick,
];
