// Slips of the finger.

import assert from "node:assert/strict";

async function aDoubleTapDoesNotUndoItself(stage) {
  await stage.open("Settings");
  await stage.doubleTap(stage.button("Pause all agents"));
  await stage.see("All agents are paused");
  assert.equal(await stage.send("light.turn_on", { entity_id: "light.hall" }), 422);
  await stage.look("paused");
  await stage.press("Resume agents");
}

export const SCENES = [aDoubleTapDoesNotUndoItself];
