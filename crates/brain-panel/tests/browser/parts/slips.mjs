// Slips of the finger, on a phone. Those in the chat and in Findings are with their own parts.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { AGENT, GATEWAY, end } from "../stage.mjs";

async function aDoubleTapDoesNotUndoItself(stage) {
  await stage.asPhone();
  await stage.doubleTap(stage.button("Pause all agents"));
  await stage.see("All agents are paused");
  assert.equal(await stage.send("light.turn_on", { entity_id: "light.hall" }), 422);
  await stage.press("Resume agents");
}

async function aDoubleTapAnswersOneCard(stage) {
  const token = stage.run("token", "create", "careful", "--mode", "ask");
  for (const light of ["light.hall", "light.porch"])
    await stage.send("light.turn_on", { entity_id: light }, token);
  await stage.page.locator(".approval").nth(1).waitFor();
  await stage.doubleTap(stage.button("Don't allow").first());
  await stage.page.locator(".ended").waitFor();
  assert.equal(JSON.parse(stage.run("cards", "--json")).length, 1);
}

async function aToastCoversNothing(stage) {
  for (const view of ["Chat", "Settings"]) {
    await stage.open(view);
    const toast = await stage.page.locator(".toast").boundingBox();
    const main = await stage.page.locator("main").boundingBox();
    const tabs = await stage.page.locator("#tabs").boundingBox();
    assert.ok(main.y + main.height <= toast.y && toast.y + toast.height <= tabs.y + 1, view);
  }
  await stage.look("toast");
  await stage.asPhone();
  await stage.press("Show");
  await stage.press("Don't allow");
}

async function aDoubleTapDoesNotRedoAnUndo(stage) {
  const scripts = () => readFileSync(`${stage.config}/scripts.yaml`, "utf8");
  const save = { alias: "Nap", sequence: [{ delay: 1 }] };
  const { status } = await stage.ask(GATEWAY, stage.token, "config/script/config/nap", save);
  if (status === 423) await stage.press("Allow once");
  await stage.open("Activity");
  await stage.page.getByRole("link", { name: "Edits" }).click();
  await stage.button("Undo").waitFor();
  assert.match(scripts(), /Nap/);
  await stage.doubleTap(stage.button("Undo"));
  await stage.button("Redo").waitFor();
  assert.equal(await stage.page.locator("article.card").count(), 2);
  assert.doesNotMatch(scripts(), /Nap/);
  await stage.look("edits-undone");
}

async function theChatTabReturnsToTheOpenConversation(stage) {
  await stage.say("Good evening", [{ text: "And to you." }]);
  await stage.see("And to you.");
  await stage.open("Reach");
  await stage.see("How can a door be opened?");
  await stage.open("Chat");
  await stage.see("And to you.");
}

async function theFirstPageWaitsForHomeAssistant(stage) {
  const { hostname, port } = new URL(stage.lab.url);
  const relay = createServer((socket) => {
    const house = connect(port, hostname).on("error", () => socket.destroy());
    socket.on("error", () => house.destroy());
    socket.pipe(house).pipe(socket);
  }).unref();
  await stage.page.goto("about:blank");
  await end(stage.daemon);
  rmSync(stage.state, { recursive: true });
  stage.makeState();
  stage.writeSettings(`agent: ${JSON.stringify(AGENT)}\n`);
  stage.houseAddress = "http://127.0.0.1:8999";
  await stage.launch();
  await stage.page.goto(stage.run("panel"));
  await stage.see("Home Assistant is not available");
  await stage.look("house-down");
  await once(relay.listen(8999, "127.0.0.1"), "listening");
  await stage.see("What should no agent open?");
  await stage.look("welcome");
}

async function backFromTheFirstPageFindsTheLocks(stage) {
  await stage.open("Overview");
  await stage.page.getByRole("link", { name: "Choose what to protect" }).click();
  await stage.press("Protect and continue");
  await stage.page.locator(".node.root").waitFor();
  for (let step = 0; step < 2; step += 1) {
    await stage.page.goBack();
    await stage.see("Guarded against agents:");
    assert.equal(await stage.page.getByText("was found").count(), 0);
  }
}

export const SCENES = [
  aDoubleTapDoesNotUndoItself,
  aDoubleTapAnswersOneCard,
  aToastCoversNothing,
  aDoubleTapDoesNotRedoAnUndo,
  theChatTabReturnsToTheOpenConversation,
  theFirstPageWaitsForHomeAssistant,
  backFromTheFirstPageFindsTheLocks,
];
