// The list of conversations, with a search and the older ones.

import { get, quietly, shared } from "./api.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, when } from "./parts.js";

/** @import { ConversationSummary, FoundConversations } from "./chat_types.js" */

/** How many conversations the daemon lists unasked. */
const PAGE = 100;
const TYPING_PAUSE = 200;

/** The view is made anew for each conversation, and the list stays as the reader left it. */
const kept = {
  words: "",
  /** Zero for the daemon's usual list. */
  most: 0,
  scrollTop: 0,
  /** @type {FoundConversations | null} */
  found: null,
};

/**
 * @param {ConversationSummary} conversation
 * @param {boolean} isOpen
 * @param {boolean} isWaiting
 */
function row({ id, title, channel, at, answering, excerpt }, isOpen, isWaiting) {
  const kind = channel !== "chat" && `${channel.split(":")[0]} · `;
  return h(
    "li",
    h(
      "a",
      { href: `#/chat/${id}`, "aria-current": isOpen && "page", "data-key": id },
      h("span.clip", title),
      excerpt && h("span.muted.clip", excerpt),
      isWaiting
        ? badge("ask", "Needs your OK")
        : h("span.muted", kind, answering ? "Answering…" : when(at)),
    ),
  );
}

/** @param {string | undefined} openId */
export function conversationList(openId) {
  const showOlder = acting(() => {
    kept.most = Math.max(kept.most, PAGE) + PAGE;
    return search();
  });
  /** @param {FoundConversations & {waiting: (number | null)[], isSearch: boolean}} now */
  const draw = ({ conversations, has_older, waiting, isSearch }) => [
    h(
      "ul",
      conversations.map((it) => row(it, String(it.id) === openId, waiting.includes(it.id))),
    ),
    isSearch && conversations.length === 0 && h("p.muted", "No conversation has those words."),
    has_older && h("button", { onclick: showOlder, "data-key": "older" }, "Show older"),
  ];
  const list = region("div.found", draw);

  function show() {
    const { conversations, has_older, waiting } = shared.chats;
    list.show({
      ...(kept.found ?? { conversations, has_older }),
      waiting: waiting.map((card) => card.conversation),
      isSearch: Boolean(kept.found && kept.words),
    });
  }

  const search = quietly(async () => {
    const query = new URLSearchParams({ words: kept.words, most: String(kept.most || PAGE) });
    kept.found = kept.words || kept.most ? await get(`conversations?${query}`) : null;
    show();
  });

  let timer = 0;
  const searchSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE);
  };
  const label = "Search conversations";
  const input = h("input", { type: "search", "aria-label": label, placeholder: label });
  input.value = kept.words;
  input.addEventListener("input", () => {
    Object.assign(kept, { words: input.value.trim(), most: 0 });
    searchSoon();
  });

  const fresh = h("a.button", { href: "#/chat" }, icon("plus"), "New chat");
  const element = h("nav.conversations", { "aria-label": "Conversations" }, fresh, input, list);
  element.addEventListener("scroll", () => (kept.scrollTop = element.scrollTop));
  const restoreScroll = () => (element.scrollTop = kept.scrollTop);
  requestAnimationFrame(restoreScroll);

  /** An answer brings news ten times a second, so a search waits for a pause in it. */
  const refresh = () => {
    show();
    if (kept.words || kept.most || kept.found) searchSoon();
  };
  const reveal = () => {
    restoreScroll();
    fresh.focus({ preventScroll: true });
  };
  return { element, refresh, reveal };
}
