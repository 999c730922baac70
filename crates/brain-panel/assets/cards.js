// The approval card.

import { post, refreshChats, shared } from "./api.js";
import { h } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, field, select, when } from "./parts.js";
import { deed, paths, substance } from "./request.js";
import { signInForm } from "./sign_in.js";

const LASTING = {
  ForConversation: "for the rest of this conversation",
  UntilRestart: "in the terminal and every chat, until brAIn restarts",
};
const GRANT_MINUTES = { 15: "15 minutes", 60: "1 hour", 480: "8 hours" };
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

// A card that has just come, or moved, may be under a press that was meant for another.
const SETTLE_TIME = 700;
const places = new WeakMap();

function settle(element) {
  if (places.get(element)?.top !== element.offsetTop)
    places.set(element, { top: element.offsetTop, at: performance.now() });
  const isSettled = performance.now() - places.get(element).at > SETTLE_TIME;
  element
    .querySelectorAll(".allows")
    .forEach((button) => (button.ariaDisabled = String(!isSettled)));
  return isSettled;
}
setInterval(() => document.querySelectorAll(".approval").forEach(settle), 100);

function buttons(card) {
  const reply = (choose, route = "") =>
    acting(() => post(`cards/${card.id}${route}`, choose()).finally(refreshChats));
  const allowing = (choose, route) => ({
    "aria-disabled": "true",
    onclick: (event) =>
      event.detail < 2 && settle(event.target.closest(".approval")) && reply(choose, route)(event),
  });
  const lasting = h(
    "select",
    { "aria-label": "How long Always allow lasts" },
    Object.entries(LASTING).map(([value, words]) => h("option", { value }, words)),
  );
  const minutes = select({ "aria-label": "How long the grant lasts" }, GRANT_MINUTES);
  minutes.value = 60;
  const answersToSwitch = !card.guarded && ["chat", "terminal"].includes(card.channel);
  return [
    h(
      "div.buttons",
      h(
        "button.primary.allows",
        allowing(() => "Once"),
        "Allow once",
      ),
      h("button", { onclick: reply(() => "Deny") }, "Don't allow"),
      card.always_allow &&
        h(
          "button.allows",
          { ...allowing(() => lasting.value), "aria-describedby": `rule-${card.id}` },
          "Always allow",
        ),
      card.timed_grant &&
        h(
          "button.allows",
          {
            ...allowing(() => ({ minutes: Number(minutes.value) }), "/grant"),
            "aria-describedby": `rule-${card.id}`,
          },
          "Allow for a while",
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
    card.timed_grant &&
      h(
        "p.rule",
        { id: `rule-${card.id}` },
        `Allow for a while lets ${card.agent} ${card.timed_grant}, unless something protected or a house rule is at stake, for `,
        minutes,
      ),
  ];
}

// The value goes to the daemon in a request of its own, and is no part of the card.
function valueForm(card) {
  const send = (path, body) => post(path, body).finally(refreshChats);
  const input = h("input", { type: "password", autocomplete: "new-password", required: true });
  return h(
    "form.value",
    { onsubmit: acting(() => send(`cards/${card.id}/value`, { value: input.value })) },
    field(`Value for ${card.request.secret}`, input),
    h(
      "div.buttons",
      h("button.primary", "Save"),
      h(
        "button",
        { type: "button", onclick: acting(() => send(`cards/${card.id}`, "Deny")) },
        "Don't allow",
      ),
    ),
  );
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
  const body = [
    substance(card.request),
    leadsFurther && paths(card),
    h("p.muted", card.reason),
    card.follow_ups &&
      h("p.muted", `After a yes, for ten minutes ${card.agent} may also ${card.follow_ups}.`),
  ];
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
      card.results?.map((result) => h("p", result)),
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
    card.request?.sign_in
      ? signInForm(card, settle)
      : card.request?.secret
        ? valueForm(card)
        : buttons(card),
  );
}
