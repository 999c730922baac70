// Shows the view that the address names, and passes the daemon's news on to it.

import { activityView } from "./activity.js";
import { listen, news, shared } from "./api.js";
import { chatView } from "./chat.js";
import { byId, fill, h } from "./dom.js";
import { clearToast } from "./feedback.js";
import { findingsView } from "./findings.js";
import { drawFrame } from "./frame.js";
import { followOuterAddress } from "./ingress.js";
import { overviewView } from "./overview.js";
import { empty } from "./parts.js";
import { reachView } from "./reach.js";
import { reportsView } from "./reports.js";
import { settingsView } from "./settings.js";
import { shieldAgainstDoubleTaps } from "./taps.js";
import { terminalView } from "./terminal.js";
import { isFirstRun, welcomeView } from "./welcome.js";

/** @import { Place } from "./frame.js" */
/** @import { Topic, View } from "./types.js" */

/** @type {Record<string, (part: string | undefined) => View>} */
const VIEWS = {
  overview: overviewView,
  chat: chatView,
  terminal: terminalView,
  findings: findingsView,
  reports: reportsView,
  activity: activityView,
  reach: reachView,
  settings: settingsView,
  welcome: welcomeView,
};
/** @type {Topic[]} */
const TOPICS = ["chats", "settings", "house", "activity", "findings", "connection"];

const main = byId("view");
/** @type {View | null} */
let view = null;
// It stays to be offered until Home Assistant is up, and only to someone who has gone nowhere else.
let mayWelcome = location.hash === "";

/** @returns {Place} */
function place() {
  const [, name, part] = location.hash.split("?")[0].split("/");
  return Object.hasOwn(VIEWS, name) ? { name, part: part || undefined } : { name: "overview" };
}

function navigate() {
  if (!shared.settings || !shared.chats) return;
  mayWelcome &&= location.hash === "";
  if (mayWelcome && isFirstRun(shared.settings)) history.replaceState(null, "", "#/welcome");
  const { name, part } = place();
  const isFirst = !view;
  view = VIEWS[name](part);
  clearToast();
  fill(main, view.element);
  main.scrollTop = 0;
  Object.values(view.on).forEach((update) => update?.());
  if (view.focus || !isFirst) (view.focus ?? main).focus();
  drawFrame(place(), true);
}

/** @param {Topic} topic */
function hear(topic) {
  if (!view && shared.trouble)
    fill(main, empty("warning", "The panel can't open", h("p", shared.trouble)));
  else if (!view || (mayWelcome && location.hash === "" && isFirstRun(shared.settings))) navigate();
  else view.on[topic]?.();
  drawFrame(place(), Boolean(view));
}

TOPICS.forEach((topic) => news.addEventListener(topic, () => hear(topic)));
addEventListener("hashchange", navigate);
drawFrame(place(), false);
shieldAgainstDoubleTaps();
followOuterAddress();
listen();
