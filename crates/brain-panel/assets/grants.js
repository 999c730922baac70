// What agents may do without a card, after an answer that was for more than once.

import { get, post, quietly } from "./api.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { when } from "./parts.js";

/** @import { Section } from "./types.js" */

/** @typedef {{id: number, agent: string, allows: string, expires: string | null}} Grant */

/** @returns {Section} */
export function grantsSection() {
  const row = (/** @type {Grant} */ grant) =>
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
  const list = region("div", (/** @type {Grant[]} */ grants) =>
    grants.length > 0 ? h("ul.items", grants.map(row)) : h("p.muted", "There are none."),
  );
  const update = quietly(() => get("grants").then(list.show));
  return {
    id: "grants",
    title: "Standing grants",
    lead: "What you have allowed on a card for more than once.",
    parts: list,
    update,
  };
}
