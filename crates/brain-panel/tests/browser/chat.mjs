import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { GATEWAY, bash, call, eventually } from "./stage.mjs";

const HOSTILE = "<img src=x onerror=alert(1)>";
const card = (stage) => stage.page.getByRole("region", { name: /eeds your OK/ });

export async function aCardIsAllowedRefusedAndExpires(stage) {
  await stage.open("Chat");
  await stage.look("chat-empty");
  const states = {
    text: "Let me look.",
    tool: "mcp__brain__get_states",
    input: { entity_ids: ["light.hall"] },
  };
  const answer =
    "The hall light is **on**. I could not let your guest in:\n\n- `script.let_in` unlocks the front door\n- the kitchen stays as it was";
  const steps = [
    states,
    call("light.turn_on", "light.hall"),
    call("script.let_in"),
    call("light.turn_on", "light.upstairs_lights"),
    { text: answer },
  ];
  await stage.say("Turn on the hall light, let my guest in, and light the upstairs", steps);
  assert.match(await card(stage).innerText(), /Turn on Hall light/);
  assert.match(await card(stage).getByRole("timer").innerText(), /^(9|10):\d\d left$/);
  assert.equal(await stage.stateOf("light.hall"), "off");
  await stage.page.locator(".tool").first().waitFor();
  await stage.press("Allow once");
  await card(stage).getByText("Landing light").waitFor();
  assert.equal(await stage.stateOf("light.hall"), "on");
  await stage.look("chat-card");
  await stage.press("Don't allow");
  await stage.page.locator(".prose strong", { hasText: "on" }).waitFor();
  assert.equal(await stage.page.locator(".badge.ask", { hasText: "Not permitted" }).count(), 2);
  assert.equal(await stage.stateOf("light.landing"), "off");
  await stage.button("Send").waitFor();
  await stage.look("chat-answered");

  await stage.restart("--card-time", "2");
  await stage.say(
    "And the porch",
    [call("light.turn_on", "light.porch"), { text: "Nobody answered." }],
    { isNew: false },
  );
  await stage.see("Nobody answered.");
  assert.equal(
    await stage.page.locator(".ended", { hasText: "Nobody answered in time" }).count(),
    1,
  );
  assert.equal(await stage.stateOf("light.porch"), "off");
  await stage.restart();
}

export async function alwaysAllowEndsWithARestart(stage) {
  const steps = (text) => [call("light.toggle", "light.porch"), { text }];
  await stage.say("Toggle the porch light", steps("First."));
  assert.match(await card(stage).innerText(), /Always allow lets Claude .*Porch light/);
  await card(stage)
    .getByRole("combobox")
    .selectOption({ label: "in the terminal and every chat, until brAIn restarts" });
  await stage.press("Always allow");
  await stage.see("First.");
  await stage.say("Toggle it back", steps("Second."));
  await stage.see("Second.");
  assert.equal(await stage.stateOf("light.porch"), "off");
  await stage.restart();
  await stage.say("Once more", steps("Third."));
  await card(stage).waitFor();
  await stage.press("Stop");
  await stage.see("Stopped.");
  await stage.see("Withdrawn");
  assert.equal(await stage.stateOf("light.porch"), "off");
}

export async function aCardElsewhereRaisesAToast(stage) {
  await stage.say("Make a note", [{ ...bash("touch note.txt"), delay: 2 }, { text: "Noted." }]);
  await stage.page.getByRole("link", { name: "New chat" }).click();
  await stage.page.getByRole("link", { name: /Make a note.*Needs your OK/ }).waitFor();
  await stage.see("“Make a note” needs your OK");
  await stage.look("chat-toast");
  await stage.press("Show");
  await card(stage).getByRole("link", { name: "Stop asking…" }).click();
  await stage.page.locator(".chosen", { hasText: "Let brAIn act without asking" }).waitFor();
  await stage.press("Show");
  await stage.press("Don't allow");
  await stage.see("Noted.");
  assert.ok(!existsSync(`${stage.config}/note.txt`));

  const send = () =>
    stage.ask(GATEWAY, stage.token, "services/switch/turn_off", {
      entity_id: "switch.front_door_auto_lock",
    });
  assert.equal((await send()).status, 423);
  await stage.press("Show");
  assert.match(await card(stage).innerText(), /helper needs your OK[^]*Protected[^]*Front door/);
  assert.equal(await stage.button("Always allow").count(), 0);
  // The lab has no Supervisor of its own, and so not the newer page for add-ons.
  const tap = stage.isIngress ? '"clickAction":"/hassio/ingress/local_brain"' : '"sticky":true';
  await eventually(tap, async () => JSON.stringify(await stage.house("lab/acted")).includes(tap));
  await stage.look("other-agents");
  await stage.press("Allow once");
  await stage.page.locator(".ended").first().waitFor();
  assert.equal((await send()).status, 200);
}

export async function aSecondPressAllowsNoSecondCard(stage) {
  const token = stage.run("token", "create", "careful", "--mode", "ask");
  await stage.ask(GATEWAY, token, "services/light/turn_on", {
    entity_id: "light.bedside",
    brightness: 3,
  });
  await stage.ask(GATEWAY, token, "services/lock/unlock", { entity_id: "lock.shed" });
  await card(stage).nth(1).waitFor();
  await stage.button("Allow once").first().click();
  await card(stage).nth(1).waitFor({ state: "detached" });
  await stage.button("Allow once").dispatchEvent("click", { detail: 2 });
  await stage.press("Don't allow");
  await card(stage).waitFor({ state: "detached" });
  assert.deepEqual(
    JSON.parse(stage.run("cards", "--all", "--json"))
      .slice(-2)
      .map((it) => it.status),
    ["allowed", "denied"],
  );
}

export async function aGrantIsGivenAndAgentsArePaused(stage) {
  const token = stage.run("token", "create", "granted", "--mode", "ask");
  const turnOff = async (id) =>
    (await stage.ask(GATEWAY, token, "services/light/turn_off", { entity_id: id })).status;
  assert.equal(await turnOff("light.bedside"), 423);
  await card(stage).getByText("lets granted turn off any light").waitFor();
  await stage.look("timed-grant");
  await stage.press("Allow for a while");
  await card(stage).waitFor({ state: "detached" });
  assert.equal(await turnOff("light.loft"), 200);

  await stage.open("Settings");
  await stage.press("Pause all agents");
  await stage.page.locator(".banner", { hasText: "All agents are paused" }).waitFor();
  assert.equal(await turnOff("light.loft"), 422);
  await stage.look("paused");
  await stage.press("Resume agents");
  await stage.button("Pause all agents").waitFor();
  await stage.press(`Revoke grant ${JSON.parse(stage.run("grants", "--json"))[0].id}`);
  await stage.page.getByText("May turn off any light").waitFor({ state: "detached" });
  stage.run("token", "revoke", "granted");
}

export async function aSecretIsTypedOnItsCard(stage) {
  const ask = (name) => bash(`brain secret ask ${name} --why '${HOSTILE}'`);
  await stage.say("Set up the forecast", [ask("unwanted"), ask("rain_key"), { text: "Stored." }]);
  await card(stage).getByText(HOSTILE).first().waitFor();
  await stage.press("Don't allow");
  const value = card(stage).getByLabel("Value for rain_key");
  assert.equal(await value.getAttribute("type"), "password");
  await value.fill("quartz-7781");
  await stage.look("chat-secret");
  await stage.press("Save");
  await stage.see("Stored.");
  await stage.button("Send").waitFor();
  assert.match(
    readFileSync(`${stage.config}/secrets.yaml`, "utf8"),
    /\nrain_key: "quartz-7781"\n$/,
  );
  assert.doesNotMatch(await stage.page.content(), /quartz/);
}

export async function anEditIsUndone(stage) {
  const file = `${stage.config}/automations.yaml`;
  const before = readFileSync(file, "utf8");
  const edit = {
    tool: "Edit",
    input: { file_path: file, old_string: "alias: Reading time", new_string: "alias: Story time" },
  };
  await stage.say("Call the reading automation Story time", [
    { tool: "Read", input: { file_path: file } },
    edit,
    { text: "Renamed." },
  ]);
  await card(stage).locator(".added", { hasText: "Story time" }).waitFor();
  await stage.look("chat-diff");
  await stage.press("Allow once");
  await stage.see("Renamed.");
  await stage.button("Send").waitFor();
  const later = `${readFileSync(file, "utf8").replace("Story time", "Tale time")}# By hand.\n`;
  writeFileSync(file, later);
  await stage.open("Activity");
  await stage.page.getByRole("link", { name: "Edits" }).click();
  await stage.button("Review its work").waitFor();
  await stage.page.locator(".page .added", { hasText: "Story time" }).waitFor();
  await stage.look("edits");
  await stage.press("Undo");
  await stage.see("Overwrite a later change?");
  assert.equal(readFileSync(file, "utf8"), later);
  await stage.look("edits-conflict");
  await stage.press("Undo anyway");
  await stage.see("undo of Edit automations.yaml");
  await stage.see("Undone, and Home Assistant has loaded it.");
  assert.equal(readFileSync(file, "utf8"), `${before}# By hand.\n`);
  writeFileSync(file, before);
}

export async function aConversationIsUndoneAndItsDevicesPutBack(stage) {
  const file = `${stage.config}/scenes.yaml`;
  const before = readFileSync(file, "utf8");
  await stage.say("Note the scenes, and light the landing", [
    bash("echo '# Noted.' >> scenes.yaml"),
    call("light.turn_on", "light.landing"),
    { text: "Noted and lit." },
  ]);
  await card(stage).getByText("scenes.yaml").first().waitFor();
  await stage.press("Allow once");
  await card(stage).getByText("Landing light").first().waitFor();
  await stage.press("Allow once");
  await stage.see("Noted and lit.");
  await stage.open("Activity");
  await stage.page.getByRole("link", { name: "Edits" }).click();
  await stage.button("Review its work").waitFor();
  const newest = stage.page.locator(".page article.card", { hasText: "# Noted." }).last();
  const who = (await newest.locator(".grow .muted").textContent()).split(" · ")[0];
  await stage.page.getByLabel("Agent or conversation").fill(who);
  await stage.press("Review its work");
  await stage.see(`by ${who}?`);
  assert.notEqual(readFileSync(file, "utf8"), before);
  await stage.look("edits-work");
  await stage.press("Undo them");
  await newest.getByText("Undone", { exact: true }).waitFor();
  assert.equal(readFileSync(file, "utf8"), before);
  await stage.press("Put them back");
  await stage.see("Back: it is off again.");
  await stage.look("edits-put-back");
}

export async function namesAndRepliesStayText(stage) {
  await stage.house("states/lock.hostile", {
    state: "locked",
    attributes: { friendly_name: HOSTILE },
  });
  const text = `${HOSTILE} [a](javascript:alert(1)) ![b](http://127.0.0.1:9/b.png)\n\n<script>alert(1)</script>\n\n| A | B |\n|-|-|\n| 1 | 2 |`;
  await stage.say(HOSTILE, [bash(`echo '${HOSTILE}' > hostile.txt`), { text }]);
  await card(stage).getByText(HOSTILE).first().waitFor();
  await stage.press("Don't allow");
  await stage.page
    .locator(".prose", { hasText: "<script>alert(1)</script>" })
    .getByRole("table")
    .waitFor();
  const planted = () => stage.page.locator("main :is(img, script, a[href^=javascript])").count();
  assert.equal(await planted(), 0);
  await stage.open("Settings");
  await stage.page.getByRole("button", { name: /^Protect .*onerror/ }).click();
  await stage.page.getByRole("button", { name: /^Remove .*onerror/ }).waitFor();
  await stage.open("Reach");
  await stage.page.getByLabel("Search").fill("onerror");
  await stage.page.locator(".node.root", { hasText: "onerror=alert(1)" }).waitFor();
  assert.equal(await planted(), 0);
}
