// From a conversation's events to its rows: each tool is joined with its result and its card.

/** @import { ChatEvent, Row, ToolEvent } from "./chat_types.js" */

/**
 * One row for each event, or null for an event that another row shows.
 * @param {ChatEvent[]} events
 * @param {boolean} isAnswering
 */
export function rowsOf(events, isAnswering) {
  const lastMessage = events.findLastIndex((it) => it.event === "said");
  /** @type {(Row | null)[]} */
  const rows = [];
  /** @type {Map<string, Row>} */
  const openCalls = new Map();
  /** @type {Map<number, Row>} */
  const unusedCards = new Map();

  /** @type {(tool: ToolEvent, isCurrent: boolean) => Row | null} */
  const toolRow = (tool, isCurrent) => {
    const cardId = tool.card ?? olderCardOf(tool, events[rows.length - 1]);
    const card = cardId === null ? undefined : unusedCards.get(cardId);
    const isAllowed = card?.event.event === "card" && card.event.card?.status === "allowed";
    if (tool.refused && !isAllowed) return card ? null : { event: tool };
    // A later call under the same card, as after Always allow, has a row of its own.
    if (cardId !== null) unusedCards.delete(cardId);
    if (tool.refused) {
      if (card) card.result = { outcome: "refused", detail: null };
      return { event: tool };
    }
    const row = card ?? { event: tool };
    if (tool.call) {
      row.result = { outcome: isCurrent ? "running" : "lost", detail: null };
      openCalls.set(tool.call, row);
    }
    return card ? null : row;
  };

  for (const [place, event] of events.entries()) {
    const row =
      event.event === "tool" ? toolRow(event, isAnswering && place > lastMessage) : { event };
    if (event.event === "card" && event.card && row) unusedCards.set(event.id, row);
    if (event.event === "tool_ended") {
      const ended = openCalls.get(event.call);
      if (ended) ended.result = { outcome: event.outcome, detail: event.detail };
    }
    rows.push(row);
  }
  return rows;
}

/**
 * The card of a tool in a transcript from an earlier release, which does not name it.
 * @param {ToolEvent} tool
 * @param {ChatEvent | undefined} before
 */
function olderCardOf(tool, before) {
  if (tool.card !== undefined) return null;
  if (tool.refused) return Number(tool.refused.match(/^Not permitted: .*card (\d+)/)?.[1]) || null;
  return before?.event === "card" && before.card?.what === tool.what ? before.id : null;
}
