// The settings for voice agents and tasks, which come through Home Assistant.

import { h, region } from "./dom.js";
import { notice } from "./parts.js";

/** @import { Section, Standing } from "./types.js" */

/** @returns {Section} */
export function voiceSection() {
  const where = "Settings → Devices & services";
  const parts = region(
    "div",
    (/** @type {Standing} */ { has_integration: isConnected, is_addon: isAddon }) =>
      isConnected
        ? notice(
            "allow",
            `The integration is connected. Set each agent's reach in Home Assistant, under ${where} → brAIn.`,
          )
        : h(
            "p",
            isAddon
              ? `Restart Home Assistant once, and add the brAIn that it then shows under ${where}.`
              : `Install brAIn's integration, and add it under ${where}, with a token of the kind “brAIn's integration”.`,
          ),
  );
  return {
    id: "voice",
    title: "Voice and tasks",
    lead: "Talk to Claude through Assist, and hand it tasks from automations.",
    parts,
    update: ({ standing }) => parts.show(standing),
  };
}
