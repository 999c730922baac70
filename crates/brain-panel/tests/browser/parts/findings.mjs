// Findings: their order, their groups, their words and their buttons.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { GATEWAY, eventually } from "../stage.mjs";

const TRIPWIRE = "light.kitchen_ceiling";
const TYPOS = { Dawn: "light.hal", Dusk: "light.porc", Night: "light.reading_lam" };

const rows = (stage) => stage.page.locator(".findings > .rows > *");
const row = (stage, words) => rows(stage).filter({ hasText: words }).first();
const button = (within, name) => within.getByRole("button", { name, exact: true });
const undo = (stage) => button(stage.page.locator(".toast"), "Undo");
const listed = (stage, ...flags) => JSON.parse(stage.run("findings", "--json", ...flags));
const ended = (stage) => listed(stage, "--all").filter((it) => it.status === "ended");
const search = (stage, words) => stage.page.getByRole("searchbox", { name: "Search" }).fill(words);
const settled = (stage) => stage.page.locator(".findings:not(.is-settling)").waitFor();
const trip = (stage, token) => stage.send("light.turn_on", { entity_id: TRIPWIRE }, token);
const tokenFor = (stage, name) => stage.run("token", "create", name, "--mode", "act");

async function anUncheckedHouseSaysSo(stage) {
  await stage.open("Findings");
  await stage.see("The house has not been checked yet");
  assert.equal(await stage.page.getByText("Nothing needs your attention").count(), 0);
  assert.match(stage.run("findings"), /has not been checked yet/);
  await stage.look("findings-unchecked");
  await stage.press("Check now");
  await stage.see("Last checked");
  await stage.page.getByText("has not been checked yet").waitFor({ state: "detached" });
}

async function unprotectedDoorsComeFirst(stage) {
  assert.ok(listed(stage).length > (stage.isMessy ? 150 : 0));
  assert.ok((await rows(stage).count()) < 15);
  await stage.look("findings-list");
  await stage.asPhone();
  const first = rows(stage).first();
  assert.match(await first.innerText(), /not protected/);
  assert.ok((await first.boundingBox()).y < 400);
  assert.doesNotMatch(await first.innerText(), /lock\.\w/);
}

async function doorsAreProtectedAtOnceAndThatIsUndone(stage) {
  const before = stage.saved();
  const doors = listed(stage).filter((it) => it.kind === "unprotected");
  const ids = stage.isMessy ? doors.map((it) => it.about.entity_id) : ["lock.shed"];
  const label = stage.isMessy ? `Protect all ${ids.length}` : "Protect it";
  const shed = row(stage, stage.isMessy ? "are not protected" : "“Shed” is not protected");
  await button(shed, label).click();
  await undo(stage).waitFor();
  assert.equal(stage.saved(), before + ids.map((id) => `  - ${id}\n`).join(""));
  assert.equal(await stage.send("lock.unlock", { entity_id: "lock.shed" }), 422);
  await undo(stage).click();
  await eventually("the undo", () => stage.saved() === before);
  await button(shed, label).waitFor();
}

async function aGroupIsFixedByOnePlan(stage) {
  const automation = ([alias, id]) =>
    `- id: ${alias}\n  alias: ${alias} lamp\n  triggers: []\n` +
    `  actions:\n    - action: light.turn_on\n      target: {entity_id: ${id}}\n`;
  const typos = () => listed(stage).filter((it) => Object.values(TYPOS).includes(it.about.missing));
  writeFileSync(
    `${stage.config}/automations/typos.yaml`,
    Object.entries(TYPOS).map(automation).join(""),
  );
  await stage.house("services/automation/reload", {});
  await stage.press("Check now");
  await search(stage, "lamp probably");
  const group = row(stage, "3 things are missing");
  await button(group, "Fix all 3").click();
  await group.getByText("for 3 findings").waitFor();
  assert.equal(typos().length, 3);
  await stage.look("findings-group-plan");
  await button(group, "Apply").click();
  await eventually("the fix of all three", () => typos().length === 0);
  await stage.doubleTap(undo(stage));
  await eventually("their return", () => typos().length === 3);
  await group.waitFor();
}

async function aGroupIsEndedAndReopened(stage) {
  await button(rows(stage).first(), "End all 3").click();
  await stage.see("No open finding matches");
  assert.equal(ended(stage).length, 3);
  await undo(stage).click();
  await stage.button("End all 3").waitFor();
  assert.deepEqual(ended(stage), []);
}

async function theListIsFilteredByWordsAndKind(stage) {
  await search(stage, "DUSK lamp");
  const card = row(stage, "The automation “Dusk lamp” names a light that does not exist.");
  await card.getByText("It is probably “Doorbell Porch light” now.").waitFor();
  assert.equal(await rows(stage).count(), 1);
  await card.getByText("Details").click();
  await stage.see("light.porc is probably light.porch now.");
  await search(stage, "");
  await stage.page.getByLabel("Kind").selectOption("Not protected");
  assert.ok((await rows(stage).allInnerTexts()).every((text) => text.includes("not protected")));
  await stage.page.getByLabel("Kind").selectOption("All kinds");
}

async function anAddressShowsItsFindingInAGroup(stage) {
  const { id, title } = listed(stage).findLast((it) => it.kind === "missing");
  await stage.page.goto(`${stage.home}#/findings/${id}`);
  const card = stage.page.locator(".finding.chosen", { hasText: title });
  await card.waitFor();
  const { y } = await card.boundingBox();
  assert.ok(y > 0 && y < 740, `it is at ${y}`);
  await stage.look("findings-chosen");
}

async function aDoubleTapEndsOneFinding(stage) {
  await stage.asPhone();
  const group = row(stage, "Dawn lamp");
  await settled(stage);
  await stage.doubleTap(button(group, "End").first());
  await sleep(1000);
  assert.equal(ended(stage).length, 1);
  await stage.doubleTap(undo(stage));
  await sleep(1000);
  assert.deepEqual(ended(stage), []);
}

async function anAlarmComesFirstAndMovesNothingUnderAFinger(stage) {
  stage.writeSettings(`${stage.saved()}tripwire_entities: [${TRIPWIRE}]\n`);
  await stage.open("Findings");
  await stage.page.locator(".finding.chosen").waitFor({ state: "detached" });
  await settled(stage);
  const [shed, saved] = [await rows(stage).first().elementHandle(), stage.saved()];
  const { x, y } = await button(rows(stage).first(), /^Protect/).boundingBox();
  await stage.page.mouse.move(x + 20, y + 20);
  await stage.page.mouse.down();
  await eventually("the tripwire", async () => (await trip(stage)) === 422);
  await rows(stage).first().getByText("“helper” tried the tripwire").waitFor();
  const takesTaps = (it) => getComputedStyle(it).pointerEvents !== "none";
  assert.equal(await shed.evaluate(takesTaps), false);
  await stage.page.mouse.up();
  await settled(stage);
  assert.deepEqual([stage.saved(), ended(stage)], [saved, []]);

  // Further down, the list holds still, as far as the view does.
  const last = rows(stage).last();
  await last.scrollIntoViewIfNeeded();
  const depth = (it) => it.getBoundingClientRect().top - it.closest("main").offsetTop;
  const before = await last.evaluate(depth);
  await trip(stage, tokenFor(stage, "night bot"));
  await rows(stage).first().getByText("“night bot” tried the tripwire").waitFor();
  assert.ok(Math.abs((await last.evaluate(depth)) - before) < 2);
}

async function anAlarmHasButtonsForItsCommands(stage) {
  const card = row(stage, "“helper” tried the tripwire");
  assert.doesNotMatch(await card.innerText(), /brain |light\./);
  assert.match(stage.run("findings"), /Revoke this token: brain token revoke 'helper'/);
  const link = row(stage, "night bot").getByRole("link", { name: "See what it did" });
  assert.equal(await link.getAttribute("href"), "#/activity/decisions?agent=night%20bot");
  await link.scrollIntoViewIfNeeded();
  await stage.look("findings-alarm");
  await button(card, "Revoke this token").click();
  await button(stage.page.getByRole("dialog"), "Revoke").click();
  await button(card, "Revoke this token").waitFor({ state: "detached" });
  assert.equal((await stage.ask(GATEWAY, stage.token, "states")).status, 401);
}

async function aCoincidenceEndsItsFinding(stage) {
  const [token, door] = [tokenFor(stage, "barista"), { entity_id: "lock.front_door" }];
  await stage.house("services/lock/lock", door);
  assert.equal(await stage.send("switch.turn_on", { entity_id: "switch.kettle" }, token), 200);
  await stage.house("services/lock/unlock", door);
  const card = row(stage, "The agent “barista” may have opened “Front door”.");
  await card.getByText("after the agent's call to “Kettle”").waitFor();
  await card.scrollIntoViewIfNeeded();
  await stage.look("findings-surprise");
  await button(card, "The link is real").click();
  await button(card, "The link is real").waitFor({ state: "detached" });
  await button(card, "It was a coincidence").click();
  await card.waitFor({ state: "detached" });
  assert.match(ended(stage)[0].title, /barista/);
}

async function aSlipInTheSettingsLeadsToThem(stage) {
  stage.writeSettings(stage.saved().replace("lock.front_door", "lock.frontdoor"));
  const card = row(stage, "Something that you meant to protect is not in the house.");
  await card.getByRole("link", { name: "Open Settings" }).click();
  await stage.page.locator(".card.chosen", { hasText: "lock.frontdoor" }).waitFor();
}

export const SCENES = [
  anUncheckedHouseSaysSo,
  unprotectedDoorsComeFirst,
  doorsAreProtectedAtOnceAndThatIsUndone,
  aGroupIsFixedByOnePlan,
  aGroupIsEndedAndReopened,
  theListIsFilteredByWordsAndKind,
  anAddressShowsItsFindingInAGroup,
  aDoubleTapEndsOneFinding,
  anAlarmComesFirstAndMovesNothingUnderAFinger,
  anAlarmHasButtonsForItsCommands,
  aCoincidenceEndsItsFinding,
  aSlipInTheSettingsLeadsToThem,
];
