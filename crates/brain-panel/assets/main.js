// The frame around the views: tabs, banners, and toasts for cards that wait elsewhere.

import { activityView } from "./activity.js";
import { listen, news, shared } from "./api.js";
import { chatView } from "./chat.js";
import { fill, h, region } from "./dom.js";
import { clearToast, toast } from "./feedback.js";
import { findingsView } from "./findings.js";
import { icon } from "./icons.js";
import { empty } from "./parts.js";
import { reachView } from "./reach.js";
import { reportsView } from "./reports.js";
import { settingsView } from "./settings.js";
import { shieldAgainstDoubleTaps } from "./taps.js";
import { terminalView } from "./terminal.js";
import { sentence } from "./text.js";
import { isFirstRun, welcomeView } from "./welcome.js";

const TABS = {
  chat: "Chat",
  terminal: "Terminal",
  findings: "Findings",
  reports: "Reports",
  activity: "Activity",
  reach: "Reach",
  settings: "Settings",
};
const VIEWS = {
  chat: chatView,
  terminal: terminalView,
  findings: findingsView,
  reports: reportsView,
  activity: activityView,
  reach: reachView,
  settings: settingsView,
  welcome: welcomeView,
};
const main = document.querySelector("#view");
const toasts = new Map();
let view = null;

function place() {
  const [, name, part] = location.hash.split("/");
  return Object.hasOwn(VIEWS, name) ? { name, part: part || undefined } : { name: "chat" };
}

const tabs = region("div.tabs", ({ current, waiting }) =>
  Object.entries(TABS).map(([name, label]) =>
    h(
      "a",
      { href: `#/${name}`, "aria-current": name === current && "page", "data-key": name },
      icon(name),
      h("span", label),
      name === "chat" && waiting > 0 && h("span.dot", waiting, h("span.hidden", " waiting")),
    ),
  ),
);
const MODES = { on: "Acts without asking", stale: "Terminal is not asking", off: "Asks first" };
const mode = region(
  "span",
  (now) =>
    now &&
    h(`a.badge.${now === "off" ? "plain" : "ask"}`, { href: "#/settings/switch" }, MODES[now]),
);
const banners = region("div", (lines) =>
  lines.map(([kind, words]) => h(`p.banner.${kind}`, words)),
);

function announceCards() {
  const { name, part } = place();
  const home = (card) => String(card.conversation ?? "others");
  const elsewhere = (shared.chats?.waiting ?? []).filter(
    (card) => name !== "chat" || part !== home(card),
  );
  for (const [key, element] of toasts) {
    if (elsewhere.some((card) => home(card) === key)) continue;
    element.remove();
    toasts.delete(key);
  }
  for (const card of elsewhere) {
    if (toasts.has(home(card))) continue;
    const title = shared.chats.conversations.find((it) => it.id === card.conversation)?.title;
    const action = { label: "Show", run: () => (location.hash = `#/chat/${home(card)}`) };
    toasts.set(home(card), toast(`${title ? `“${title}”` : card.agent} needs your OK.`, action, 0));
  }
}

function drawFrame() {
  const standing = shared.settings?.standing;
  const waiting = shared.chats?.waiting.length ?? 0;
  tabs.show({ current: place().name, waiting });
  mode.show(
    standing
      ? standing.switch
        ? "on"
        : standing.stale_terminals.length > 0
          ? "stale"
          : "off"
      : null,
  );
  const lines = [
    ["deny", view && shared.trouble],
    [
      "deny",
      standing?.paused_by &&
        `All agents are paused, by ${standing.paused_by}. You can resume them under Settings.`,
    ],
    [
      "deny",
      standing?.paused_agents.length > 0 &&
        `Paused after opening a door: ${standing.paused_agents.join(", ")}. See why on Reach, and resume under Settings.`,
    ],
    [
      "info",
      standing?.is_demo &&
        "Demo: a made-up house. The decisions are real, and nothing is switched.",
    ],
    [
      "ask",
      standing?.house_trouble &&
        "Home Assistant is not available, so agents' calls are refused. brAIn connects again by itself.",
    ],
    [
      "deny",
      standing?.settings_trouble &&
        `Every change is refused until the settings are mended. ${sentence(standing.settings_trouble)}`,
    ],
  ];
  banners.show(lines.filter(([, words]) => words));
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${TABS[place().name] ?? "Welcome"} · brAIn`;
  announceCards();
}

function navigate() {
  if (!shared.settings || !shared.chats) return;
  if (!view && location.hash === "" && isFirstRun(shared.settings))
    history.replaceState(null, "", "#/welcome");
  if (!view && location.hash === "" && shared.settings.standing.is_demo)
    history.replaceState(null, "", "#/reach");
  const [{ name, part }, isFirst] = [place(), !view];
  view = VIEWS[name](part);
  clearToast();
  fill(main, view.element);
  main.scrollTop = 0;
  Object.values(view.on).forEach((update) => update?.());
  if (view.focus || !isFirst) (view.focus ?? main).focus();
  drawFrame();
}

for (const topic of ["chats", "settings", "activity", "connection"]) {
  news.addEventListener(topic, () => {
    if (view) view.on[topic]?.();
    else if (shared.trouble)
      fill(main, empty("warning", "The panel can't open", h("p", shared.trouble)));
    else navigate();
    drawFrame();
  });
}
addEventListener("hashchange", navigate);
document.querySelector("#tabs").append(tabs);
document.querySelector("#mode").append(mode);
document.querySelector("#banners").append(banners);
drawFrame();
shieldAgainstDoubleTaps();
listen();
