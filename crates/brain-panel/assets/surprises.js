// The links that brAIn has seen at work, for the owner to confirm or dismiss.

import { post, refreshSettings } from "./api.js";
import { h } from "./dom.js";
import { acting } from "./feedback.js";
import { badge, when } from "./parts.js";

const EVIDENCE = {
  context: "Home Assistant's own record of causes leads back to that call.",
  action: "Something called an action to open it within seconds of that call.",
  repeat: "It opened twice within seconds of that call.",
};

function row(surprise, names) {
  const { id, agent, call, door, state, evidence, status } = surprise;
  const say = (said) =>
    acting(() => post(`surprises/${id}`, { status: said }).finally(refreshSettings));
  const isProved = evidence === "context";
  return h(
    "div.surprise",
    h(
      "p",
      badge(isProved ? "deny" : "ask", isProved ? "Proved" : "Suspected"),
      ` ${names[door] ?? door} became ${state} after ${agent} sent `,
      h("code", call),
    ),
    h("p.muted", when(surprise.at), `. ${EVIDENCE[evidence]}`),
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

export function observedLinks(surprises, names) {
  return (
    surprises.length > 0 &&
    h(
      "section.card",
      h("h2", "Observed links"),
      h(
        "p.muted",
        "A door opened after each of these calls, by a link that brAIn can't read. Each now asks you, unless you call it a coincidence.",
      ),
      surprises.map((it) => row(it, names)),
    )
  );
}
