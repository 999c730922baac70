import assert from "node:assert/strict";
import { GATEWAY } from "./stage.mjs";

export async function anObservedLinkIsConfirmedAndDismissed(stage) {
  const kettle = { entity_id: "switch.kettle" };
  const door = { entity_id: "lock.front_door" };
  const turn = async (state) =>
    (await stage.ask(GATEWAY, stage.token, `services/switch/turn_${state}`, kettle)).status;
  await stage.open("Reach");
  await stage.house("services/lock/lock", door);

  // Calls from earlier scenes would be suspected too, if they were within three seconds.
  await stage.page.waitForTimeout(3500);
  assert.equal(await turn("on"), 200);
  await stage.house("services/lock/unlock", door);
  await stage.see("after helper used Kettle.");
  await stage.page.getByRole("link", { name: /^Front door/ }).click();
  await stage.see("was observed to unlock it");
  await stage.look("reach-observed");

  await stage.press("The link is real");
  await stage.see("You confirmed this link.");
  await stage.press("It was a coincidence");
  await stage.page.getByText("Observed links").waitFor({ state: "detached" });
  await stage.house("services/lock/lock", door);
  assert.deepEqual([await turn("on"), await turn("off")], [200, 200]);
}
