import assert from "node:assert/strict";
import { chmodSync, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { GATEWAY, PANEL, bash, call, eventually } from "./stage.mjs";

const theSwitch = (stage) =>
  stage.page.getByRole("switch", { name: /Let brAIn act without asking/ });
const screenOf = (stage) => stage.page.frameLocator("iframe").locator(".xterm-rows");

export async function onlyTheOwnerGetsIn(stage) {
  const token = stage.run("token", "create", "stranger", "--mode", "act");
  const status = async (url, headers) => (await fetch(url, { headers, redirect: "manual" })).status;
  const claims = {
    authorization: `Bearer ${token}`,
    cookie: `brain_owner=${token}`,
    "x-brain-key": token,
    "x-remote-user-id": stage.lab.admin_id,
  };
  for (const route of ["", "api/settings", "api/news", "terminal/x/"])
    assert.equal(await status(`${PANEL}/${route}`, claims), 403, route);
  stage.run("token", "revoke", "stranger");
  const stranger = await stage.newPage();
  if (stage.isIngress) {
    for (const user of [stage.lab.user_id, null]) {
      stage.supervisor.user = user;
      assert.deepEqual(
        [await status(stage.home, claims), await status(`${stage.home}api/settings`, claims)],
        [403, 403],
      );
    }
    stage.supervisor.user = stage.lab.admin_id;
    await stranger.goto(`${stage.supervisor.url}/sidebar`);
    await stranger.frameLocator("iframe").getByText("What should no agent open?").waitFor();
    await stranger.goto(`${stage.supervisor.url}/app/local_brain/overview`);
    await stranger.frameLocator("iframe").getByText("Nothing waits for you.").waitFor();
    await stage.page.goto(stage.home);
  } else {
    const link = stage.run("panel");
    await stage.page.goto(link);
    await stranger.goto(link);
    await stranger.getByText("This link no longer works").waitFor();
    await stage.look("signed-out", stranger);
  }
  await stranger.close();

  // What another site could have this browser send: its cookie, and no header of its own.
  const cookie = (await stage.page.context().cookies())
    .map(({ name, value }) => `${name}=${value}`)
    .join("; ");
  const key = (await stage.page.evaluate(() => localStorage.getItem("brain-key"))) ?? "none";
  const api = `${stage.home}api/settings`;
  assert.equal(await status(api, { cookie, "x-brain-key": key }), 200);
  assert.equal(await status(api, { cookie }), 403);
  assert.equal(
    await status(api, { cookie, "x-brain-key": key, "sec-fetch-site": "same-site" }),
    403,
  );
  assert.equal(
    await status(api, { cookie, "x-brain-key": "guessed" }),
    stage.isIngress ? 200 : 403,
  );
  assert.equal(await status(`${stage.home}terminal/guessed/ws`, { cookie }), 404);
  assert.match(
    (await fetch(stage.home, { headers: { cookie } })).headers.get("content-security-policy"),
    /script-src 'self';.*frame-ancestors 'self'/,
  );
}

export async function theFirstRunProtectsTheDoors(stage) {
  await stage.see("What should no agent open?");
  await stage.look("welcome");
  await stage.open("Reach");
  await stage.see("Nothing is protected yet");
  await stage.look("reach-empty");
  await stage.open("Activity");
  await stage.see("Nothing to show");
  await stage.look("activity-empty");
  await stage.page.getByRole("link", { name: "Edits" }).click();
  await stage.see("No edits");
  await stage.look("edits-empty");
  await stage.page.goto(stage.home);
  await stage.page.getByLabel(/lock\.shed/).selectOption("open");
  await stage.page.getByLabel(/cover\.garage_door/).selectOption("protect");
  await stage.page.getByLabel(/Work out rooms/).check();
  await stage.page.getByLabel(/Keep people and cameras private/).check();
  await stage.page.getByLabel("Send cards to phone").check();
  await stage.press("Protect and continue");
  await stage.page.locator(".node", { hasText: "Guest mode" }).first().waitFor();
  for (const saved of [
    /secure_only_entities[^\]]*lock\.front_door/,
    /secure_only_entities[^\]]*alarm_control_panel\.home/,
    /protected_entities\W*cover\.garage_door/,
    /precise_targets"?: ?true/,
    /private_entities[^\]]*camera\.\*/,
    /mobile_app_phone/,
  ])
    assert.match(stage.saved(), saved);
  assert.doesNotMatch(stage.saved(), /lock\.shed/);
  assert.match(stage.saved(), stage.isIngress ? /"agent"/ : /^# Mine.\nagent/);
  await stage.page.locator(".segments").evaluate((it) => it.scrollIntoView());
  await stage.look("reach");

  await stage.page.getByLabel("Entity").fill("guest mode");
  await stage.page.getByRole("button", { name: /input_boolean\.guest_mode/ }).click();
  await stage.press("Check");
  await stage.page
    .locator(".answer", { hasText: /Refused[^]*Guests arrive → Front door/ })
    .waitFor();
  assert.equal(await stage.stateOf("input_boolean.guest_mode"), "off");
  await stage.look("what-if");
  await stage.page.getByLabel("Entity").fill("lock.frontdoor");
  await stage.expecting(/422/, () =>
    stage.press("Check").then(() => stage.see("There is no entity")),
  );

  await stage.open("Settings");
  await stage.press("Remove camera.*");
  await stage.press("Stop hiding");
  await stage.page.getByRole("button", { name: "Make private" }).waitFor();
  assert.doesNotMatch(stage.saved(), /camera\.\*/);
}

async function tokenFor(agent, stage) {
  await stage.page.getByLabel("Agent's name").fill(agent);
  await stage.page.getByRole("combobox", { name: "Access" }).selectOption("act");
  await stage.page.getByLabel("Most changes").fill("500/day");
  await stage.press("Create token");
  await stage.see("Set up Claude Desktop");
  await stage.press(`Limit ${agent}`);
  await stage.page.getByRole("dialog").getByLabel("Most changes").fill("600/hour");
  await stage.page.getByRole("dialog").getByRole("button", { name: "Save" }).click();
  await stage.page
    .getByRole("listitem")
    .filter({ hasText: agent })
    .getByText("up to 600/hour")
    .waitFor();
  const token = await stage.page.getByText(/^brain_\w+$/).innerText();
  await stage.press("I have saved it");
  return token;
}

export async function aRuleIsSavedAndEnforced(stage) {
  await stage.open("Settings");
  stage.token = await tokenFor("helper", stage);
  const heat = async (temperature) =>
    (
      await stage.ask(GATEWAY, stage.token, "services/climate/set_temperature", {
        entity_id: "climate.thermostat",
        temperature,
      })
    ).status;
  assert.equal(await heat(25), 200);
  await stage.page.getByLabel("New rule").fill("Keep the gnomes happy");
  await stage.see("Not understood");
  await stage.page.getByLabel("New rule").fill("Never turn the heating above 23.");
  await stage.press("Save rule");
  await stage.page.locator("li", { hasText: "Never set Thermostat above 23°C" }).waitFor();
  assert.deepEqual([await heat(25), await heat(21)], [422, 200]);
  await stage.button("Save rule").scrollIntoViewIfNeeded();
  await stage.look("settings-rules");
}

export async function theRestOfTheSettingsWork(stage) {
  await stage.open("Settings");
  await stage.press("Make a tripwire entity");
  await stage.see(/Armed: input_boolean\.brain_honeytoken/);
  await stage.press("Send a test");
  await eventually("a notification", async () =>
    JSON.stringify(await stage.house("lab/acted")).includes("Cards will come to this phone"),
  );
  await stage.press("Run the checks");
  await stage.see("was refused.");
  assert.equal(await stage.page.locator(".checks .badge:not(.allow)").count(), 0);
  await stage.page.locator(".checks li").last().scrollIntoViewIfNeeded();
  await stage.look("settings-diagnostics");

  await stage.page.getByLabel("Reached through").selectOption("openai");
  await stage.page.getByLabel("Address").fill("http://127.0.0.1:9/v1");
  await stage.page.getByLabel("API key").fill("made-up-key");
  await stage.press("Save judge");
  await stage.press("Save anyway");
  await stage.page.getByPlaceholder("Saved").waitFor();
  await stage.page.getByLabel("Model", { exact: true }).fill("small");
  await stage.press("Save judge");
  await stage.press("Save anyway");
  await eventually("the model", () => /small/.test(stage.saved()));
  assert.match(stage.saved(), /made-up-key/);
  await stage.page.locator("[name=model][value=small]").waitFor();
  await stage.script([]);
  await stage.page.getByLabel("Reached through").selectOption("claude");
  await stage.press("Save judge");
  await eventually("the key's end", () => !/made-up-key"/.test(stage.saved()));

  const armed = (await stage.page.getByText(/Armed: /).innerText()).split(" ")[1];
  await stage.ask(GATEWAY, stage.token, "services/input_boolean/turn_on", { entity_id: armed });
  await stage.press("Revoke helper");
  await stage.page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await stage.button("Revoke helper").waitFor({ state: "detached" });
  assert.equal((await stage.ask(GATEWAY, stage.token, "states")).status, 401);
  await stage.open("Findings");
  await stage.see("tried the tripwire");
  await stage.look("findings");
}

export async function protectionsAreShownAsTheyHold(stage) {
  await stage.open("Settings");
  const token = await tokenFor("porter", stage);
  const lockUp = () =>
    stage.ask(GATEWAY, token, "services/lock/lock", { entity_id: "lock.front_door" });
  assert.equal((await lockUp()).status, 200);
  // The new settings are stored a moment before they apply, and the answer comes after both.
  const saving = stage.page.waitForResponse(
    (answer) => answer.request().method() === "POST" && answer.url().endsWith("/settings"),
  );
  await stage.page.getByLabel("What agents may do with Front door").selectOption("protect");
  await saving;
  // The list ends at its bracket in JSON, and at the next key in YAML.
  const list = /protected_entities"?:[^]*?(?:\]|\n\w|$)/;
  await eventually("the choice", () => stage.saved().match(list)?.[0].includes("lock.front_door"));
  assert.equal((await lockUp()).status, 422);

  const picker = stage.page.getByLabel("Protect another");
  await picker.fill("front door");
  await stage.page.locator(".matches li:first-child", { hasText: "lock.front_door" }).waitFor();
  await picker.fill("locks.*");
  await stage.page.getByRole("button", { name: "Everything that matches" }).click();
  await stage.see("Matches nothing");
  await stage.press("Remove locks.*");
  await stage.press("Stop protecting");
  await stage.page.getByText("Matches nothing").waitFor({ state: "detached" });
  if (stage.isIngress) return;

  const file = `${stage.state}/settings.yaml`;
  renameSync(file, `${file}.away`);
  await stage.see("is empty or gone");
  await stage.expecting(/422/, async () => {
    await stage.press("Protect Shed");
    await stage.page.locator(".toast", { hasText: "is empty or gone" }).waitFor();
  });
  assert.ok(!existsSync(file));
  await stage.look("settings-gone");
  renameSync(`${file}.away`, file);
  await stage.page.locator(".banner", { hasText: "is empty" }).waitFor({ state: "detached" });
}

export async function theSwitchAndTheTerminal(stage) {
  await stage.open("Settings");
  await stage.look("settings");
  await theSwitch(stage).click();
  await stage.see("What stays guarded");
  await stage.look("switch-dialog");
  await stage.press("Cancel");
  assert.ok(!(await theSwitch(stage).isChecked()));
  await theSwitch(stage).click();
  await stage.press("Stop asking");
  await stage.see("brAIn acts without asking");
  assert.match(stage.saved(), /dangerously_skip_permissions"?: ?true/);
  await stage.say("Light the landing and let them in", [
    call("light.turn_on", "light.landing"),
    call("script.let_in"),
    { text: "Half done." },
  ]);
  await stage.see("Half done.");
  assert.deepEqual(
    [await stage.stateOf("light.landing"), await stage.stateOf("lock.front_door")],
    ["on", "locked"],
  );

  await stage.script([bash("touch from-terminal"), { text: "A pelican." }]);
  await stage.open("Terminal");
  await screenOf(stage).getByText("manual mode").waitFor();
  await screenOf(stage).locator("..").click();
  await stage.page.keyboard.type("Name a bird", { delay: 20 });
  await screenOf(stage).getByText("bird").waitFor();
  await stage.page.waitForTimeout(500);
  await stage.page.keyboard.press("Enter");
  await screenOf(stage).getByText("pelican").waitFor();
  assert.ok(existsSync(`${stage.config}/from-terminal`));
  rmSync(`${stage.config}/from-terminal`);
  assert.equal(statSync(`${stage.state}/terminal`).mode & 0o77, 0);

  await stage.open("Settings");
  await theSwitch(stage).click();
  await stage.see("An open terminal session is still acting without asking");
  await stage.look("switch-stale");
  await stage.open("Terminal");
  await screenOf(stage).getByText("pelican").waitFor();
  await stage.look("terminal");
  await screenOf(stage).locator("..").click();
  await stage.page.keyboard.type("/exit", { delay: 20 });
  await stage.page.waitForTimeout(500);
  await stage.page.keyboard.press("Enter");
  await stage.open("Settings");
  await stage.page.getByText("An open terminal session").waitFor({ state: "detached" });
}

export async function aSwitchThatCannotBeSavedAsks(stage) {
  const refuse = (refuses) =>
    stage.isIngress
      ? (stage.supervisor.refusesSaves = refuses)
      : chmodSync(`${stage.state}/settings.yaml`, refuses ? 0o400 : 0o600);
  const turnOn = async () => (await theSwitch(stage).click(), stage.press("Stop asking"));
  await stage.expecting(/422/, async () => {
    refuse(true);
    await turnOn();
    await stage.see("That could not be saved, so brAIn is still asking");
    assert.ok(!(await theSwitch(stage).isChecked()));
    refuse(false);
    await turnOn();
    await stage.see("brAIn acts without asking");
    refuse(true);
    await theSwitch(stage).click();
    await stage.see(
      stage.isIngress
        ? "but the Configuration tab could not be updated"
        : "but the settings file could not be updated",
    );
  });
  assert.doesNotMatch(await stage.page.locator("main").innerText(), /sk-ant/);
  assert.match(stage.saved(), /dangerously_skip_permissions"?: ?true/);
  await stage.look("switch-unsaved");
  await stage.restart();
  await stage.say("Leave a file", [bash("touch unasked"), { text: "I may not." }]);
  await stage.press("Don't allow");
  await stage.see("I may not.");
  refuse(false);
}

export async function theConfigurationTabIsTheSameSwitch(stage) {
  if (!stage.isIngress) return;
  const mode = (words) => stage.page.getByRole("link", { name: words, exact: true }).waitFor();
  await stage.open("Settings");
  await stage.see("The saved setting is on");
  stage.supervisor.options.dangerously_skip_permissions = false;
  await stage.page.getByText("The saved setting is on").waitFor({ state: "detached" });
  stage.supervisor.options.dangerously_skip_permissions = true;
  await mode("Acts without asking");
  stage.supervisor.isDown = true;
  await mode("Asks first");
  stage.supervisor.isDown = false;
  await mode("Acts without asking");
}

export async function signingOut(stage) {
  if (stage.isIngress) return;
  await stage.expecting(/403|ERR_/, async () => {
    stage.run("panel", "--sign-out");
    await stage.see("Run “brain panel”");
    await stage.page.goto("about:blank");
  });
}
