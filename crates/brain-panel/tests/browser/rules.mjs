import assert from "node:assert/strict";
import { GATEWAY, eventually } from "./stage.mjs";

const section = (stage) => stage.page.getByRole("region", { name: "House rules" });
const choose = (stage, label, words) =>
  section(stage).getByRole("combobox", { name: label }).selectOption({ label: words });
const savedRule = (stage, words) => section(stage).locator(".rules > li", { hasText: words });
const status = async (stage, service, entity_id) =>
  (await stage.ask(GATEWAY, stage.token, `services/${service}`, { entity_id })).status;

async function removeRule(stage, words) {
  await savedRule(stage, words)
    .getByRole("button", { name: /^Remove/ })
    .click();
  await stage.press("Remove");
  await savedRule(stage, words).waitFor({ state: "detached" });
}

export async function aRuleIsTriedBuiltAndEdited(stage) {
  const input = stage.page.getByLabel("New rule");

  // A slip is not saved by pressing Enter, and its mended wording is one tap away.
  await input.fill("Dont turn of the freezer");
  await input.press("Enter");
  await stage.see("Save it anyway?");
  await stage.press("Cancel");
  assert.ok(!stage.saved().includes("freezer"));
  await stage.press("Dont turn off the freezer");
  await section(stage).getByRole("row", { name: "Turn off Freezer Refused" }).waitFor();
  await section(stage).getByRole("row", { name: "Turn on Freezer Not stopped" }).waitFor();
  await section(stage).getByRole("status").getByText("Covers 1 device").click();
  await stage.see("switch.freezer");
  await stage.button("Save rule").scrollIntoViewIfNeeded();
  await stage.look("rule-tried");

  await input.fill("Don't run the towel rail for more than 2 hours");
  await stage.see("This automation would do it");
  await input.fill("");

  await section(stage).getByText("Or build it from pickers").click();
  await choose(stage, "Action", "Turn on");
  await section(stage).getByLabel("Devices").fill("kettle");
  await section(stage)
    .getByRole("button", { name: /switch\.kettle/ })
    .click();
  await choose(stage, "Condition", "A sensor or a mode…");
  await section(stage).getByRole("textbox", { name: "Sensor or mode" }).fill("holiday mode");
  await section(stage)
    .getByRole("button", { name: /input_boolean\.holiday_mode/ })
    .click();
  await choose(stage, "The rule holds", "Unless");
  await stage.see("Never turn on the switch Kettle, while Holiday mode is not on.");
  await section(stage).getByRole("row", { name: "Turn on Kettle Refused Refused" }).waitFor();
  await stage.button("Save rule").scrollIntoViewIfNeeded();
  await stage.look("rule-built");
  await stage.press("Save rule");
  await savedRule(stage, "Never turn on the switch Kettle").waitFor();
  assert.equal(await status(stage, "switch/turn_on", "switch.kettle"), 422);

  // An edit takes the rule's place.
  await savedRule(stage, "Kettle").getByRole("button", { name: /^Edit/ }).click();
  await choose(stage, "The rule holds", "Only while");
  await stage.see("while Holiday mode is on.");
  await stage.press("Save rule");
  await savedRule(stage, "while Holiday mode is on.").waitFor();
  assert.equal(await savedRule(stage, "Kettle").count(), 1);
  assert.equal(await status(stage, "switch/turn_on", "switch.kettle"), 200);
  await stage.house("services/switch/turn_off", { entity_id: "switch.kettle" });
  await removeRule(stage, "Kettle");
}

export async function theModelOffersARule(stage) {
  const sentence = "Zet de vriezer nooit uit.";
  const offer = { entities: ["switch.freezer"], actions: ["turn off"] };
  await stage.script([{ when: "Write this house rule", tool: "StructuredOutput", input: offer }]);
  await stage.page.getByLabel("New rule").fill(sentence);
  await stage.see("Sentences are read in English");
  await stage.press("Have the model offer a rule");
  await stage.see("Never turn off the switch Freezer");
  assert.ok(!stage.saved().includes("vriezer"));
  await stage.press("Save rule");
  await savedRule(stage, sentence).getByText("Never turn off the switch Freezer").waitFor();
  await eventually("the save", () => stage.saved().includes(sentence));

  // From here on, no model has a say.
  await stage.script([]);
  assert.equal(await status(stage, "switch/turn_off", "switch.freezer"), 422);
  await stage.look("rule-offered");
  await removeRule(stage, sentence);
}
