// The foot of a conversation: how its last answer stands, and how to go on if it has failed.

import { post, refreshChats } from "./api.js";
import { STOPPED } from "./chat_events.js";
import { claudeSignIn } from "./claude_sign_in.js";
import { takesMessages } from "./composer.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { notice } from "./parts.js";

/** @import { ChatEvent, Transcript } from "./chat_types.js" */

const GO_ON = "Go on from where you stopped.";
const CUT_OFF = "This answer was cut off, as brAIn stopped.";

/**
 * What Retry sends. Once a tool has run, the same message again could have it run twice.
 * @param {ChatEvent[]} turn
 */
function retryText(turn) {
  const [first] = turn;
  const hasActed = turn.some((it) => it.event === "tool" && !it.refused);
  return first?.event === "said" && !hasActed ? first.text : GO_ON;
}

/** @param {Transcript} transcript */
function stateOf({ events, answering, channel }) {
  const turn = events.slice(events.findLastIndex((it) => it.event === "said"));
  const last = turn.at(-1);
  const ending = last?.event === "ended" ? last : null;
  const isWorking = answering && !ending;
  const trouble = isWorking ? turn.findLast((it) => it.event === "trouble")?.text : null;
  const isCutOff = !answering && Boolean(last) && !ending;
  const hasFailed = Boolean(ending?.error) && ending?.error !== STOPPED;
  const waitsForCard = turn.some((it) => it.event === "card" && it.card?.status === "waiting");
  const canRetry = takesMessages(channel) && (trouble || isCutOff || hasFailed);
  return {
    isWorking: isWorking && !waitsForCard && !trouble,
    warning: isCutOff ? CUT_OFF : trouble,
    retry: canRetry ? retryText(turn) : null,
    needsSignIn: Boolean(ending?.needs_sign_in),
  };
}

/**
 * @param {string} id The conversation.
 * @param {() => void} onSent
 */
export function answerState(id, onSent) {
  let isRetrying = false;
  /** @param {string} text */
  const retry = async (text) => {
    // The button is drawn anew when the old answer stops, so it can't keep this itself.
    if (isRetrying) return;
    isRetrying = true;
    try {
      await post(`chats/${id}/stop`);
      await post("chats", { text, conversation: Number(id) });
      onSent();
      await refreshChats();
    } finally {
      isRetrying = false;
    }
  };
  /** @param {ReturnType<typeof stateOf>} state */
  const draw = ({ isWorking, warning, retry: text, needsSignIn }) => [
    isWorking && h("p.working", "Claude is working…"),
    warning && notice("ask", warning),
    needsSignIn && h("section.card", { "aria-label": "Sign in to Claude" }, claudeSignIn()),
    text && h("div.buttons", h("button", { onclick: acting(() => retry(text)) }, "Retry")),
  ];
  const element = region("div.event.state", draw);
  /**
   * Returns whether Claude is at work.
   * @param {Transcript} transcript With all of its events.
   */
  const follow = (transcript) => {
    const state = stateOf(transcript);
    element.show(state);
    return state.isWorking;
  };
  return { element, follow };
}
