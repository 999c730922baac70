// What the scheduled runs came to.

import { get, inTurn, post, shared } from "./api.js";
import { fill, h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { badge, empty, failed, markdown, notice, when } from "./parts.js";

/** @import { Markdown, Report, Schedule, View } from "./types.js" */

/**
 * Each heading begins a card.
 * @param {Markdown[]} text
 */
function insightCards(text) {
  /** @type {Markdown[][]} */
  const cards = [];
  for (const node of text) {
    if (node[0] === "h3" || cards.length === 0) cards.push([]);
    cards.at(-1)?.push(node);
  }
  return h(
    "div.insights",
    cards.map((nodes) => h("div.prose.plan", nodes.map(markdown))),
  );
}

/** @param {Report} report */
function body({ run, status, text }) {
  if (status === "running") return h("p.working", { role: "status" }, "Working on it…");
  if (status === "failed")
    return notice(
      "deny",
      h("span", text.flatMap((it) => (typeof it === "string" ? it : it[2])).map(markdown)),
    );
  return run === "insights" ? insightCards(text) : h("div.prose", text.map(markdown));
}

/** @param {{title: string, set: Schedule, reports: Report[]}} routine */
function card({ title, set, reports: [last, ...earlier] }) {
  const run = h(
    "button.link",
    {
      "aria-label": `Run ${title} now`,
      "data-key": "run",
      onclick: acting(() => post("reports", set.run)),
    },
    "Run now",
  );
  const older = (/** @type {Report} */ report) =>
    h("div.plan", h("p.muted", when(report.began)), body(report));
  return [
    h(
      "div.line",
      h("h2", title),
      !set.enabled && badge("plain", "Off"),
      last && h("span.seen.muted", when(last.began)),
    ),
    last
      ? body(last)
      : h(
          "p.muted",
          `The first comes at ${set.at}${set.day === "daily" ? "" : ` on ${DAYS[set.day]}`}.`,
        ),
    earlier.length > 0 &&
      h("details.group", h("summary", `Earlier (${earlier.length})`), h("div", earlier.map(older))),
    last?.status !== "running" && h("div.buttons", run),
  ];
}

/** @type {Record<string, string>} */
export const DAYS = {
  daily: "Every day",
  ...Object.fromEntries(
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"].map((day) => [
      day.toLowerCase(),
      day,
    ]),
  ),
};

/** @returns {View} */
export function reportsView() {
  const state = h("div");
  const cards = shared.settings.schedules.map(() => region("article.card", card));
  const draw = (/** @type {Report[]} */ reports) => {
    shared.settings.schedules.forEach(({ title, set }, place) => {
      const its = reports.filter((report) => report.run === set.run);
      cards[place].hidden = its.length === 0 && !set.enabled;
      cards[place].show({ title, set, reports: its });
    });
    const isEmpty = cards.every((it) => it.hidden);
    fill(
      state,
      isEmpty &&
        empty("reports", "No reports", h("p", "A morning brief or a weekly report would be here.")),
    );
  };
  const update = inTurn(() => get("reports").then(draw, (error) => fill(state, failed(error))));
  const top = h(
    "div.line",
    h("p.grow.muted", "A morning brief, insight cards and more can run on a schedule."),
    h("a.button", { href: "#/settings/schedules" }, "Choose"),
  );
  cards.forEach((it) => (it.hidden = true));
  return {
    element: h("div.page", h("h1.hidden", "Reports"), top, state, cards),
    on: { activity: update, settings: update },
  };
}
