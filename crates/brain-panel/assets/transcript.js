// One conversation's events, drawn as they come.

import { get, inTurn, post } from "./api.js";
import { approvalCard } from "./cards.js";
import { fill, h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, empty, markdown, notice } from "./parts.js";
import { deed } from "./request.js";
import { sentence } from "./text.js";

function tool({ what, targets, refused }) {
  const aim = [h("span", deed(what)), h("code.clip", targets.join(", "))];
  if (!refused) return h("p.tool", icon("check"), aim);
  return h(
    "div.refusal",
    h("p.tool", badge("ask", "Not permitted"), aim),
    h(
      "p",
      refused.replace(/^Not permitted: (.)/, (_, first) => first.toUpperCase()),
    ),
  );
}

const DRAW = {
  said: ({ text }) => h("p.said", h("span.hidden", "You: "), text),
  began: ({ confinement }) =>
    confinement.includes("NOT") && h("p.tool", icon("warning"), sentence(confinement)),
  text: ({ text }) => h("div.prose", text.map(markdown)),
  tool,
  card: ({ card }) => card && approvalCard(card),
  offer: ({ finding, title, steps }) => {
    const onclick = acting(() =>
      post(`findings/${finding}`, { plan: steps }).then(
        () => (location.hash = `#/findings/${finding}`),
      ),
    );
    return h(
      "div.offer",
      h(
        "span.grow",
        h("strong", title),
        h("span.muted", "This only makes a plan, for you to apply."),
      ),
      h("button", { onclick }, "Plan this change"),
    );
  },
  proposal: ({ finding, title }) =>
    h(
      "div.offer",
      h(
        "span.grow",
        h("strong", title),
        h("span.muted", "A proposal. Nothing changes until you accept it."),
      ),
      h("a.button", { href: `#/findings/${finding}` }, "Review"),
    ),
  note: ({ text }) => notice("ask", text),
  ended: ({ error }) =>
    error &&
    (error === "it was stopped"
      ? h("p.tool", icon("stop"), "Stopped.")
      : notice("deny", sentence(error))),
};

// What only says again how a card ended.
const repeatsCard = (event, last) =>
  event.event === "tool" &&
  (event.refused
    ? /^Not permitted: .*card \d+/.test(event.refused)
    : last?.card?.status === "allowed" && last.card.what === event.what);

export function transcript(id, onState) {
  const element = h("div.transcript", { role: "log", "aria-label": "Conversation" });
  const working = h("p.working", { hidden: true }, "Claude is working…");
  const events = [];
  const rows = [];
  const cutOff = notice(
    "ask",
    "This answer was cut off, as brAIn stopped. Send a message to go on.",
  );
  cutOff.hidden = true;
  element.append(working, cutOff);
  element.refresh = inTurn(async () => {
    const waiting = events.findIndex((it) => it.card?.status === "waiting");
    const from = waiting >= 0 ? waiting : Math.max(0, events.length - 1);
    const now = await get(`chats/${id}?from=${from}`).catch(() => null);
    if (!now) return;
    if (!now.channel)
      fill(
        element,
        empty("chat", "This conversation is gone", h("p", "Conversations are kept for 90 days.")),
      );
    const scroller = element.closest(".scroller");
    const isAtEnd =
      scroller && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    now.events.forEach((event, offset) => {
      const place = from + offset;
      events[place] = event;
      if (!rows[place])
        working.before(
          (rows[place] = region(
            "div.event",
            (it) => !repeatsCard(it, events[place - 1]) && DRAW[it.event]?.(it),
          )),
        );
      rows[place].show(event);
    });
    const isWaiting = events.some((it) => it.card?.status === "waiting");
    cutOff.hidden = now.answering || events.length === 0 || events.at(-1).event === "ended";
    working.hidden = !now.answering || isWaiting;
    // A screen reader reads the answer once it is whole.
    element.ariaBusy = String(!working.hidden);
    onState(now);
    if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
  });
  return element;
}
