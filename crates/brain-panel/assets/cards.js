// The approval card.

import { post, refreshChats, shared } from "./api.js";
import { acting, h, icon } from "./dom.js";
import { badge, deed, paths, requestBody, when } from "./parts.js";

const LASTING = {
  ForConversation: "for the rest of this conversation",
  UntilRestart: "in the terminal and every chat, until brAIn restarts",
};
const ENDINGS = {
  allowed: ["allow", "Allowed"],
  denied: ["ask", "Not permitted"],
  expired: ["ask", "Not permitted", "Nobody answered in time."],
  withdrawn: ["plain", "Withdrawn", "It was no longer needed."],
};

function tick(timer) {
  const seconds = Math.max(
    0,
    Math.ceil((Date.parse(timer.dataset.until) - shared.skew - Date.now()) / 1000),
  );
  timer.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
  return timer;
}
setInterval(() => document.querySelectorAll("[data-until]").forEach(tick), 500);

function buttons(card) {
  const reply = (choose) => acting(() => post(`cards/${card.id}`, choose()).finally(refreshChats));
  const lasting = h(
    "select",
    { "aria-label": "How long Always allow lasts" },
    Object.entries(LASTING).map(([value, words]) => h("option", { value }, words)),
  );
  const answersToSwitch = !card.guarded && ["chat", "terminal"].includes(card.channel);
  return [
    h(
      "div.buttons",
      h("button.primary", { onclick: reply(() => "Once") }, "Allow once"),
      h("button", { onclick: reply(() => "Deny") }, "Don't allow"),
      card.always_allow &&
        h(
          "button",
          { onclick: reply(() => lasting.value), "aria-describedby": `rule-${card.id}` },
          "Always allow",
        ),
      answersToSwitch && h("a.button.link", { href: "#/settings/switch" }, "Stop asking…"),
    ),
    card.always_allow &&
      h(
        "p.rule",
        { id: `rule-${card.id}` },
        `Always allow lets Claude ${card.always_allow} `,
        lasting,
      ),
  ];
}

export function approvalCard(card, { namesAgent = false } = {}) {
  const aim = h(
    "span.aim",
    h("strong", deed(card.what)),
    " ",
    card.what !== "shell" && card.targets.map((it) => [h("code", it), " "]),
  );
  const leadsFurther =
    card.unknown.length > 0 ||
    card.reach.some((it) => it.via.length > 0 || !card.targets.includes(it.entity_id));
  const body = [requestBody(card.request), leadsFurther && paths(card), h("p.muted", card.reason)];
  if (card.status !== "waiting") {
    const [kind, words, why] = ENDINGS[card.status];
    const summary = h(
      "summary",
      badge(kind, words),
      aim,
      card.what === "shell" && h("code.clip", card.targets[0]),
      namesAgent && h("span.muted", card.agent),
      namesAgent && when(card.at),
    );
    return h(
      "details.ended",
      summary,
      body,
      h("p.muted", why ?? `Answered by ${card.answered_by}.`),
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
    h("p.what", aim),
    body,
    buttons(card),
  );
}
