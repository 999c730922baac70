// The journal: every request of an agent, and what came of it.

import { get, shared } from "./api.js";
import { startOf } from "./dates.js";
import { h } from "./dom.js";
import { listing } from "./listing.js";
import { nameOf } from "./names.js";
import { badge, empty, field, select, technical, when } from "./parts.js";
import { STEPS, asSent, paths, substance } from "./request.js";
import { listed } from "./text.js";

/** @import { Entry, Page, Tone } from "./types.js" */

/** @type {Record<Entry["outcome"], [Tone, string]>} */
const OUTCOMES = {
  refused: ["deny", "Refused"],
  held: ["ask", "Asked"],
  sent: ["plain", "Sent"],
  done: ["allow", "Done"],
  nothing: ["plain", "No effect"],
  failed: ["ask", "Failed"],
  unknown: ["plain", "No answer"],
};
const ENDINGS = {
  "": "Anything",
  done: "Done",
  failed: "Failed or no effect",
  refused: "Refused",
  asked: "Only asked",
};

/**
 * A row in one line.
 * @param {Entry} row
 */
export const gist = (row) => [
  row.step === "read" && row.outcome === "sent"
    ? badge("plain", "Read")
    : row.outcome === "held" && !row.card
      ? badge("plain", "In a draft")
      : badge(...OUTCOMES[row.outcome]),
  h("strong", row.headline),
  h("span.by.muted", h("span.clip", row.agent), when(row.at)),
];

/** @param {Entry} row */
function entry(row) {
  const before = Object.entries(row.before).map(([id, was]) => `${nameOf(id)} was ${was.state}`);
  const isRefused = row.outcome === "refused";
  // On a card that ended in a no, the step only asked.
  const step = row.card && isRefused ? "It was not carried out. It asked because of" : "Decided by";
  // A refusal's detail is what the agent was told.
  const detail = row.detail && h("p", row.detail);
  return h(
    "details.entry",
    h("summary.gist", { "data-key": row.id }, gist(row)),
    h(
      "div.inside",
      substance(row.request),
      h("p", row.why),
      !isRefused && detail,
      h(
        "p.muted",
        `${step}: ${STEPS[row.step]}.`,
        before.length > 0 && ` Before: ${listed(before, 8)}.`,
      ),
      paths(row, shared.names),
      technical(asSent(row), row.card && h("p", `Card ${row.card}`), isRefused && detail),
    ),
  );
}

/** The filters are kept in the address, so that Back and a reload return to them. */
function filterForm() {
  const kept = new URLSearchParams(location.hash.split("?")[1]);
  /** @type {(name: string, type: string, placeholder?: string) => HTMLElement} */
  const input = (name, type, placeholder) =>
    h("input", { name, type, placeholder, value: kept.get(name) });
  const ending = select({ name: "ending" }, ENDINGS);
  ending.value = kept.get("ending") ?? "";
  const reads = { type: "checkbox", name: "reads", value: "true", checked: kept.has("reads") };
  const form = h(
    "form.filters.searching",
    { role: "search", onsubmit: (/** @type {Event} */ event) => event.preventDefault() },
    field("Device or words", input("words", "search", "Bathroom light")),
    field("Agent", input("agent", "search", "Part of its name")),
    field("What happened", ending),
    field("From", input("from", "date")),
    field("To", input("to", "date")),
    h("label.check", h("input", reads), "Reads too"),
  );
  const values = () => {
    const pairs = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    return new URLSearchParams(pairs.filter(([, value]) => value.trim()));
  };
  form.addEventListener("input", () =>
    history.replaceState(null, "", `#/activity/decisions?${values()}`),
  );
  return { form, values };
}

export function journal() {
  const { form, values } = filterForm();
  /** @type {(limit: number, newest: number | null) => Promise<Page<Entry>>} */
  const load = (limit, newest) => {
    const query = values();
    const [from, to] = [query.get("from"), query.get("to")];
    if (from) query.set("since", startOf(from));
    if (to) query.set("until", startOf(to, 1));
    if (newest !== null) query.set("newest", String(newest));
    return get(`journal?${query}&limit=${limit}`);
  };
  const none =
    "Every change that an agent asks for is listed here, unless the filters leave it out.";
  const list = listing(load, (rows) =>
    rows.length > 0
      ? h("div.card.flush", rows.map(entry))
      : empty("activity", "Nothing to show", h("p", none)),
  );
  form.addEventListener("input", list.restart);
  return { parts: [form, list.parts], refresh: list.refresh };
}
