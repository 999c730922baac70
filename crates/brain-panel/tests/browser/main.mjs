// Drives the panel in Chromium: main.mjs BRAIN LAB_FOLDER CLIENTS_FOLDER standalone|ingress|addon [PART]

import assert from "node:assert/strict";
import * as addon from "./addon.mjs";
import * as chat from "./chat.mjs";
import * as findings from "./findings.mjs";
import * as reports from "./reports.mjs";
import * as rules from "./rules.mjs";
import * as settings from "./settings.mjs";
import * as signIn from "./sign_in.mjs";
import * as surprises from "./surprises.mjs";
import { SettledStage, Stage, manner, part } from "./stage.mjs";

const SCENES = [
  settings.onlyTheOwnerGetsIn,
  settings.theFirstRunProtectsTheDoors,
  settings.aRuleIsSavedAndEnforced,
  rules.aRuleIsTriedBuiltAndEdited,
  rules.theModelOffersARule,
  chat.aCardIsAllowedRefusedAndExpires,
  chat.alwaysAllowEndsWithARestart,
  chat.aCardElsewhereRaisesAToast,
  chat.aSecondPressAllowsNoSecondCard,
  chat.aGrantIsGivenAndAgentsArePaused,
  chat.aSecretIsTypedOnItsCard,
  signIn.anAgentSignsInOnACard,
  chat.anEditIsUndone,
  chat.aConversationIsUndoneAndItsDevicesPutBack,
  findings.aFindingIsFixedAndUndone,
  findings.aDiscussionOffersAPlan,
  findings.aProposalIsAcceptedAndUndone,
  findings.aRunningPlanIsStopped,
  reports.aCameraIsTickedAndItsLooksAreCounted,
  reports.aScheduledRunIsSetAndRead,
  surprises.anObservedLinkIsConfirmedAndDismissed,
  settings.theRestOfTheSettingsWork,
  settings.protectionsAreShownAsTheyHold,
  settings.theSwitchAndTheTerminal,
  settings.aSwitchThatCannotBeSavedAsks,
  chat.namesAndRepliesStayText,
  settings.theConfigurationTabIsTheSameSwitch,
  settings.signingOut,
];

const [stage, scenes] = part
  ? [new SettledStage(), (await import(`./parts/${part}.mjs`)).SCENES]
  : manner === "addon"
    ? [new addon.AddonStage(), addon.SCENES]
    : [new Stage(), SCENES];
try {
  await stage.start();
  for (const scene of scenes) {
    console.error(`-- ${scene.name}`);
    await scene(stage);
  }
  assert.deepEqual(stage.errors, []);
} catch (error) {
  console.error(stage.errors, await stage.page?.locator("body").innerText());
  throw error;
} finally {
  await stage.stop();
}
