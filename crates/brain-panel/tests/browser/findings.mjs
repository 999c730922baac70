import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

const NOOK = `# Mine.
- id: nook
  alias: Evening light
  triggers:
    - trigger: state
      entity_id: light.hall
      to: "on"
  actions:
    - action: light.turn_on
      target:
        entity_id: light.reading_light  # by the sofa
`;
const propose = (title, steps) => ({ tool: "mcp__brain__propose_change", input: { title, steps } });
const finding = (stage, words) => stage.page.locator(".finding", { hasText: words });
const press = (card, name) => card.getByRole("button", { name, exact: true }).click();
const undoInToast = (stage) => press(stage.page.locator(".toast"), "Undo");

export async function aFindingIsFixedAndUndone(stage) {
  const file = `${stage.config}/automations/nook.yaml`;
  writeFileSync(file, NOOK);
  await stage.house("services/automation/reload", {});
  await stage.open("Findings");
  await stage.press("Check now");
  const card = finding(stage, "Evening light");
  await card.getByText("It is probably “Reading lamp” now").waitFor();
  await stage.look("findings-found");
  await press(card, "End");
  await card.waitFor({ state: "hidden" });
  await undoInToast(stage);

  await press(card, "Fix it");
  await card.locator(".added", { hasText: "light.reading_lamp  # by the sofa" }).waitFor();
  await card.getByText(/each version would have run/).waitFor();
  await card.scrollIntoViewIfNeeded();
  await stage.look("findings-plan");
  await press(card, "Cancel");
  assert.equal(readFileSync(file, "utf8"), NOOK);
  await card.getByText("The plan: 2 steps").click();
  await press(card, "Apply");
  await card
    .getByText(/Looks again/)
    .first()
    .waitFor();
  assert.equal(readFileSync(file, "utf8"), NOOK.replace("reading_light", "reading_lamp"));
  await stage.house("services/light/turn_off", { entity_id: ["light.hall", "light.reading_lamp"] });
  await stage.house("services/light/turn_on", { entity_id: "light.hall" });
  await stage.house("lab/settle", {});
  assert.equal(await stage.stateOf("light.reading_lamp"), "on");
  await stage.look("findings-fixed");
  await stage.page.locator(".toast", { hasText: "Applied." }).waitFor();
  await press(card, "Undo the fix");
  await card.getByText("Undone.").waitFor();
  assert.equal(readFileSync(file, "utf8"), NOOK);
}

export async function aDiscussionOffersAPlan(stage) {
  const calling = (service, id) => ({ step: "call_service", service, entity_ids: [id] });
  await stage.house("services/lock/unlock", { entity_id: "lock.shed" });
  const steps = [calling("light.turn_off", "light.hall"), calling("lock.lock", "lock.shed")];
  await stage.script([propose("Close up for the night", steps), { text: "Shall I?" }]);
  const card = finding(stage, "Evening light");
  await press(card, "Discuss");
  await stage.see("Shall I?");
  await stage.look("findings-discuss");
  await stage.press("Plan this change");
  await card.getByText("Lock the lock Shed").waitFor();
  assert.equal(await stage.stateOf("light.hall"), "on");
  await stage.expecting(/422/, async () => {
    await press(card, "Apply");
    await card.getByText("the problem was still there").waitFor();
  });
  await press(card, "Put them back");
  await card.getByText("Skipped: it was unlocked").waitFor();
  assert.deepEqual(
    [await stage.stateOf("light.hall"), await stage.stateOf("lock.shed")],
    ["on", "locked"],
  );
  await stage.look("findings-put-back");
}

export async function aProposalIsAcceptedAndUndone(stage) {
  const scenes = () => readFileSync(`${stage.config}/scenes.yaml`, "utf8");
  const before = scenes();
  const steps = [{ step: "add_scene", yaml: "name: Dusk\nentities:\n  light.porch: 'on'" }];
  await stage.say("Make a dusk scene", [
    propose("A scene for dusk", steps),
    { text: "Have a look." },
  ]);
  await stage.page.getByRole("link", { name: "Review" }).click();
  await press(finding(stage, "A scene for dusk"), "Accept");
  await stage.see("Accepted.");
  assert.match(scenes(), /name: Dusk/);
  await undoInToast(stage);
  await finding(stage, "A scene for dusk").getByText("Undone.").waitFor();
  assert.equal(scenes(), before);
}

export async function aRunningPlanIsStopped(stage) {
  const steps = [{ step: "claude", instructions: "Wait.", files: ["groups.yaml"] }];
  await stage.say("Take your time", [propose("A slow step", steps), { text: "It is waiting." }]);
  await stage.see("It is waiting.");
  await stage.script([{ delay: 60, text: "Late." }]);
  await stage.open("Findings");
  const card = finding(stage, "A slow step");
  await press(card, "Accept");
  await card.getByText("Applying since").waitFor();
  await stage.expecting(/422/, async () => {
    await press(card, "Stop");
    await card.getByText("You stopped it at step 1").waitFor();
    await press(card, "End");
  });
}
