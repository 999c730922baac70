// One conversation's events, drawn as they come.

import { answerState } from "./answer_state.js";
import { get, quietly } from "./api.js";
import { drawRow } from "./chat_events.js";
import { rowsOf } from "./chat_rows.js";
import { fill, h, region } from "./dom.js";
import { empty } from "./parts.js";

/** @import { ChatEvent, Row, Transcript } from "./chat_types.js" */
/** @import { Region } from "./types.js" */

/** A reader who is within this many pixels of the end is kept there. */
const NEAR_END = 80;

/**
 * @param {string} id The conversation.
 * @param {(now: Transcript) => void} onNews
 */
export function transcript(id, onNews) {
  const state = answerState(id, scrollToEnd);
  const element = h("div.transcript", { role: "log", "aria-label": "Conversation" }, state.element);
  /** @type {ChatEvent[]} */
  const events = [];
  /** @type {Region<Row | null>[]} */
  const regions = [];

  function scrollToEnd() {
    const scroller = element.parentElement;
    scroller?.scrollTo(0, scroller.scrollHeight);
  }

  function isAtEnd() {
    const { scrollHeight, scrollTop, clientHeight } = element.parentElement ?? element;
    return scrollHeight - scrollTop - clientHeight < NEAR_END;
  }

  /** @param {Transcript} now */
  function draw(now) {
    const staysAtEnd = isAtEnd();
    for (const [place, row] of rowsOf(events, now.answering).entries()) {
      if (!regions[place]) state.element.before((regions[place] = region("div.event", drawRow)));
      regions[place].show(row);
    }
    // A screen reader reads the answer once it is whole.
    element.ariaBusy = String(state.follow({ ...now, events }));
    onNews(now);
    if (staysAtEnd) scrollToEnd();
  }

  const refresh = quietly(async () => {
    // Of the events that have come, only a waiting card and the last passage can still change.
    const waiting = events.findIndex((it) => it.event === "card" && it.card?.status === "waiting");
    const from = waiting >= 0 ? waiting : Math.max(0, events.length - 1);
    /** @type {Transcript} */
    const now = await get(`chats/${id}?from=${from}`);
    events.splice(from, Infinity, ...now.events);
    if (now.channel) return draw(now);
    const why = h("p", "It was deleted, or was last used over 90 days ago.");
    fill(element, empty("chat", "This conversation is gone", why));
    onNews(now);
  });
  return { element, refresh, scrollToEnd };
}
