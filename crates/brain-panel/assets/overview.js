// The first view: what waits for the owner, what is protected, what agents did, and what is wrong.

import { get, post, quietly, refreshFindings, shared } from "./api.js";
import { UNREAD } from "./controls.js";
import { dateOf, startOf } from "./dates.js";
import { h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { gist } from "./journal.js";
import { nameOf } from "./names.js";
import { badge, notice, when } from "./parts.js";
import { pauseButton } from "./pause.js";
import { listed, plural } from "./text.js";
import { waitingCards } from "./waiting.js";
import { isFirstRun } from "./welcome.js";

/** @import { Content, Entry, FindingHeadline, FindingSummary } from "./types.js" */

/** @typedef {{done: number, unconfirmed: number, refused: number}} AgentTally */

const LATEST_ROWS = 5;
/** @type {Record<string, string>} */
const CHANNELS = { chat: "The chat", terminal: "The terminal", task: "Tasks" };

/** @type {(title: string, link: [string, string] | null, ...parts: Content[]) => HTMLElement} */
const tile = (title, link, ...parts) =>
  h(
    "section.card",
    { "aria-label": title },
    h("div.line", h("h2.grow", title), link && h("a.button.link", { href: link[1] }, link[0])),
    parts,
  );

/** @param {{guarded: string[], open: string[], rules: number, isFirst: boolean} | null} house */
function protection(house) {
  if (!house) return h("p.muted", UNREAD);
  const { guarded, open, rules, isFirst } = house;
  const href = isFirst ? "#/welcome" : "#/settings/protected";
  const choose = h("a", { href }, "Choose what to protect");
  if (guarded.length === 0)
    return notice("ask", "Nothing is protected, so agents can open every lock and door. ", choose);
  return [
    notice("allow", `Guarded against agents: ${listed(guarded)}.`),
    open.length > 0 && notice("ask", `Not protected: ${listed(open)}. `, choose),
    h(
      "p",
      h(
        "a",
        { href: "#/settings/rules" },
        rules > 0 ? plural(rules, "house rule") : "Add a house rule",
      ),
    ),
  ];
}

/** @param {FindingSummary | null} summary */
function trouble(summary) {
  if (!summary) return h("p.working", "Looking…");
  const { checked, open, security, gravest } = summary;
  const shown = [...security, ...gravest].slice(0, 3);
  const row = (/** @type {FindingHeadline} */ it) =>
    h(
      "li",
      it.kind === "security" && badge("deny", "Security"),
      h("a.grow", { href: `#/findings/${it.id}` }, it.title),
    );
  const check = acting(() => post("findings").finally(refreshFindings));
  return [
    !checked && notice("ask", "The house has not been checked yet."),
    checked && open === 0 && notice("allow", "Nothing needs your attention."),
    h("ul.items", shown.map(row)),
    open > shown.length && h("p.muted", `And ${open - shown.length} more.`),
    h(
      "div.line",
      h("p.grow.muted", checked && h("span", "Last checked: ", when(checked))),
      h("button", { onclick: check, "data-key": "check" }, "Check now"),
    ),
  ];
}

/** @param {{agents: Record<string, AgentTally>, rows: Entry[]}} today */
function doings({ agents, rows }) {
  /** @param {[string, AgentTally]} tally */
  const agent = ([who, { done, unconfirmed, refused }]) =>
    h(
      "li.tally",
      h(
        "a.grow",
        { href: `#/activity?${new URLSearchParams({ agent: who, from: dateOf(new Date()) })}` },
        Object.hasOwn(CHANNELS, who) ? CHANNELS[who] : who,
      ),
      done > 0 && badge("allow", `${done} done`),
      unconfirmed > 0 && badge("ask", `${unconfirmed} failed or unanswered`),
      refused > 0 && badge("deny", `${refused} refused`),
    );
  if (rows.length === 0) return h("p.muted", "No agent has tried to change anything today.");
  return [
    h("ul.items", Object.entries(agents).map(agent)),
    h(
      "div.latest",
      rows.map((row) => h("div.entry", h("div.gist", gist(row)))),
    ),
  ];
}

export function overviewView() {
  const waiting = waitingCards();
  const pause = pauseButton();
  const guards = region("div.stack", protection);
  const wrong = region("div.stack", trouble);
  const today = region("div.stack", doings);
  const element = h(
    "div.page.overview",
    h("div.line", h("h1.grow", "Overview"), pause),
    tile("Waiting for you", null, waiting.element),
    tile("Protected", ["Ways in", "#/reach"], guards),
    tile("Anything wrong?", ["All findings", "#/findings"], wrong),
    tile("Agents today", ["All activity", "#/activity"], today),
    h(
      "nav.buttons.minor-views",
      { "aria-label": "More" },
      h("a.button", { href: "#/reports" }, icon("reports"), "Reports"),
      h("a.button", { href: "#/terminal" }, icon("terminal"), "Terminal"),
    ),
  );
  const settings = () => {
    const { house, rules, standing } = shared.settings;
    pause.show(standing);
    guards.show(
      house && {
        guarded: [...new Set(house.protected.map(nameOf))],
        open: house.doors.map(nameOf),
        rules: rules.length,
        isFirst: isFirstRun(shared.settings),
      },
    );
  };
  const activity = quietly(async () => {
    const since = startOf(dateOf(new Date()));
    const [agents, { items: rows }] = await Promise.all([
      get(`journal/tally?since=${since}`),
      get(`journal?since=${since}&limit=${LATEST_ROWS}`),
    ]);
    today.show({ agents, rows });
  });
  const findings = () => wrong.show(shared.findings);
  return { element, on: { chats: waiting.refresh, settings, activity, findings } };
}
