// The ways to answer a card that waits.

import { post, refreshChats } from "./api.js";
import { byId, h } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { field, select } from "./parts.js";
import { itemsIn, sentence } from "./text.js";
import { AGENT_MODES } from "./tokens.js";
import { trustButton } from "./trust.js";

/** @import { Card } from "./types.js" */

const LASTING = {
  ForConversation: "for the rest of this conversation",
  UntilRestart: "in the terminal and every chat, until brAIn restarts",
};
const GRANT_MINUTES = { 15: "15 minutes", 60: "1 hour", 480: "8 hours" };

// A card that has just come, or moved, may be under a press that was meant for another.
const SETTLE_TIME = 700;
/** @type {WeakMap<Element, {top: number, at: number}>} */
const places = new WeakMap();

/** @param {Element | null} card */
function settle(card) {
  if (!(card instanceof HTMLElement)) return false;
  const top = card.offsetTop + byId("view").offsetTop;
  const known = places.get(card);
  const place = known?.top === top ? known : { top, at: performance.now() };
  places.set(card, place);
  const isSettled = performance.now() - place.at > SETTLE_TIME;
  card.querySelectorAll(".allows").forEach((button) => (button.ariaDisabled = String(!isSettled)));
  return isSettled;
}
setInterval(() => document.querySelectorAll(".approval").forEach(settle), 100);

/**
 * A handler for a yes, which counts only once its card has stayed in its place for a moment.
 * @param {() => unknown} work
 */
const onceSettled = (work) =>
  acting((event) => {
    const isRepeat = event instanceof MouseEvent && event.detail > 1;
    const card = event.target instanceof Element ? event.target.closest(".approval") : null;
    return !isRepeat && settle(card) && work();
  });

/** @type {(card: Card, route: string, body: unknown) => Promise<{message: string}>} */
const reply = (card, route, body) => post(`cards/${card.id}${route}`, body).finally(refreshChats);

/** @param {Card} card */
const refusal = (card) =>
  h("button", { type: "button", onclick: acting(() => reply(card, "", "Deny")) }, "Don't allow");

/** @param {Card} card */
function choices(card) {
  const { always_allow: always, timed_grant: timed, trust } = card;
  const lasting = select({ "aria-label": "How long Always allow lasts" }, LASTING);
  const minutes = select({ "aria-label": "How long the grant lasts" }, GRANT_MINUTES);
  minutes.value = "60";
  const rule = `rule-${card.id}`;
  /** @type {(words: string, work: () => unknown, isOnce?: boolean) => HTMLElement} */
  const yes = (words, work, isOnce = false) =>
    h(
      `button.allows.${isOnce ? "primary" : ""}`,
      { "aria-disabled": "true", "aria-describedby": !isOnce && rule, onclick: onceSettled(work) },
      words,
    );
  const grant = () => reply(card, "/grant", { minutes: Number(minutes.value) });
  const answersToSwitch = !card.guarded && ["chat", "terminal"].includes(card.channel);
  return [
    h(
      "div.buttons",
      yes("Allow once", () => reply(card, "", "Once"), true),
      refusal(card),
      always && yes("Always allow", () => reply(card, "", lasting.value)),
      timed && yes("Allow for a while", grant),
      trust && trustButton(trust),
      answersToSwitch && h("a.button.link", { href: "#/settings/switch" }, "Stop asking…"),
    ),
    always && h("p.rule", { id: rule }, `Always allow lets Claude ${always} `, lasting),
    timed &&
      h(
        "p.rule",
        { id: rule },
        `Allow for a while lets ${card.agent} ${timed}, unless something protected or a house rule is at stake, for `,
        minutes,
      ),
  ];
}

/**
 * The value goes to the daemon in a request of its own, and is no part of the card.
 * @param {Card} card
 * @param {string} name
 */
function secretForm(card, name) {
  const input = h("input", { type: "password", autocomplete: "new-password", required: true });
  return h(
    "form.value",
    { onsubmit: acting(() => reply(card, "/value", { value: input.value })) },
    field(`Value for ${name}`, input),
    h("div.buttons", h("button.primary", "Save"), refusal(card)),
  );
}

/**
 * For an agent that is signing in by OAuth.
 * @param {Card} card
 * @param {string} number
 */
function accessForm(card, number) {
  const mode = select({}, AGENT_MODES);
  const areas = h("input", { placeholder: "Kitchen, Hall" });
  const only = h("input", { placeholder: "light.*, sensor.outside", autocapitalize: "none" });
  const onsubmit = onceSettled(async () => {
    const access = { mode: mode.value, only: itemsIn(only.value), areas: itemsIn(areas.value) };
    toast(sentence((await reply(card, "/access", access)).message));
  });
  return h(
    "form.value",
    { onsubmit },
    h("p", "Your browser must show ", h("strong.number", number)),
    field("Access", mode),
    field("Only these areas", areas),
    field("And these entities", only),
    h("p.muted", "With both left empty, it has the whole house."),
    h(
      "div.buttons",
      h("button.primary.allows", { "aria-disabled": "true" }, "Connect"),
      refusal(card),
    ),
  );
}

/** @param {Card} card */
export function answers(card) {
  const request = typeof card.request === "string" ? null : card.request;
  if (request?.sign_in) return accessForm(card, request.sign_in.number);
  return request?.secret ? secretForm(card, request.secret) : choices(card);
}
