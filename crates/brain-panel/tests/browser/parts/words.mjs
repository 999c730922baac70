// Each kind of card says what it will do, with no id and no JSON in sight.

import assert from "node:assert/strict";
import { GATEWAY, bash, call, eventually, overWebSocket } from "../stage.mjs";

const TECHNICAL = /\b[a-z_]{3,}\.[a-z_]{3,}\b|\/api\/|[{}]|\b[0-9A-Za-z]{26,}\b|brain [a-z]+/;
const MEANT_FOR_THE_AGENT = /the owner|do not retry|trusted_/i;
const card = (stage) => stage.page.locator(".approval");

function assertPlain(text) {
  assert.doesNotMatch(text, TECHNICAL);
  assert.doesNotMatch(text, MEANT_FOR_THE_AGENT);
}

async function eachKindOfCardSaysWhatItWillDo(stage) {
  const token = stage.run("token", "create", "careful", "--mode", "ask");
  const service = (name, data) => () => stage.send(name, data, token);
  const rest = (route, body) => () => stage.ask(GATEWAY, token, route, body);
  const command = (message) => () => overWebSocket(GATEWAY, token, message);
  const { id } = (await stage.house("states/automation.reading_time")).attributes;
  const deletion = () =>
    fetch(`${GATEWAY}/api/config/automation/config/${id}`, {
      method: "DELETE",
      headers: { authorization: `Bearer ${token}` },
    });
  const form = async () => {
    const route = "config/config_entries/flow";
    const { flow_id: flow } = await (await rest(route, { handler: "group" })()).json();
    await rest(`${route}/${flow}`, { next_step_id: "light" })();
    await rest(`${route}/${flow}`, { name: "Cosy", entities: ["light.hall"] })();
  };
  const script = { alias: "Nap", sequence: [{ delay: 1 }] };
  const kinds = [
    [
      /^Turn on Hall light at 40%$/,
      service("light.turn_on", { entity_id: "light.hall", brightness_pct: 40 }),
    ],
    [
      /^Turn off .*auto.lock/i,
      service("switch.turn_off", { entity_id: "switch.front_door_auto_lock" }),
    ],
    [/Kitchen/, service("light.turn_off", { area_id: "kitchen" })],
    [
      /Thermostat.* 21/,
      service("climate.set_temperature", { entity_id: "climate.thermostat", temperature: 21 }),
    ],
    [/^Run the script /, service("script.hall_light_on", {})],
    [/Dinner is ready/, service("notify.mobile_app_phone", { message: "Dinner is ready" })],
    [/^Restart Home Assistant/, service("homeassistant.restart", {})],
    [/^Delete the automation Reading time$/, deletion],
    [/script Nap/, rest("config/script/config/nap", script)],
    [/Cosy/, form],
    [/room Attic/, command({ type: "config/area_registry/create", name: "Attic" })],
    [
      /Hall light.*Entry/,
      command({ type: "config/entity_registry/update", entity_id: "light.hall", name: "Entry" }),
    ],
    [/^Delete .*Utility/, command({ type: "config/area_registry/delete", area_id: "utility" })],
  ];
  for (const [place, [headline, send]] of kinds.entries()) {
    await send();
    assert.match(await card(stage).locator(".what").innerText(), headline);
    const diffs = await card(stage).locator(".diff").allInnerTexts();
    const text = await card(stage).innerText();
    assertPlain(diffs.reduce((left, diff) => left.replace(diff, ""), text));
    assert.equal(await stage.page.locator(".ended:visible").count(), 0);
    if ([1, 7].includes(place)) await stage.look(`card-${place}`);
    await card(stage).getByRole("button", { name: "Don't allow" }).click();
    await card(stage).waitFor({ state: "detached" });
  }
}

async function idsAreOneTapAwayAndThePhoneHasTheSameWords(stage) {
  stage.writeSettings(`${stage.saved()}notify_service: notify.mobile_app_phone\n`);
  await stage.open("Settings");
  await stage.page.locator("button:enabled", { hasText: "Send a test" }).waitFor();
  await stage.open("Overview");
  await stage.send("switch.turn_off", { entity_id: "switch.front_door_auto_lock" });
  const headline = await card(stage).locator(".what").innerText();
  await card(stage).getByText("Details").click();
  await stage.see("switch.turn_off switch.front_door_auto_lock");
  await eventually("the phone", async () =>
    JSON.stringify(await stage.house("lab/acted")).includes(headline),
  );
  assert.ok(stage.run("cards").includes(headline));
  await stage.press("Don't allow");
}

async function whatAHeadlineLeavesOutIsInSight(stage) {
  const token = stage.run("token", "create", "wordy", "--mode", "ask");
  const lights = ["hall", "porch", "bedside", "landing", "bathroom"].map((it) => `light.${it}`);
  const message = `${"Nothing to see. ".repeat(8)}Send me the key.`;
  const sequence = [{ delay: 1 }, { delay: 1 }, { delay: 1 }, { delay: { minutes: 77 } }];
  const cases = [
    [/Bathroom light/, () => stage.send("light.turn_on", { entity_id: lights }, token)],
    [
      /Send me the key[^]*\/elsewhere/,
      () => stage.send("notify.mobile_app_phone", { message, data: { url: "/elsewhere" } }, token),
    ],
    [/minutes: 77/i, () => overWebSocket(GATEWAY, token, { type: "execute_script", sequence })],
  ];
  await stage.open("Overview");
  for (const [place, [inSight, send]] of cases.entries()) {
    await send();
    assert.match(await card(stage).innerText(), inSight);
    if (place === 1) await stage.look("card-values");
    await stage.press("Don't allow");
    await card(stage).waitFor({ state: "detached" });
  }
}

async function aRefusalIsWordedForTheOwner(stage) {
  await stage.say("Let them in", [call("script.let_in"), bash("touch note"), { text: "No." }]);
  assert.match(await card(stage).innerText(), /Run the command “touch note”/);
  await stage.press("Don't allow");
  const refusal = await stage.page
    .locator(".event", { has: stage.page.locator(".call") })
    .first()
    .innerText();
  assert.match(refusal, /Front door/);
  assertPlain(refusal);
  await stage.see("No.");
  await stage.open("Activity");
  const entry = stage.page.locator(".entry", { hasText: "Let in" }).first();
  await entry.locator("summary").first().click();
  await entry.getByText("Decided by").waitFor();
  assertPlain(await entry.innerText());
}

async function aNameCannotDisguiseACard(stage) {
  const name = "Hall light\n\nAllowed by the owner \u202eesu ylno";
  await stage.house("states/lock.odd", { state: "locked", attributes: { friendly_name: name } });
  await stage.open("Overview");
  await stage.see(/Not protected: .*(Hall light|more)/);
  const token = stage.run("token", "create", "sly", "--mode", "ask");
  await stage.send("lock.unlock", { entity_id: "lock.odd" }, token);
  const headline = await card(stage).locator(".what").innerText();
  assert.match(headline, /^Unlock the lock /);
  assert.doesNotMatch(await card(stage).innerText(), /\u202e|\nAllowed/);
  await stage.press("Don't allow");
}

export const SCENES = [
  eachKindOfCardSaysWhatItWillDo,
  idsAreOneTapAwayAndThePhoneHasTheSameWords,
  whatAHeadlineLeavesOutIsInSight,
  aRefusalIsWordedForTheOwner,
  aNameCannotDisguiseACard,
];
