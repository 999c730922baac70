// The chat: conversations on one side, and one of them on the other.

import { get, inTurn, post, refreshChats, shared } from "./api.js";
import { approvalCard } from "./cards.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, empty, when } from "./parts.js";
import { transcript } from "./transcript.js";

const IDEAS = [
  "Which lights are still on?",
  "Why did an automation fail last night?",
  "Dim the hall light after sunset",
];
const draft = (id) => `brain-draft-${id}`;

function row(current, id, title, isWaiting, remark) {
  const attributes = {
    href: `#/chat/${id}`,
    "aria-current": String(id) === current && "page",
    "data-key": id,
  };
  return h(
    "li",
    h(
      "a",
      attributes,
      h("span.clip", title),
      isWaiting ? badge("ask", "Needs your OK") : h("span.muted", remark),
    ),
  );
}

function rows(current, { conversations, waiting }) {
  const waits = (id) => waiting.some((card) => card.conversation === id);
  const remark = (it) => [
    it.channel !== "chat" && `${it.channel.split(":")[0]} · `,
    it.answering ? "Answering…" : when(it.at),
  ];
  return [
    row(current, "others", "Other agents", waits(null), "Cards from tokens and the terminal"),
    conversations.map((it) => row(current, it.id, it.title, waits(it.id), remark(it))),
  ];
}

function composer(id) {
  const input = h(
    "textarea",
    { rows: 1, "aria-label": "Message", placeholder: "Ask Claude about your home" },
    sessionStorage.getItem(draft(id)),
  );
  const send = h("button.primary.round", { "aria-label": "Send" }, icon("send"));
  const stop = h(
    "button.round",
    {
      type: "button",
      "aria-label": "Stop",
      hidden: true,
      onclick: acting(() => post(`chats/${id}/stop`)),
    },
    icon("stop"),
  );
  const onsubmit = acting(async () => {
    const text = input.value;
    if (!text.trim() || send.hidden) return;
    const started = await post("chats", { text, conversation: id ? Number(id) : null });
    input.value = input.value.startsWith(text) ? input.value.slice(text.length) : input.value;
    sessionStorage.removeItem(draft(id));
    location.hash = `#/chat/${started.id}`;
    await refreshChats();
  });
  const form = h("form.composer", { onsubmit }, input, send, stop);
  input.addEventListener("input", () => sessionStorage.setItem(draft(id), input.value));
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit(send);
  });
  const follow = ({ answering, channel }) => {
    [send.hidden, stop.hidden, form.hidden] = [
      answering,
      !answering,
      !["chat", "discuss", "task"].includes(channel),
    ];
  };
  return { form, input, follow };
}

function opening(input) {
  const suggest = (idea) =>
    h("button", { onclick: () => ((input.value = idea), input.focus()) }, idea);
  const element = region("div.opening", (standing) => {
    const manner = standing.switch
      ? "It acts without asking, within what you have protected."
      : "It reads freely, and asks before it changes anything.";
    const words = standing.is_demo
      ? "In the demo, no Claude is started. Open Other agents to answer a card."
      : manner;
    return empty(
      "chat",
      "Ask Claude about your home",
      h("p", words),
      !standing.is_demo && h("div.buttons", IDEAS.map(suggest)),
    );
  });
  return Object.assign(element, { refresh: () => element.show(shared.settings.standing) });
}

function otherAgents() {
  const element = h("div.transcript");
  const none = empty(
    "shield",
    "No cards from other agents",
    h("p", "When an agent with a token needs your OK, it appears here."),
    h("a.button", { href: "#/settings/tokens" }, "Give an agent a token"),
  );
  const shown = new Map();
  element.refresh = inTurn(async () => {
    const cards = await get("cards").catch(() => null);
    if (!cards) return;
    // Each keeps its place, so that no card slides under a finger that was aimed at another.
    for (const card of cards) {
      if (!shown.has(card.id)) {
        shown.set(
          card.id,
          region("div.event", (it) => approvalCard(it, { namesAgent: true })),
        );
        const last = [...element.querySelectorAll(".approval")].at(-1)?.parentElement;
        if (card.status !== "waiting") element.append(shown.get(card.id));
        else if (last) last.after(shown.get(card.id));
        else element.prepend(shown.get(card.id));
      }
      shown.get(card.id).show(card);
    }
    if (shown.size === 0) element.append(none);
    else none.remove();
  });
  return element;
}

export function chatView(id) {
  const writing = composer(id);
  const content =
    id === "others" ? otherAgents() : id ? transcript(id, writing.follow) : opening(writing.input);
  const list = region("ul", (chats) => rows(id, chats));
  const title = h("h1.clip");
  const toggle = h(
    "button.round",
    { "aria-label": "Conversations", "aria-expanded": "false" },
    icon("menu"),
  );
  const fresh = h("a.button", { href: "#/chat" }, icon("plus"), "New chat");
  const side = h("nav.conversations", { "aria-label": "Conversations" }, fresh, list);
  const scroller = h(
    "div.scroller",
    { tabindex: 0, role: "group", "aria-label": "Messages" },
    content,
  );
  const element = h(
    "div.chat",
    side,
    h("div.thread", h("div.heading", toggle, title), scroller, id !== "others" && writing.form),
  );
  const open = (isOpen) =>
    (toggle.ariaExpanded = String(element.classList.toggle("is-listing", isOpen)));
  toggle.addEventListener("click", () => (open(true), fresh.focus()));
  side.addEventListener("click", () => open(false));
  const chats = () => {
    const { conversations, waiting } = shared.chats;
    list.show({ conversations, waiting });
    title.textContent =
      id === "others"
        ? "Other agents"
        : (conversations.find((it) => String(it.id) === id)?.title ?? "New chat");
    content.refresh();
  };
  const focus = id !== "others" && matchMedia("(pointer: fine)").matches ? writing.input : null;
  return { element, focus, on: { chats, settings: id ? null : content.refresh } };
}
