// The field for a message, with Send and Stop.

import { post, refreshChats } from "./api.js";
import { h } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";

/** @import { Transcript } from "./chat_types.js" */

/** Stop takes the place of Send, so for this many milliseconds it takes no press. */
const STOP_DELAY = 1000;

/** @param {string | null} channel */
export const takesMessages = (channel) => ["chat", "discuss", "task"].includes(channel ?? "");

/** @param {string | undefined} id */
export const draftKey = (id) => `brain-draft-${id}`;

/**
 * @param {string | undefined} id The conversation, unless it is a new one.
 * @param {() => void} onSent
 */
export function composer(id, onSent) {
  const input = h(
    "textarea",
    { rows: 1, "aria-label": "Message", placeholder: "Ask Claude about your home" },
    sessionStorage.getItem(draftKey(id)),
  );
  const send = h("button.primary.round", { "aria-label": "Send" }, icon("send"));
  const onclick = acting(() => stop.ariaDisabled !== "true" && post(`chats/${id}/stop`));
  /** @type {HTMLButtonElement} */
  const stop = h(
    "button.round",
    { type: "button", "aria-label": "Stop", hidden: true, onclick },
    icon("stop"),
  );
  const onsubmit = acting(async () => {
    const text = input.value;
    if (!text.trim() || send.hidden) return;
    const started = await post("chats", { text, conversation: id ? Number(id) : null });
    // What was typed meanwhile stays.
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
    sessionStorage.removeItem(draftKey(id));
    sessionStorage.setItem(draftKey(String(started.id)), input.value);
    if (form.isConnected) location.hash = `#/chat/${started.id}`;
    onSent();
    await refreshChats();
  });
  const form = h("form.composer", { onsubmit }, input, send, stop);
  input.addEventListener("input", () => sessionStorage.setItem(draftKey(id), input.value));
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit(send);
  });

  let timer = 0;
  /** @param {Transcript} now */
  const follow = ({ answering, channel }) => {
    if (answering && stop.hidden) {
      stop.ariaDisabled = "true";
      clearTimeout(timer);
      timer = setTimeout(() => (stop.ariaDisabled = null), STOP_DELAY);
    }
    send.hidden = answering;
    stop.hidden = !answering;
    form.hidden = !takesMessages(channel);
  };
  return { form, input, follow };
}
