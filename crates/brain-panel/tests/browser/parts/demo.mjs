// The demo, which has its own house.

import assert from "node:assert/strict";

async function itsLinkOpensTwice(stage) {
  await stage.page.goto("about:blank");
  const link = await stage.demo();
  const first = await stage.newPage();
  for (const page of [first, stage.page]) {
    await page.goto(link);
    await page.getByText("Demo: a made-up house").waitFor();
  }
  await first.close();
  await stage.page.locator(".approval").first().waitFor();
  await stage.look("demo");
}

async function itsCardIsAnsweredAndSwitchesNothing(stage) {
  await stage.press("Allow once");
  await stage.open("Activity");
  await stage.page.locator("summary", { hasText: /No effect.*Auto lock/i }).waitFor();
  await stage.open("Reach");
  await stage.page.locator(".node.root").waitFor();
  await stage.look("demo-reach");
  await stage.open("Terminal");
  await stage.see("No terminal in the demo");
}

async function itsSamplesAreMarked(stage) {
  const sample = (selector) => stage.page.locator(selector, { hasText: /sample/i }).first();
  await stage.open("Chat");
  await sample(".conversations a").click();
  await stage.page.locator(".prose").first().waitFor();
  await stage.look("demo-chat");
  await stage.open("Reports");
  await sample("article").waitFor();
  await stage.look("demo-reports");
  await stage.open("Activity");
  await stage.page.getByRole("link", { name: "Edits" }).click();
  await sample("article").locator(".added").first().waitFor();
  await stage.look("demo-edits");
  await stage.open("Settings");
  assert.doesNotMatch(await sample(".rules > li").innerText(), /Not understood/);
}

export const SCENES = [itsLinkOpensTwice, itsCardIsAnsweredAndSwitchesNothing, itsSamplesAreMarked];
