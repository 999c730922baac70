// Findings that have one cause, with what can be done about all of them at once.

import { h, region } from "./dom.js";
import { kindNamed } from "./finding_kinds.js";
import { button, end, isShared, planTogether, protect, wishesOf } from "./finding_orders.js";
import { planPart, workingPart } from "./finding_plan.js";
import { badge } from "./parts.js";
import { arrange } from "./steady.js";
import { listed, revealed } from "./text.js";

/** @import { Finding, Group } from "./finding_types.js" */

/** @type {(open: Finding[], maxSteps: number, hasPlan: boolean) => HTMLElement} */
function actions(open, maxSteps, hasPlan) {
  const remedies = open.flatMap((it) => it.remedies);
  const doors = remedies.flatMap((it) => (it.remedy === "protect" ? it.entity_id : []));
  // Those without a known fix each need Claude, so they are planned one by one.
  const known = open.filter((it) => wishesOf(it).length > 0).slice(0, maxSteps);
  const fix =
    known.length === open.length ? `Fix all ${open.length}` : `Fix ${known.length} of them`;
  return h(
    "div.buttons",
    doors.length > 0 && button("primary", `Protect all ${doors.length}`, () => protect(doors)),
    known.length > 1 &&
      button(hasPlan ? "link" : "primary", hasPlan ? "Plan again" : fix, () => planTogether(known)),
    open.length > 0 && button("", `End all ${open.length}`, () => end(open)),
  );
}

/** @param {{group: Group, maxSteps: number}} shown */
function summary({ group: { kind, cause, members }, maxSteps }) {
  const { tone, name, many } = kindNamed(kind);
  const open = members.filter((it) => it.status === "open");
  const subjects = new Set(open.flatMap((it) => it.about?.notes?.subject || []));
  const names = listed([...subjects], 6);
  const lead = kind === "missing" ? "Named by " : "";
  const made = (/** @type {Finding} */ it) => Date.parse(it.fix?.plan?.made ?? "");
  const hosts = open.filter((it) => isShared(it, it.fix?.plan));
  const host = hosts.toSorted((one, other) => made(one) - made(other)).at(-1);
  const busy = members.find((it) => it.is_busy);
  return [
    h("div.line", badge(tone, name)),
    h(
      "h2",
      open.length > 1
        ? `${open.length} ${many}.`
        : `${open.length ? "One" : "None"} of these is left.`,
    ),
    cause && h("p", revealed(cause)),
    names && h("p.muted", revealed(`${lead}${names}.`)),
    !busy && host?.fix?.plan && planPart(host, host.fix.plan),
    busy ? workingPart(busy) : actions(open, maxSteps, Boolean(host)),
  ];
}

/** @param {string} key */
export function groupCard(key) {
  const [top, label, cards] = [region("div", summary), h("summary"), h("div")];
  const fold = h("details.members", label, cards);
  const element = h("section.card.finding-group", { tabindex: -1, "data-place": key }, top, fold);
  /** @type {(group: Group, maxSteps: number, members: HTMLElement[]) => HTMLElement} */
  const show = (group, maxSteps, members) => {
    // Each check sees them again, which is no reason to redraw.
    const steady = group.members.map((it) => ({ ...it, last_seen: "" }));
    top.show({ group: { ...group, members: steady }, maxSteps });
    label.textContent = `Show each of the ${members.length}`;
    arrange(cards, members);
    return element;
  };
  return { show };
}
