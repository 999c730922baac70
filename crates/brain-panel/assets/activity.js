// The journal, the edits and the findings.

import { get, inTurn, post } from "./api.js";
import { acting, confirmed, h, icon, region, toast } from "./dom.js";
import {
  STEPS,
  badge,
  deed,
  diff,
  empty,
  failed,
  field,
  paths,
  requestBody,
  select,
  when,
} from "./parts.js";

const PAGE = 50;
const OUTCOMES = {
  refused: ["deny", "Refused"],
  held: ["ask", "Asked"],
  sent: ["allow", "Sent"],
  done: ["allow", "Done"],
  nothing: ["plain", "No effect"],
  failed: ["ask", "Failed"],
  unknown: ["plain", "No answer"],
};

// A list that is fetched again on each change, and grows by a page on request.
function listing(route, query, draw) {
  let limit = PAGE;
  const element = region("div", ({ items, error }) => {
    if (error) return failed(error);
    const more = () => ((limit += PAGE), element.refresh());
    return [
      draw(items),
      items.length >= limit && h("button.more", { onclick: more, "data-key": "more" }, "Show more"),
    ];
  });
  element.refresh = inTurn(async () => {
    const fetching = get(`${route}?${new URLSearchParams([...query(), ["limit", limit]])}`);
    element.show(
      await fetching.then(
        (items) => ({ items }),
        ({ message }) => ({ error: { message } }),
      ),
    );
  });
  return element;
}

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
      requestBody(row.request),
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

const files = (changed) =>
  changed.map((file) => [
    h("p.file", icon("file"), h("code", file.path), h("span.muted", file.change)),
    file.diff && diff(file.diff),
  ]);

async function undo(edit) {
  let undone = await post(`edits/${edit.key}/undo`, false);
  if (!undone.done && undone.changed_since.length > 0) {
    const warning = h(
      "p",
      `${undone.changed_since.join(", ")} changed after this edit. Undoing overwrites that change, and keeps it in this list.`,
    );
    if (
      !(await confirmed("Overwrite a later change?", [warning, files(undone.files)], "Undo anyway"))
    )
      return;
    undone = await post(`edits/${edit.key}/undo`, true);
  }
  const left =
    undone.not_kept.length > 0 ? ` No snapshot is kept of ${undone.not_kept.join(", ")}.` : "";
  toast(
    (undone.done
      ? "Undone. Home Assistant reads it at its next reload."
      : "There was nothing to undo.") + left,
  );
}

function edits() {
  const one = (edit) => {
    const isPutBack = edit.kind === "put_back";
    const ask = () =>
      confirmed(
        "Bring back what the gate refused?",
        h(
          "p",
          "brAIn took this change out because it touches something you protect. Bring it back only if you want it.",
        ),
        "Bring it back",
      );
    const onclick = acting(async () => (!isPutBack || (await ask())) && undo(edit));
    const heading = h(
      "div.grow",
      h("strong.clip", isPutBack && "Put back by brAIn: ", edit.what),
      h("span.muted", `${edit.who} · `, when(edit.at * 1000)),
    );
    return h(
      "article.card",
      h("div.line", heading, h("button", { onclick, "data-key": edit.key }, icon("undo"), "Undo")),
      files(edit.files),
    );
  };
  const none = () =>
    empty(
      "file",
      "No file edits",
      h("p", "Whatever Claude changes in your config folder is kept here for 30 days, to undo."),
    );
  const list = listing(
    "edits",
    () => [],
    (all) => (all.length > 0 ? all.map(one) : none()),
  );
  return { parts: list, refresh: list.refresh };
}

const PARTS = {
  decisions: ["Decisions", decisions],
  edits: ["File edits", edits],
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
