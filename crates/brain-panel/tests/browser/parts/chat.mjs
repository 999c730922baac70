// The chat tells the truth, its conversations can be found again, and it suits a phone.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { GOOD_CODE, standInForAnthropic } from "../anthropic.mjs";
import { AGENT, bash, brain, call, end, eventually, work } from "../stage.mjs";

const SWITCH = "dangerously_skip_permissions: true\n";
const OLD_CONVERSATIONS = `import json, sqlite3, sys, time
with sqlite3.connect(sys.argv[1]) as database:
    for number in range(1, 131):
        at = int(time.time() - 86400 - number * 60) * 1000
        id = database.execute(
            "INSERT INTO conversations (channel, title, began, last_used, said) VALUES ('chat', ?, ?, ?, '[]')",
            (f"Old question {number}", at, at)).lastrowid
        events = [
            {"event": "said", "text": f"Old question {number}"},
            {"event": "tool", "what": "light.turn_on", "targets": ["light.hall"], "refused": None},
            {"event": "text", "text": "The KÜCHE is 100% dark." if number == 125 else "Fine."},
            {"event": "ended", "answer": "", "error": None}]
        for place, event in enumerate(events):
            database.execute("INSERT INTO transcripts VALUES (?, ?, ?)", (id, place, json.dumps(event)))`;

const failing = (status) => Array.from({ length: 30 }, () => ({ status }));
const card = (stage) => stage.page.getByRole("region", { name: /eeds your OK/ });
const rows = (stage) => stage.page.locator(".call > summary");
const said = (stage) => stage.page.locator(".said");
const listed = (stage) => stage.page.locator(".conversations li");
const search = (stage, words) => stage.page.getByLabel("Search conversations").fill(words);
const requests = () => readFileSync(`${work}/requests.jsonl`, "utf8").trim().split("\n");

async function newChat(stage) {
  await stage.page.goto(`${stage.home}#/chat`);
  await stage.page.getByRole("heading", { name: "New chat" }).waitFor();
}

async function say(stage, words, steps) {
  await newChat(stage);
  await stage.say(words, steps, { isNew: false });
}

async function withSettings(stage, change, act) {
  const before = stage.saved();
  stage.writeSettings(change(before));
  await act();
  stage.writeSettings(before);
}

const switchedOn = (stage, act) => withSettings(stage, (text) => text + SWITCH, act);

async function seeSoon(stage, words, seconds) {
  await stage.page
    .getByText(words)
    .last()
    .waitFor({ timeout: seconds * 1000 });
}

async function aRowShowsWhatCameOfItsCall(stage) {
  await stage.house("config/script/config/jam", {
    alias: "Jam",
    sequence: [{ action: "light.turn_on", target: { entity_id: "light.hall" }, data: { oops: 1 } }],
  });
  await stage.house("config/script/config/dawdle", { alias: "Dawdle", sequence: [{ delay: 50 }] });
  await eventually("the scripts", () => stage.stateOf("script.dawdle"));
  const file = `${stage.config}/scripts.yaml`;
  const edit = (from, to) => ({
    tool: "Edit",
    input: { file_path: file, old_string: from, new_string: to },
  });
  await switchedOn(stage, async () => {
    await say(stage, "Try everything", [
      call("light.turn_on", "light.hall"),
      call("script.jam"),
      call("light.turn_on", "light.nowhere"),
      bash("touch ~/made; exit 3"),
      bash("cat missing.txt"),
      { tool: "Read", input: { file_path: file } },
      edit("alias: No such script", "alias: Other"),
      edit("sequence:", "steps:"),
      edit("alias: Let in", "alias: [Let in"),
      call("lock.unlock", "lock.front_door"),
      call("script.dawdle"),
    ]);
    await eventually(
      "the slow script",
      async () => (await stage.stateOf("script.dawdle")) === "on",
    );
    await rows(stage).last().getByText("Running…").waitFor();
    await stage.press("Stop");
    await stage.see("Stopped.");
  });
  await stage.look("chat-outcomes");
  const marks = await rows(stage).locator(".badge, .hidden").allTextContents();
  assert.deepEqual(marks, [
    "Done: ",
    "Failed",
    "No effect",
    "Failed",
    "Failed",
    "Done: ",
    "Not permitted",
    "Failed",
    "Not saved yet",
    "Not permitted",
    "No answer",
  ]);
  const shown = await stage.page.getByRole("log").innerText();
  assert.match(shown, /Turn on Hall light[^]*Unlock Front door/);
  assert.doesNotMatch(shown, /light\.turn_on|lock\.front_door|your draft|brain undo/);
  await rows(stage).nth(3).click();
  await stage.see("It exited with status 3.");
  await stage.house("services/script/turn_off", { entity_id: "script.dawdle" });
}

async function aCardShowsWhatCameOfItsCall(stage) {
  const steps = [call("script.jam"), call("light.turn_off", "light.hall"), bash("touch no")];
  await say(stage, "Jam it", [...steps, { text: "That is all." }]);
  for (const [place, answer] of ["Allow once", "Allow once", "Don't allow"].entries()) {
    await card(stage).getByRole("button", { name: answer }).click();
    await stage.page.locator(".ended").nth(place).waitFor();
  }
  await stage.see("That is all.");
  await stage.look("chat-card-outcomes");
  const badges = await stage.page.locator(".ended > summary .badge").allInnerTexts();
  assert.deepEqual(badges, ["Failed", "Done", "Not permitted"]);
  assert.equal(await rows(stage).count(), 0);
}

async function theCommandLineTellsTheTruthToo(stage) {
  await switchedOn(stage, async () => {
    await stage.script([{ status: 500 }, call("script.jam"), bash("exit 3"), { text: "Oh." }]);
    const asked = ["ask", "Jam it", "--state", stage.state];
    const { stderr } = spawnSync(brain, asked, { env: {}, encoding: "utf8" });
    assert.match(stderr, /error 500[^]*Failed: [^]*jam[^]*Failed: [^]*status 3/i);
  });
}

async function aFailingServiceIsNamedAndRetried(stage) {
  for (const [status, words] of [
    [429, "a usage limit is reached"],
    [500, "answers with error 500"],
    [529, "is overloaded"],
    [401, "does not accept the sign-in"],
  ]) {
    await say(stage, `Fail with ${status}`, failing(status));
    await seeSoon(stage, words, 10);
    assert.equal(await stage.page.getByText("Claude is working").count(), 0);
    // The first two are retried while Claude Code still tries, and the others once it has ended.
    if ([529, 401].includes(status)) await stage.button("Send").waitFor();
    if (status !== 429) await stage.look(`chat-${status}`);
    await stage.script([{ text: "Back again.", delay: 2 }, { text: "Back again." }]);
    await stage.doubleTap(stage.button("Retry"));
    await said(stage).nth(1).waitFor();
    await stage.see("Back again.");
    await stage.button("Send").waitFor();
    assert.deepEqual(
      await said(stage).allTextContents(),
      Array(2).fill(`You: Fail with ${status}`),
    );
  }
}

async function aLostServiceEndsTheAnswerAndRetryRepeatsNothing(stage) {
  await say(stage, "Look, then lose it", [bash("ls"), { delay: 600 }]);
  await rows(stage).getByText("Done").waitFor();
  await end(stage.model);
  await seeSoon(stage, "can't be reached. brAIn is trying again", 10);
  await seeSoon(stage, "Check the internet connection", 45);
  await stage.script([{ text: "Found again." }]);
  await stage.press("Retry");
  await stage.see("Found again.");
  assert.match(await said(stage).last().innerText(), /Go on from where you stopped/);
  assert.match(requests().at(-1), /Look, then lose it/);
}

async function silenceIsReportedAndCutsNothingOff(stage) {
  await switchedOn(stage, async () => {
    await say(stage, "Take your time", [bash("sleep 13"), { text: "At last.", delay: 18 }]);
    await rows(stage).getByText("Running…").waitFor();
    await stage.page.waitForTimeout(11_000);
    assert.equal(await stage.button("Retry").count(), 0);
    await seeSoon(stage, "slow to answer, or has hung", 25);
    await stage.button("Retry").waitFor();
    await stage.see("At last.");
    await stage.button("Send").waitFor();
    assert.equal(await stage.page.locator(".transcript .notice").count(), 0);
  });
}

async function anAnswerWithTheOldSwitchIsReported(stage) {
  await switchedOn(stage, async () => {
    await say(stage, "Work for long", [bash("sleep 100"), bash("touch unasked")]);
    await rows(stage).getByText("Running…").waitFor();
  });
  await stage.see("This answer is still acting without asking");
  await eventually("a finding", () => /chat #\d+ is still acting/.test(stage.run("findings")));
  assert.ok(await stage.button("Delete conversation").isDisabled());
  await stage.look("chat-stale");
  await stage.press("Stop it");
  await stage.see("Stopped.");
  await stage.page.locator(".stale .notice").waitFor({ state: "detached" });
  assert.ok(!existsSync(`${stage.config}/unasked`));
}

async function claudeIsSignedInFromAPhone(stage) {
  const { ANTHROPIC_BASE_URL } = AGENT.env;
  const env = { ANTHROPIC_BASE_URL, ...(await standInForAnthropic(`${stage.state}/agent`)) };
  const keyless = (text) => text.replace(JSON.stringify(AGENT.env), JSON.stringify(env));
  const anchor = stage.page.getByRole("link", { name: "Open the sign-in page" });
  const finishWith = async (code) => {
    await stage.page.getByRole("textbox", { name: "Code" }).fill(code);
    await stage.press("Finish signing in");
  };
  await withSettings(stage, keyless, async () => {
    await stage.asPhone();
    await say(stage, "Hello", [{ text: "Hello at last." }]);
    await seeSoon(stage, "Claude Code is not signed in", 15);
    await stage.press("Sign in to Claude");
    const link = await anchor.getAttribute("href");
    assert.match(link, /^https:\/\/[\w.]*claude\.(ai|com)\/\S*authorize\?\S{40,}$/);
    await stage.page.reload();
    assert.equal(await anchor.getAttribute("href"), link);
    await stage.look("chat-sign-in");
    await stage.expecting(/422/, async () => {
      await finishWith("half");
      await stage.see("That is not the whole code");
      await finishWith("wrong#code");
      await stage.see("The sign-in failed");
    });
    await stage.press("Sign in to Claude");
    assert.notEqual(await anchor.getAttribute("href"), link);
    await finishWith(` ${GOOD_CODE}#state `);
    await stage.see("Claude is signed in to an account");
    await stage.look("chat-signed-in");
    await stage.press("Retry");
    await stage.see("Hello at last.");
    await stage.button("Send").waitFor();
  });
  await stage.page.setViewportSize({ width: 1280, height: 800 });
  await stage.open("Settings");
  await eventually("the key's return", async () => {
    await stage.page.reload();
    await stage.page.getByRole("button", { name: /^Sign in/ }).waitFor();
    return stage.page.getByText("Claude uses the API key").isVisible();
  });
}

async function conversationsAreFoundRenamedAndDeleted(stage) {
  execFileSync("python3", ["-c", OLD_CONVERSATIONS, `${stage.state}/brain.db`]);
  await say(stage, "Name a bird", [{ text: "A cormorant." }]);
  await stage.see("A cormorant.");
  await stage.button("Send").waitFor();
  assert.equal(await listed(stage).count(), 100);
  await stage.press("Show older");
  await stage.page.getByRole("link", { name: "Old question 130" }).click();
  await stage.page.getByRole("heading", { name: "Old question 130" }).waitFor();
  assert.equal(await rows(stage).innerText(), "light.turn_on light.hall");
  assert.equal(await stage.button("Show older").count(), 0);

  await search(stage, "küche 100%");
  await eventually("one result", async () => (await listed(stage).count()) === 1);
  assert.match(await listed(stage).innerText(), /Old question 125\n.*The KÜCHE is/);
  await stage.look("chat-search");
  await search(stage, "ostrich");
  await stage.see("No conversation has those words");
  await search(stage, "cormorant");
  await stage.page.getByRole("link", { name: "Name a bird" }).click();
  await stage.page.getByRole("heading", { name: "Name a bird" }).waitFor();
  await stage.press("Rename conversation");
  await stage.page.keyboard.type("<b>Sea birds</b>");
  await stage.look("chat-rename");
  await stage.page.keyboard.press("Enter");
  await stage.page.getByRole("link", { name: "<b>Sea birds</b>" }).waitFor();
  await search(stage, "");

  const projects = `${stage.state}/agent/.claude/projects`;
  const kept = () =>
    readdirSync(projects, { recursive: true })
      .filter((name) => name.endsWith(".jsonl"))
      .map((name) => readFileSync(`${projects}/${name}`, "utf8"));
  const [before, address] = [kept(), stage.page.url()];
  assert.match(before.join(), /cormorant/);
  await stage.press("Delete conversation");
  await stage.look("chat-delete");
  await stage.doubleTap(stage.button("Delete"));
  await stage.see("The conversation is deleted.");
  assert.doesNotMatch(kept().join(), /cormorant/);
  assert.equal(kept().length, before.length - 1);
  await stage.page.goto(address);
  await stage.see("This conversation is gone");
}

async function sendingScrollsAndADoubleTapCancelsNothing(stage) {
  await stage.asPhone();
  await say(stage, "Tell me a lot", [{ text: `${"A line.\n\n".repeat(80)}The end.` }]);
  await stage.see("The end.");
  await stage.button("Send").waitFor();
  await stage.page.getByRole("group", { name: "Messages" }).evaluate((it) => it.scrollTo(0, 0));
  for (const pause of [250, 700]) {
    await stage.script([{ text: `Not cancelled after ${pause}.`, delay: 2 }]);
    await stage.page.getByRole("textbox", { name: "Message" }).fill(`Tap ${pause}`);
    await stage.doubleTap(stage.button("Send"), pause);
    await stage.see(`Not cancelled after ${pause}.`);
    await stage.button("Send").waitFor();
    const { y } = await said(stage).last().boundingBox();
    assert.ok(y > 0 && y < 740, `the message is at ${y}`);
  }
  assert.equal(await said(stage).count(), 3);
  await stage.press("Conversations");
  await search(stage, "tap 700");
  await stage.look("chat-list");
  await stage.page.getByRole("link", { name: "Tell me a lot" }).waitFor();
}

async function theTerminalHasKeysOnAPhone(stage) {
  const screen = stage.page.frameLocator("iframe").locator(".xterm-rows");
  const type = (text) => stage.page.keyboard.type(text, { delay: 30 });
  await stage.script([{ text: "Too late.", delay: 100 }]);
  await stage.asPhone();
  await stage.page.goto(`${stage.home}#/terminal`);
  await screen.getByText("manual mode").waitFor();
  await screen.locator("..").click();
  await type("pn\\");
  await stage.page.keyboard.press("Enter");
  await stage.page.waitForTimeout(500);
  await type("to");
  await stage.press("Up");
  await stage.press("Left");
  await type("i");
  await stage.press("Right");
  await type("e");
  await stage.press("Down");
  await type("p");
  await eventually("the words", async () => /pine\s+top/.test(await screen.innerText()));
  await stage.page.waitForTimeout(500);
  await stage.page.keyboard.press("Enter");
  await eventually("the request", () => /pine\b/.test(requests().at(-1)));
  await stage.look("terminal-keys");
  await stage.asPhone();
  await stage.press("Esc");
  await eventually("a stop", async () => !/esc to/.test(await screen.innerText()));
  await stage.page.keyboard.press("Control+c");
  await type("/exi");
  await screen.getByText("Exit").first().waitFor();
  await stage.press("Tab");
  await eventually("a completion", async () => /❯\s\/exit/.test(await screen.innerText()));
  await stage.page.keyboard.press("Enter");
  const signIn = stage.page.getByRole("link", { name: "Sign in to Claude" });
  assert.equal(await signIn.getAttribute("href"), "#/settings/claude");
}

export const SCENES = [
  aRowShowsWhatCameOfItsCall,
  aCardShowsWhatCameOfItsCall,
  theCommandLineTellsTheTruthToo,
  aFailingServiceIsNamedAndRetried,
  aLostServiceEndsTheAnswerAndRetryRepeatsNothing,
  silenceIsReportedAndCutsNothingOff,
  anAnswerWithTheOldSwitchIsReported,
  claudeIsSignedInFromAPhone,
  conversationsAreFoundRenamedAndDeleted,
  sendingScrollsAndADoubleTapCancelsNothing,
  theTerminalHasKeysOnAPhone,
];
