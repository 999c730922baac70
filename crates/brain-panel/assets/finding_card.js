// One finding.

import { post } from "./api.js";
import { h, region } from "./dom.js";
import { kindNamed } from "./finding_kinds.js";
import { button, end, isShared, order } from "./finding_orders.js";
import { appliedPart, planPart, workingPart } from "./finding_plan.js";
import { remedyControl } from "./finding_remedies.js";
import { badge, technical, when, withCode } from "./parts.js";
import { revealed } from "./text.js";

/** @import { Finding } from "./finding_types.js" */

/** @param {Finding} finding */
async function discuss(finding) {
  const text = "What is going on here, and what would you change?";
  const started = await post("chats", { text, finding: finding.id });
  location.hash = `#/chat/${started.id}`;
}

/** @param {Finding} finding */
function actions(finding) {
  if (finding.status === "ended") return button("", "Reopen", () => order(finding, "reopen"));
  if (finding.status !== "open") return null;
  const isProposal = finding.kind === "proposal";
  const isClaudes = Boolean(finding.about) || isProposal;
  const [style, label] =
    finding.fix?.plan || isProposal ? ["link", "Plan again"] : ["primary", "Fix it"];
  return [
    isClaudes &&
      !finding.about?.is_owners &&
      button(style, label, () => order(finding, { plan: null })),
    finding.remedies.map(remedyControl),
    isClaudes && button("link", "Discuss", () => discuss(finding)),
    button("link", "End", () => end([finding])),
  ];
}

/** @param {Finding} finding */
function mark({ status, kind }) {
  if (status === "fixed") return badge("allow", kind === "proposal" ? "Accepted" : "Fixed");
  if (status === "ended") return badge("plain", "Ended");
  return badge(kindNamed(kind).tone, kindNamed(kind).name);
}

/** @param {Finding} finding */
function words(finding) {
  const { count, first_seen, last_seen } = finding;
  const seen = count > 1 ? [`${count} times, last `, when(last_seen)] : when(first_seen);
  return [
    h("div.line", mark(finding), h("span.seen.muted", seen)),
    h("h2", revealed(finding.title)),
    finding.detail && h("p.muted", withCode(revealed(finding.detail))),
  ];
}

/** @param {{finding: Finding, isInGroup: boolean}} shown */
function controls({ finding, isInGroup }) {
  const { plan, applied } = finding.fix ?? {};
  const isGroups = isInGroup && isShared(finding, plan);
  const isWaiting = finding.status === "open" && !finding.is_busy && !isGroups;
  return [
    applied && appliedPart(finding, applied),
    plan && isWaiting && planPart(finding, plan),
    finding.is_busy ? workingPart(finding) : h("div.buttons", actions(finding)),
  ];
}

/** @param {number} id */
export function findingCard(id) {
  const [top, bottom, ids] = [region("div", words), region("div", controls), h("code")];
  const more = technical(ids);
  const attributes = { tabindex: -1, "data-place": id };
  const element = h("article.card.finding", attributes, top, more, bottom);
  /** @type {(finding: Finding, isInGroup: boolean) => HTMLElement} */
  const show = (finding, isInGroup) => {
    top.show(finding);
    ids.textContent = revealed(finding.technical);
    more.hidden = !finding.technical;
    // An agent that keeps trying changes these, and must not have the buttons redrawn under a finger.
    const steady = { ...finding, count: 0, last_seen: "", technical: "" };
    const about = finding.about;
    bottom.show({ finding: { ...steady, about }, isInGroup });
    return element;
  };
  return { element, show };
}
