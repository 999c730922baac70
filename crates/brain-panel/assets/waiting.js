// Every card that waits. Those of a chat are answered there, and the others here.

import { get, quietly, shared } from "./api.js";
import { approvalCard } from "./cards.js";
import { fill, h, region } from "./dom.js";

/** @import { Card, ChatList, Region } from "./types.js" */

/** @typedef {ChatList["waiting"][number]} WaitingCard */

/** @param {WaitingCard} card */
export function askerOf(card) {
  const title = shared.chats.conversations.find((it) => it.id === card.conversation)?.title;
  return title ? `“${title}”` : card.agent;
}

/** @param {{asker: string, conversation: number | null}[]} cards */
const chatLinks = (cards) =>
  cards.map(({ asker, conversation }) =>
    h(
      "li",
      h("span.grow", `${asker} needs your OK.`),
      h("a.button.primary", { href: `#/chat/${conversation}` }, "Open"),
    ),
  );

/** @param {Card} card */
const drawCard = (card) => approvalCard(card, { namesAgent: true });

export function waitingCards() {
  const none = h("p.muted", "Nothing waits for you.");
  const inChats = region("ul.items", chatLinks);
  const here = h("div.stack");
  const earlier = region("div.stack", (/** @type {Card[]} */ cards) => cards.map(drawCard));
  const answered = h("details.technical", { hidden: true }, h("summary", "Earlier cards"), earlier);
  /** @type {Map<number, Region<Card>>} */
  const shown = new Map();
  const refresh = quietly(async () => {
    /** @type {Card[]} */
    const cards = await get("cards");
    // Each keeps its place, so that no card slides under a finger that was aimed at another. Those
    // that have ended make way only when no card in sight still waits, and a new one has come.
    const open = cards.filter((card) => card.status === "waiting");
    if (open.length > 0 && open.every((card) => !shown.has(card.id))) {
      shown.clear();
      fill(here);
    }
    for (const card of cards) {
      if (card.status === "waiting" && !shown.has(card.id))
        shown.set(card.id, here.appendChild(region("div.event", drawCard)));
      shown.get(card.id)?.show(card);
    }
    for (const [id, element] of shown) if (!cards.some((it) => it.id === id)) element.remove();
    const ended = cards.filter((card) => !shown.has(card.id));
    earlier.show(ended);
    answered.hidden = ended.length === 0;
    const { waiting } = shared.chats;
    none.hidden = waiting.length > 0;
    inChats.show(
      waiting
        .filter((card) => card.conversation !== null)
        .map((card) => ({ asker: askerOf(card), conversation: card.conversation })),
    );
  });
  return { element: h("div.stack", here, inChats, none, answered), refresh };
}
