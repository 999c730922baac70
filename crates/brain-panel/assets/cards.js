// The approval card. It leads with what would happen, and keeps ids and JSON one tap away.

import { answers } from "./answers.js";
import { shared } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { badge, technical, when } from "./parts.js";
import { asSent, paths, substance } from "./request.js";

/** @import { Card, Tone } from "./types.js" */

/** @type {Record<string, [Tone, string, string?]>} */
const ENDINGS = {
  allowed: ["allow", "Allowed"],
  denied: ["ask", "Not permitted"],
  expired: ["ask", "Not permitted", "Nobody answered in time."],
  withdrawn: ["plain", "Withdrawn", "It was no longer needed."],
};

/** @param {Element} timer */
function tick(timer) {
  const left = Date.parse(timer.getAttribute("data-until") ?? "") - shared.skew - Date.now();
  const seconds = Math.max(0, Math.ceil(left / 1000));
  timer.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
  return timer;
}
setInterval(() => document.querySelectorAll("[data-until]").forEach(tick), 500);

/** @param {Card} card */
function explanation(card) {
  const leadsFurther =
    card.unknown.length > 0 ||
    card.reach.some(
      (it) =>
        it.via.length > 0 || (!card.targets.includes(it.entity_id) && it.entity_id in shared.names),
    );
  return [
    substance(card.request),
    h("p.muted", card.why),
    leadsFurther && paths(card, shared.names),
    card.follow_ups &&
      h("p.muted", `After a yes, for ten minutes ${card.agent} may also ${card.follow_ups}.`),
  ];
}

/**
 * @param {Card} card
 * @param {{namesAgent?: boolean, outcome?: [Tone, string]}} options `outcome` is what came of a yes.
 */
export function approvalCard(card, { namesAgent = false, outcome } = {}) {
  if (card.status !== "waiting") {
    const [tone, words, why] = ENDINGS[card.status];
    const summary = h(
      "summary",
      outcome ? badge(...outcome) : badge(tone, words),
      h("strong", card.headline),
      namesAgent && [h("span.muted", card.agent), when(card.at)],
    );
    return h(
      "details.ended",
      summary,
      explanation(card),
      h("p.muted", why ?? `Answered by ${card.answered_by}.`),
      card.results?.map((result) => h("p", result)),
      technical(asSent(card)),
    );
  }
  const who = namesAgent ? `${card.agent} needs your OK` : "Needs your OK";
  return h(
    "section.approval",
    { "aria-label": `${who}: card ${card.id}` },
    h(
      "header",
      icon("shield"),
      h("strong", who),
      card.guarded && badge("deny", "Protected"),
      tick(h("span.timer", { role: "timer", "data-until": card.expires })),
    ),
    h("p.what", h("strong", card.headline)),
    explanation(card),
    technical(asSent(card)),
    answers(card),
  );
}
