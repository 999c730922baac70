// The pause of all agents, and what they may do without a card.

import { get, inTurn, post, refreshSettings } from "./api.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { when } from "./parts.js";

export function pauseSection() {
  const button = region("p", (isPaused) =>
    h(
      `button.${isPaused ? "primary" : ""}`,
      {
        "data-key": "pause",
        onclick: acting(() => post(isPaused ? "resume" : "pause").finally(refreshSettings)),
      },
      isPaused ? "Resume agents" : "Pause all agents",
    ),
  );
  return {
    id: "pause",
    title: "Pause",
    lead: "While agents are paused, every change is refused, Claude's too. Reads and your own undo still work.",
    parts: [button],
    update: ({ standing }) =>
      button.show(Boolean(standing.paused_by) || standing.paused_agents.length > 0),
  };
}

export function grantsSection() {
  const row = (grant) =>
    h(
      "li",
      h(
        "span.grow",
        h("strong", grant.agent),
        h(
          "span.muted",
          `May ${grant.allows}, until `,
          grant.expires ? when(grant.expires) : "brAIn restarts",
        ),
      ),
      h(
        "button",
        {
          "aria-label": `Revoke grant ${grant.id}`,
          onclick: acting(() => post(`grants/${grant.id}/revoke`).finally(update)),
        },
        "Revoke",
      ),
    );
  const list = region("div", (grants) =>
    grants.length > 0 ? h("ul.items", grants.map(row)) : h("p.muted", "There are none."),
  );
  // The frame's banner says so when the daemon is not answering.
  const update = inTurn(() => get("grants").then(list.show, () => {}));
  return {
    id: "grants",
    title: "Grants",
    lead: "What you have allowed on a card for more than once.",
    parts: [list],
    update,
  };
}
