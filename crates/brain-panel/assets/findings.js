// Findings: when the house was checked, a filter, and the list.

import { get, inTurn } from "./api.js";
import { byId, fill, h, region } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { kindNamed } from "./finding_kinds.js";
import { findingList } from "./finding_list.js";
import { checkHouse } from "./finding_orders.js";
import { icon } from "./icons.js";
import { empty, failed, field, notice, when } from "./parts.js";
import { steadying } from "./steady.js";
import { hasWords } from "./text.js";

/** @import { Finding, FindingList } from "./finding_types.js" */
/** @import { View } from "./types.js" */

const UNCHECKED = "The house has not been checked yet";
const FIRST_CHECK = "brAIn checks it ten minutes after it starts, or when you press Check now.";

/** @param {string | null} checked */
const lastCheck = (checked) => [
  checked && ["Last checked: ", when(checked), ". "],
  "brAIn checks every hour.",
];

/** @param {{isChecked: boolean, isEmpty: boolean, isFiltered: boolean}} state */
function remark({ isChecked, isEmpty, isFiltered }) {
  if (isEmpty && isFiltered) return empty("findings", "No open finding matches");
  if (isChecked && !isEmpty) return null;
  if (!isEmpty) return notice("ask", `${UNCHECKED}. ${FIRST_CHECK}`);
  if (!isChecked) return empty("findings", UNCHECKED, h("p", FIRST_CHECK));
  const what = "A broken automation, a device that has gone quiet, or a try at the tripwire";
  return empty("check", "Nothing needs your attention", h("p", `${what} would be listed here.`));
}

/** @param {() => void} oninput */
function findingFilter(oninput) {
  const words = h("input", { type: "search", oninput });
  const kinds = h("select", { oninput });
  const element = h(
    "div.finding-filter",
    { hidden: true },
    field("Search", words),
    field("Kind", kinds),
  );
  let known = "";

  /** @param {Finding[]} findings */
  function show(findings) {
    const chosen = kinds.value;
    const all = [...new Set([...findings.map((it) => it.kind), chosen])].filter(Boolean);
    element.hidden = all.length === 0 && !words.value;
    if (known === all.join()) return;
    known = all.join();
    const options = all.map((kind) => h("option", { value: kind }, kindNamed(kind).name));
    fill(kinds, h("option", { value: "" }, "All kinds"), options);
    kinds.value = chosen;
  }

  /** @param {Finding} it */
  const isWanted = (it) =>
    ["", it.kind].includes(kinds.value) &&
    hasWords(words.value, it.title, it.detail, it.technical, it.about?.notes?.cause);
  return { element, show, isWanted, isSet: () => Boolean(words.value.trim() || kinds.value) };
}

/**
 * @param {string} [chosen] The id of the finding to show first.
 * @returns {View}
 */
export function findingsView(chosen) {
  /** @type {FindingList | undefined} */
  let now;
  const [list, filter] = [findingList(), findingFilter(draw)];
  const [checked, state, trouble] = [region("p.muted", lastCheck), region("div", remark), h("div")];
  const steadily = steadying(list.element, byId("view"));

  function draw() {
    if (!now) return;
    fill(trouble);
    checked.show(now.checked);
    filter.show(now.findings);
    list.show(now, filter.isWanted);
    const isChecked = Boolean(now.checked);
    state.show({ isChecked, isEmpty: list.isEmpty(), isFiltered: filter.isSet() });
  }

  /** @param {FindingList} fresh */
  function take(fresh) {
    const isFirst = !now;
    now = fresh;
    steadily(draw);
    if (!isFirst || !chosen) return;
    if (fresh.findings.some((it) => String(it.id) === chosen)) list.reveal(Number(chosen));
    else toast("That finding has gone, since its problem has.");
  }

  const activity = inTurn(() => get("findings").then(take, (it) => fill(trouble, failed(it))));
  const onclick = acting(() => checkHouse().then(() => toast("The house is checked.")));
  const top = h(
    "div.line.finding-top",
    checked,
    h("button", { onclick }, icon("check"), "Check now"),
  );
  const heading = h("h1.hidden", "Findings");
  const element = h("div.page", heading, top, trouble, filter.element, state, list.element);
  // A revoked token or a resumed agent takes its button away, and that is news of the settings.
  return { element, on: { activity, settings: activity } };
}
