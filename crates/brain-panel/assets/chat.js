// The chat: conversations on one side, and one of them on the other.

import { post, refreshSettings, shared } from "./api.js";
import { composer } from "./composer.js";
import { conversationList } from "./conversation_list.js";
import { conversationMenu } from "./conversation_menu.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { empty } from "./parts.js";
import { transcript } from "./transcript.js";

/** @import { Standing, View } from "./types.js" */

const IDEAS = [
  "Which lights are still on?",
  "Why did an automation fail last night?",
  "Dim the hall light after sunset",
];

/** @param {HTMLElement} title */
function newConversation(title) {
  const { form, input } = composer(undefined, () => {});
  /** @param {string} idea */
  const suggest = (idea) => {
    const onclick = () => {
      input.value = idea;
      input.focus();
    };
    return h("button", { onclick }, idea);
  };
  /** @param {Pick<Standing, "switch" | "is_demo">} standing */
  const draw = (standing) => {
    const manner = standing.switch
      ? "It acts without asking, within what you have protected."
      : "It reads freely, and asks before it changes anything.";
    return empty(
      "chat",
      "Ask Claude about your home",
      h("p", standing.is_demo ? "In the demo, no Claude is started." : manner),
      !standing.is_demo && h("div.buttons", IDEAS.map(suggest)),
    );
  };
  const content = region("div.opening", draw);
  title.textContent = "New chat";
  const settings = () => {
    const { switch: isOn, is_demo } = shared.settings.standing;
    content.show({ switch: isOn, is_demo });
  };
  return { content, menu: null, foot: [form], input, chats: null, settings };
}

/**
 * Says that the running answer has the switch as it was, and offers to stop it.
 * @param {string} id
 */
function staleNotice(id) {
  const onclick = acting(() => post(`chats/${id}/stop`).then(refreshSettings));
  /** @param {string | false} words */
  const draw = (words) =>
    words &&
    h("p.notice.ask", icon("warning"), h("span", words), h("button", { onclick }, "Stop it"));
  const element = region("div.stale", draw);
  element.role = "status";
  const update = () => {
    const { stale_chats, switch: isOn } = shared.settings.standing;
    const words = isOn
      ? "This answer began before you let brAIn act without asking, so it still asks."
      : "This answer is still acting without asking, since it began before you turned that off.";
    element.show(stale_chats.includes(Number(id)) && words);
  };
  return { element, update };
}

/** @type {(title: HTMLElement, id: string) => Thread} */
function openConversation(title, id) {
  const menu = conversationMenu(id);
  const stale = staleNotice(id);
  const writing = composer(id, () => messages.scrollToEnd());
  const messages = transcript(id, (now) => {
    title.textContent = now.title ?? "Conversation";
    menu.follow(now);
    writing.follow(now);
  });
  return {
    content: messages.element,
    menu: menu.element,
    foot: [stale.element, writing.form],
    input: writing.input,
    chats: messages.refresh,
    settings: stale.update,
  };
}

/**
 * The side of the view that shows one conversation.
 * @typedef {object} Thread
 * @property {HTMLElement} content
 * @property {HTMLElement | null} menu
 * @property {HTMLElement[]} foot
 * @property {HTMLElement} input
 * @property {(() => unknown) | null} chats
 * @property {() => unknown} settings
 */

/**
 * @param {string} [part] The id of a conversation.
 * @returns {View}
 */
export function chatView(part) {
  const id = part?.match(/^\d+$/)?.[0];
  const title = h("h1.clip");
  /** @type {Thread} */
  const thread = id ? openConversation(title, id) : newConversation(title);
  const list = conversationList(id);
  const toggle = h(
    "button.round.toggle-list",
    { "aria-label": "Conversations", "aria-expanded": "false" },
    icon("menu"),
  );
  const element = h(
    "div.chat",
    list.element,
    h(
      "div.thread",
      h("div.heading", toggle, title, thread.menu),
      h("div.scroller", { tabindex: 0, role: "group", "aria-label": "Messages" }, thread.content),
      thread.foot,
    ),
  );
  /** @param {boolean} isShown */
  const showList = (isShown) => {
    toggle.ariaExpanded = String(element.classList.toggle("is-listing", isShown));
    if (isShown) list.reveal();
  };
  toggle.addEventListener("click", () => showList(true));
  list.element.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")) showList(false);
  });
  const chats = () => {
    list.refresh();
    thread.chats?.();
  };
  const focus = matchMedia("(pointer: fine)").matches ? thread.input : null;
  return { element, focus, on: { chats, settings: thread.settings } };
}
