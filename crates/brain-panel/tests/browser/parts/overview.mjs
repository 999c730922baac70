// The overview, and what every view says about security.

import assert from "node:assert/strict";
import { AGENT } from "../stage.mjs";

const VIEWS = ["Overview", "Chat", "Findings", "Reports", "Activity", "Reach", "Settings"];
const tile = (stage, name) => stage.page.getByRole("region", { name, exact: true });

async function itSaysWhatIsProtectedAndThatNothingWasChecked(stage) {
  await tile(stage, "Protected")
    .getByText(
      stage.isMessy
        ? /Guarded against agents: .* 6\d more/
        : /Guarded against agents: .*Front door/,
    )
    .waitFor();
  await tile(stage, "Protected").getByText("Not protected:").waitFor();
  await stage.see("Nothing waits for you.");
  await stage.see("No agent has tried to change anything today.");
  await stage.see("The house has not been checked yet.");
  assert.equal(await stage.page.getByText("Nothing needs your attention").count(), 0);
  await stage.look("overview-new");
  await stage.press("Check now");
  await stage.see("Last checked");
  await tile(stage, "Anything wrong?")
    .getByRole("link", { name: /not protected/ })
    .first()
    .waitFor();
}

async function itShowsWhatWaitsAndWhatWasDone(stage) {
  await stage.send("light.turn_on", { entity_id: "light.hall" });
  await stage.send("script.let_in", {});
  await stage.send("switch.turn_off", { entity_id: "switch.front_door_auto_lock" });
  const today = tile(stage, "Agents today");
  await today.getByText("1 done").waitFor();
  await today.getByText("1 refused").waitFor();
  await today.getByText("Turn on Hall light").waitFor();
  await tile(stage, "Waiting for you").getByText("helper needs your OK").waitFor();
  await stage.look("overview");
  await stage.press("Allow once");
  await today.getByText("2 done").waitFor();
  await stage.see("Nothing waits for you.");
  await today.getByRole("link", { name: "helper" }).click();
  // Until the next view is drawn, the tile "Agents today" has that label too.
  const agent = stage.page.getByLabel("Agent").and(stage.page.locator("input"));
  assert.equal(await agent.inputValue(), "helper");
}

async function agentsArePausedHereAndResumedAnywhere(stage) {
  const turnOff = () => stage.send("light.turn_off", { entity_id: "light.hall" });
  await stage.open("Overview");
  await stage.press("Pause all agents");
  await stage.see("All agents are paused");
  assert.equal(await turnOff(), 422);
  await stage.open("Reach");
  await stage.press("Resume");
  await stage.page.locator(".banner").waitFor({ state: "detached" });
  assert.equal(await turnOff(), 200);
}

async function anAlarmIsOnEveryViewWithNoPhoneSet(stage) {
  await stage.open("Settings");
  await stage.press("Make a tripwire entity");
  const armed = (await stage.page.getByText(/Armed: /).innerText()).split(" ")[1];
  await stage.send("input_boolean.turn_on", { entity_id: armed });
  for (const view of VIEWS) {
    await stage.open(view);
    await stage.page.locator(".banner", { hasText: /Security: .*tripwire/ }).waitFor();
    await stage.page.getByRole("link", { name: /Findings 1 about security/ }).waitFor();
  }
  await stage.open("Overview");
  await stage.look("overview-alarm");
  await stage.page.locator(".banner").getByRole("link", { name: "Review" }).click();
  await stage.page.locator(".chosen").getByRole("button", { name: "End", exact: true }).click();
  await stage.page.locator(".banner, .dot.alarm").first().waitFor({ state: "detached" });
}

async function itSaysWhenNothingIsProtected(stage) {
  await stage.open("Overview");
  stage.writeSettings(`agent: ${JSON.stringify(AGENT)}\n`);
  await stage.see("Nothing is protected");
  await stage.look("overview-unprotected");
  await stage.page.getByRole("link", { name: "Choose what to protect" }).click();
  await stage.see("What should no agent open?");
}

export const SCENES = [
  itSaysWhatIsProtectedAndThatNothingWasChecked,
  itShowsWhatWaitsAndWhatWasDone,
  agentsArePausedHereAndResumedAnywhere,
  anAlarmIsOnEveryViewWithNoPhoneSet,
  itSaysWhenNothingIsProtected,
];
