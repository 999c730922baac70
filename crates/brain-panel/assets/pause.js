// The pause of all agents.

import { post, refreshSettings } from "./api.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";

/** @import { Section, Standing } from "./types.js" */

/** @param {Standing} standing */
const isAnyPaused = (standing) => Boolean(standing.paused_by) || standing.paused_agents.length > 0;

export const resumeAgents = () => post("resume").finally(refreshSettings);
const pauseAgents = () => post("pause").finally(refreshSettings);

/** The agents that are not paused can always be paused, also while one is paused on its own. */
export const pauseButton = () =>
  region("div.buttons", (/** @type {Standing} */ standing) => [
    !standing.paused_by &&
      h(
        "button",
        { "data-key": "pause", onclick: acting(pauseAgents) },
        icon("pause"),
        "Pause all agents",
      ),
    isAnyPaused(standing) &&
      h("button.primary", { "data-key": "pause", onclick: acting(resumeAgents) }, "Resume agents"),
  ]);

/** @returns {Section} */
export function pauseSection() {
  const button = pauseButton();
  return {
    id: "pause",
    title: "Pause",
    lead: "While agents are paused, every change is refused, Claude's too. Reads and your own undo still work.",
    parts: button,
    update: ({ standing }) => button.show(standing),
  };
}
