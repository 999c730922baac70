// The journal and the edits.

import { h } from "./dom.js";
import { edits } from "./edits.js";
import { listing } from "./listing.js";
import { badge, empty, field, select, when } from "./parts.js";
import { STEPS, deed, paths, substance } from "./request.js";

const OUTCOMES = {
  refused: ["deny", "Refused"],
  held: ["ask", "Asked"],
  sent: ["allow", "Sent"],
  done: ["allow", "Done"],
  nothing: ["plain", "No effect"],
  failed: ["ask", "Failed"],
  unknown: ["plain", "No answer"],
};

function decision(row, opened) {
  const [kind, words] = row.step === "read" ? ["plain", "Read"] : OUTCOMES[row.outcome];
  const before = Object.entries(row.before)
    .map(([id, was]) => `${id} was ${was.state}`)
    .join(", ");
  const ontoggle = (event) => (event.target.open ? opened.add(row.id) : opened.delete(row.id));
  return h(
    "details.entry",
    { open: opened.has(row.id), ontoggle },
    h(
      "summary",
      { "data-key": row.id },
      badge(kind, words),
      h("span.clip", h("strong", deed(row.what)), " ", row.targets.join(", ")),
      h("span.by.muted", h("span.clip", row.agent), when(row.at)),
    ),
    h(
      "div.inside",
      h("p", row.reason),
      row.detail && h("p", row.detail),
      h(
        "p.muted",
        // On a card that ended in a no, the step only asked.
        `${row.card && row.outcome === "refused" ? "Asked because of" : "Decided by"}: ${STEPS[row.step]}.`,
        row.card && ` Card ${row.card}.`,
        before && ` Before: ${before}.`,
      ),
      paths(row),
      substance(row.request),
    ),
  );
}

function decisions() {
  const opened = new Set();
  const form = h(
    "form.filters",
    { role: "search", onsubmit: (event) => event.preventDefault(), oninput: () => list.refresh() },
    field("Entity", h("input", { name: "entity", type: "search", placeholder: "front door" })),
    field("Agent", h("input", { name: "agent", type: "search", placeholder: "Its whole name" })),
    field(
      "Verdict",
      select({ name: "verdict" }, { "": "Any", allow: "Allow", ask: "Ask", deny: "Deny" }),
    ),
    field(
      "When",
      h(
        "select",
        { name: "hours" },
        [
          ["", "Any time"],
          [1, "Last hour"],
          [24, "Last day"],
          [168, "Last week"],
        ].map(([value, words]) => h("option", { value }, words)),
      ),
    ),
    h("label.check", h("input", { type: "checkbox", name: "reads", value: "true" }), "Reads too"),
  );
  const query = () => [...new FormData(form)].filter(([, value]) => value.trim());
  const none = () =>
    empty(
      "activity",
      "Nothing to show",
      h(
        "p",
        "Every change that an agent asks for is listed here, unless the filters leave it out.",
      ),
    );
  // A request that was held has a second row once its card is answered.
  const last = (rows) =>
    rows.filter(
      (row) =>
        row.outcome !== "held" ||
        !row.card ||
        !rows.some((it) => it.card === row.card && it.id > row.id),
    );
  const list = listing("journal", query, (rows) =>
    rows.length > 0
      ? h(
          "div.card.flush",
          last(rows)
            .toReversed()
            .map((row) => decision(row, opened)),
        )
      : none(),
  );
  return { parts: [form, list], refresh: list.refresh };
}

const PARTS = {
  decisions: ["Decisions", decisions],
  edits: ["Edits", edits],
};

export function activityView(given) {
  const name = Object.hasOwn(PARTS, given) ? given : "decisions";
  const { parts, refresh } = PARTS[name][1]();
  const tabs = Object.entries(PARTS).map(([key, [label]]) =>
    h("a", { href: `#/activity/${key}`, "aria-current": key === name && "page" }, label),
  );
  const element = h(
    "div.page",
    h("h1.hidden", "Activity"),
    h("nav.segments", { "aria-label": "Activity" }, tabs),
    parts,
  );
  return { element, on: { activity: refresh } };
}
