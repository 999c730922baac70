// What surrounds every view: the tabs, the banners, and a toast for cards that wait elsewhere.

import { shared } from "./api.js";
import { drawBanners } from "./banners.js";
import { byId, h, region } from "./dom.js";
import { toast } from "./feedback.js";
import { icon } from "./icons.js";
import { askerOf } from "./waiting.js";

/** @import { IconName } from "./icons.js" */
/** @import { Standing } from "./types.js" */

/** @typedef {{name: string, part?: string}} Place */

/** @type {[IconName, string][]} */
const TABS = [
  ["overview", "Overview"],
  ["chat", "Chat"],
  ["terminal", "Terminal"],
  ["findings", "Findings"],
  ["reports", "Reports"],
  ["activity", "Activity"],
  ["reach", "Reach"],
  ["settings", "Settings"],
];
// A phone has no room for these tabs, so the overview links to them.
const MINOR_TABS = ["terminal", "reports"];

/** @typedef {{current: string, conversation: string, waiting: number, alarms: number}} TabState */

/** @param {TabState} state */
function drawTabs({ current, conversation, waiting, alarms }) {
  return TABS.map(([name, label]) =>
    h(
      `a.${MINOR_TABS.includes(name) ? "minor" : ""}`,
      {
        href: name === "chat" && conversation ? `#/chat/${conversation}` : `#/${name}`,
        "aria-current": name === current && "page",
        "data-key": name,
      },
      icon(name),
      h("span", label),
      name === "overview" && waiting > 0 && h("span.dot", waiting, h("span.hidden", " waiting")),
      name === "findings" &&
        alarms > 0 &&
        h("span.dot.alarm", alarms, h("span.hidden", " about security")),
    ),
  );
}

/** @param {Standing | undefined} standing */
function modeOf(standing) {
  if (!standing) return null;
  if (standing.switch) return "Acts without asking";
  if (standing.stale_terminals.length > 0) return "Terminal is not asking";
  return standing.stale_chats.length > 0 ? "A chat is not asking" : "Asks first";
}

/** @param {string | null} words */
const drawMode = (words) =>
  words &&
  h(`a.badge.${words === "Asks first" ? "plain" : "ask"}`, { href: "#/settings/switch" }, words);

const tabs = region("div.tabs", drawTabs);
const mode = region("span", drawMode);
byId("tabs").append(tabs);
byId("mode").append(mode);

let lastConversation = "";
let announced = "";
/** @type {HTMLElement | undefined} */
let cardToast;

/**
 * One toast stands for all such cards. Once it is dismissed, it comes back only when they change.
 * @param {Place} place
 */
function announceCards({ name, part }) {
  const isInSight = (/** @type {number | null} */ conversation) =>
    name === "overview" || (name === "chat" && part === String(conversation));
  const cards = (shared.chats?.waiting ?? []).filter((card) => !isInSight(card.conversation));
  const ids = cards.map((card) => card.id).join();
  if (ids === announced) return;
  announced = ids;
  cardToast?.remove();
  if (cards.length === 0) return;
  const [first] = cards;
  const isOne = cards.length === 1;
  const words = isOne ? `${askerOf(first)} needs your OK.` : `${cards.length} cards need your OK.`;
  const address = isOne && first.conversation ? `#/chat/${first.conversation}` : "#/overview";
  cardToast = toast(words, { label: "Show", run: () => (location.hash = address) }, 0);
}

/**
 * @param {Place} place
 * @param {boolean} hasView
 */
export function drawFrame(place, hasView) {
  if (place.name === "chat") lastConversation = place.part ?? "";
  const waiting = shared.chats?.waiting.length ?? 0;
  const alarms = shared.findings?.security.length ?? 0;
  tabs.show({ current: place.name, conversation: lastConversation, waiting, alarms });
  mode.show(modeOf(shared.settings?.standing));
  if (hasView) drawBanners();
  const title = TABS.find(([name]) => name === place.name)?.[1] ?? "Welcome";
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title} · brAIn`;
  announceCards(place);
}
