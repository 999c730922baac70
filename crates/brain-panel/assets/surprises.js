// The links that brAIn has seen at work, for the owner to confirm or dismiss.

import { post, refreshHouse } from "./api.js";
import { h } from "./dom.js";
import { acting } from "./feedback.js";
import { nameOf } from "./names.js";
import { badge, technical, when } from "./parts.js";
import { listed, revealed } from "./text.js";

/** @import { Surprise } from "./types.js" */

/** @param {Surprise} surprise */
function row(surprise) {
  const { id, agent, call, door, state, evidence, status } = surprise;
  const say = (/** @type {string} */ said) =>
    acting(() => post(`surprises/${id}`, { status: said }).finally(refreshHouse));
  const used = listed(surprise.links.map((link) => nameOf(link.cause)));
  const isProved = evidence === "context";
  return h(
    "div.surprise",
    h(
      "p",
      badge(isProved ? "deny" : "ask", isProved ? "Proved" : "Suspected"),
      ` ${nameOf(door)} became ${state} after ${agent} used ${used}.`,
    ),
    h("p.muted", when(surprise.at), `. ${surprise.evidence_in_words}`),
    technical(h("code", revealed(call))),
    h(
      "p",
      status === "confirmed"
        ? "You confirmed this link."
        : h("button.primary", { onclick: say("confirmed") }, "The link is real"),
      " ",
      h("button", { onclick: say("coincidence") }, "It was a coincidence"),
    ),
  );
}

/** @param {Surprise[]} surprises */
export const observedLinks = (surprises) =>
  surprises.length > 0 &&
  h(
    "section.card",
    h("h2", "Observed links"),
    h(
      "p.muted",
      "A door opened after each of these calls, by a link that brAIn can't read. Each now asks you, unless you call it a coincidence.",
    ),
    surprises.map(row),
  );
