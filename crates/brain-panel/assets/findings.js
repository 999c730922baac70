// Findings, and Fix it.

import { get, inTurn, post } from "./api.js";
import { fill, h, region } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, diff, empty, failed, notice, when, withCode } from "./parts.js";
import { plural } from "./text.js";

// In the order in which they are listed.
const KINDS = {
  security: ["deny", "Security"],
  sighting: ["deny", "The Resident"],
  proposal: ["info", "Proposal"],
  unloaded: ["ask", "Not loaded"],
  failing: ["ask", "Failing"],
  missing: ["ask", "Missing"],
  unprotected: ["ask", "Not protected"],
  bypass: ["ask", "Way round the gate"],
  unavailable: ["ask", "Unavailable"],
  other: ["ask", "brAIn"],
  exposed: ["plain", "Exposed to Assist"],
  no_room: ["plain", "No room"],
};
// There can be dozens of these, so they are folded.
const FOLDED = {
  exposed: "Exposed to Assist, and reach something protected",
  no_room: "In no room",
  done: "Fixed or ended",
};
const LOOKS = { 1: "After a day", 7: "After a week", 30: "After a month" };
const SIGHTS = {
  holds: ["allow", "still fixed"],
  back: ["deny", "it was back"],
  could_not_check: ["ask", "could not check"],
};

const kindOf = ({ kind }) => (Object.hasOwn(KINDS, kind) ? kind : "other");
const order = (finding, what) => post(`findings/${finding.id}`, what);
const button = (spec, label, work) =>
  h(`button.${spec}`, { onclick: acting(work), "data-key": label }, label);
const undoing = (work) => ({
  label: "Undo",
  run: () => work().catch((error) => toast(error.message)),
});

async function undo(finding) {
  try {
    await order(finding, { undo: false });
  } catch (error) {
    if (!error.conflict) throw error;
    const words = h(
      "p",
      "Undoing overwrites a change that was made since, and keeps it under Activity.",
    );
    if (await confirmed("Overwrite a later change?", [words, diff(error.conflict)], "Undo anyway"))
      await order(finding, { undo: true });
  }
}

function steps(plan) {
  const step = (it) =>
    h("li", h("p", it.text), it.diff && diff(it.diff), it.replay && h("p.muted", it.replay.text));
  return plan.steps.length > 0 && h("ol.steps", plan.steps.map(step));
}

function planPart(finding, plan, folded) {
  const isProposal = finding.kind === "proposal";
  const apply = async () => {
    await order(finding, { apply: plan.made });
    toast(
      isProposal ? "Accepted." : "Applied.",
      undoing(() => undo(finding)),
      180_000,
    );
  };
  const ontoggle = (event) =>
    event.target.open ? folded.delete(plan.made) : folded.add(plan.made);
  return h(
    "details.plan",
    { open: !folded.has(plan.made), ontoggle },
    h(
      "summary",
      plan.steps.length > 0
        ? `The plan: ${plural(plan.steps.length, "step")}`
        : "No step can be offered",
    ),
    plan.remark && h("p.muted", `Claude says: ${plan.remark}`),
    steps(plan),
    plan.not_offered.map((why) => notice("ask", `Not offered. ${why}`)),
    plan.steps.length > 0 &&
      h(
        "div.buttons",
        button("primary", isProposal ? "Accept" : "Apply", apply),
        button("", "Cancel", (event) => (event.target.closest("details").open = false)),
      ),
  );
}

function appliedPart(finding, applied) {
  const isDone = applied.outcome === "done";
  const look = ({ days, due, found }) =>
    found
      ? badge(SIGHTS[found][0], `${LOOKS[days]}: ${SIGHTS[found][1]}`)
      : badge(
          "plain",
          `Looks again on ${new Date(due).toLocaleDateString([], { month: "short", day: "numeric" })}`,
        );
  const heading = {
    done: finding.status === "open" ? "Still open. The fix was applied " : "Applied ",
    undone: "Undone. It was applied ",
    failed: "Tried ",
    running: "Applying since ",
  };
  return h(
    "div.plan",
    h("p", h("strong", heading[applied.outcome], when(applied.at))),
    applied.trouble &&
      notice(applied.outcome === "failed" ? "deny" : "ask", withCode(applied.trouble)),
    isDone && h("details", h("summary", "What it did"), steps(applied.plan)),
    applied.looks.length > 0 && h("p.tally", applied.looks.map(look)),
    applied.calls.length > 0 && [
      h("p.muted", "It made these calls, which undoing does not reverse:"),
      h(
        "ul.paths",
        applied.calls.map((call) => h("li", h("code", call))),
      ),
    ],
    applied.restored.map((device) =>
      notice(device.is_back ? "allow" : "ask", h("code", device.entity_id), " ", device.text),
    ),
    h(
      "div.buttons",
      isDone && button("", "Undo the fix", () => undo(finding)),
      Object.keys(applied.before).length > 0 &&
        button("", "Put them back", () => order(finding, "put_back")),
    ),
  );
}

function actions(finding) {
  if (finding.status === "ended") return button("", "Reopen", () => order(finding, "reopen"));
  if (finding.status !== "open") return null;
  const { about, fix, kind } = finding;
  const isClaudes = Boolean(about) || kind === "proposal";
  const discuss = async () => {
    const started = await post("chats", {
      text: "What is going on here, and what would you change?",
      finding: finding.id,
    });
    location.hash = `#/chat/${started.id}`;
  };
  const end = () =>
    order(finding, "end").then(() =>
      toast(
        "Ended.",
        undoing(() => order(finding, "reopen")),
        180_000,
      ),
    );
  const protect = () =>
    post("settings", { protect: [about.entity_id] }).then(() => post("findings"));
  const isFirst = !fix?.plan && kind !== "proposal";
  return [
    isClaudes &&
      !about?.is_owners &&
      button(isFirst ? "primary" : "link", isFirst ? "Fix it" : "Plan again", () =>
        order(finding, { plan: null }),
      ),
    kind === "unprotected" && button("primary", "Protect it", protect),
    isClaudes && button("link", "Discuss", discuss),
    button("link", "End", end),
  ];
}

function card(finding, isBusy, folded) {
  const { plan, applied } = finding.fix ?? {};
  const mark =
    {
      fixed: ["allow", finding.kind === "proposal" ? "Accepted" : "Fixed"],
      ended: ["plain", "Ended"],
    }[finding.status] ?? KINDS[kindOf(finding)];
  const seen =
    finding.count > 1
      ? [`${finding.count} times, last `, when(finding.last_seen)]
      : when(finding.first_seen);
  return [
    h("div.line", badge(...mark), h("span.seen.muted", seen)),
    h("h2", finding.title),
    finding.detail && h("p.muted", withCode(finding.detail)),
    applied && appliedPart(finding, applied),
    plan && finding.status === "open" && !isBusy && planPart(finding, plan, folded),
    isBusy
      ? [
          h("p.working", { role: "status" }, "Working on it…"),
          h(
            "div.buttons",
            button("", "Stop", () => order(finding, "stop")),
          ),
        ]
      : h("div.buttons", actions(finding)),
  ];
}

export function findingsView(chosen) {
  const [cards, folded, main, state] = [new Map(), new Set(), h("div"), h("div")];
  const groups = Object.fromEntries(
    Object.keys(FOLDED).map((name) => [
      name,
      h("details.group", { hidden: true }, h("summary"), h("div")),
    ]),
  );
  const rank = (finding) => Object.keys(KINDS).indexOf(kindOf(finding));
  const draw = ({ findings, busy }) => {
    for (const [id, element] of cards) {
      if (findings.some((it) => it.id === id)) continue;
      element.remove();
      cards.delete(id);
    }
    for (const finding of findings.toSorted((one, other) => rank(one) - rank(other))) {
      const isNew = !cards.has(finding.id);
      if (isNew)
        cards.set(
          finding.id,
          region("article.card.finding", (it) => card(it.finding, it.isBusy, folded)),
        );
      const element = cards.get(finding.id);
      // One that has just been fixed stays where the person is looking.
      const group = groups[finding.status === "open" ? finding.kind : "done"];
      if (
        isNew ||
        finding.status === "ended" ||
        (finding.status === "open" && groups.done.contains(element))
      ) {
        const home = group?.lastChild ?? main;
        if (element.parentElement !== home) home.append(element);
      }
      element.show({
        finding: { ...finding, last_seen: finding.count > 1 && finding.last_seen },
        isBusy: busy.includes(finding.id),
      });
      if (isNew && String(finding.id) === chosen) {
        if (group) Object.assign(group, { open: true, hidden: false });
        element.classList.add("chosen");
        requestAnimationFrame(() => element.scrollIntoView());
      }
    }
    for (const [name, group] of Object.entries(groups)) {
      group.hidden = !group.lastChild.firstChild;
      group.firstChild.textContent = `${FOLDED[name]} (${group.lastChild.childElementCount})`;
    }
    fill(
      state,
      !main.firstChild &&
        empty(
          "check",
          "Nothing needs your attention",
          h(
            "p",
            "A broken automation, a device that has gone quiet, or a try at the tripwire would be listed here.",
          ),
        ),
    );
  };
  const activity = inTurn(() => get("findings").then(draw, (error) => fill(state, failed(error))));
  const check = h(
    "button",
    { onclick: acting(() => post("findings").then(() => toast("The house is checked."))) },
    icon("check"),
    "Check now",
  );
  const top = h(
    "div.line",
    h(
      "p.grow.muted",
      "brAIn checks the house every hour. Nothing is changed until you press Apply.",
    ),
    check,
  );
  return {
    element: h("div.page", h("h1.hidden", "Findings"), top, state, main, Object.values(groups)),
    on: { activity },
  };
}
