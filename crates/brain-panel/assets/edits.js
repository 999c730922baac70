// The list of edits, and undoing one of them or a whole piece of work.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { listing } from "./listing.js";
import { badge, diff, empty, field, notice, when } from "./parts.js";
import { plural } from "./text.js";

const SPANS = [
  [1, "The last hour"],
  [24, "The last day"],
  [168, "The last week"],
  [720, "The last 30 days"],
];

const changes = ({ files, objects }) => [
  files.map((file) => [
    h("p.file", icon("file"), h("code", file.path), h("span.muted", file.change)),
    file.diff && diff(file.diff),
  ]),
  objects.map((object) => [
    h("p.file", h("strong", object.name), h("span.muted", object.change)),
    object.diff && diff(object.diff),
  ]),
];

const overwriting = ({ changed_since: names }) =>
  names.length > 0 &&
  notice(
    "ask",
    `Changed since: ${names.join(", ")}. Undoing overwrites or breaks that. You can take the undo back in this list.`,
  );

function report({ done, problems, not_kept: left, reloaded }) {
  const trouble = [...problems, ...left.map((file) => `No snapshot is kept of ${file}.`)];
  if (!done) return toast(["There was nothing to undo.", ...trouble].join(" "));
  if (trouble.length > 0) return toast(["Undone only in part.", ...trouble].join(" "), null, 0);
  return toast(reloaded.length > 0 ? "Undone, and Home Assistant has loaded it." : "Undone.");
}

const isHeldUp = (undone) => !undone.done && undone.changed_since.length > 0;
const mayOverwrite = (undone) =>
  confirmed("Overwrite a later change?", [overwriting(undone), changes(undone)], "Undo anyway");

async function undoOne(edit) {
  const undone = await post(`edits/${edit.key}/undo`, false);
  if (!isHeldUp(undone)) report(undone);
  else if (await mayOverwrite(undone)) report(await post(`edits/${edit.key}/undo`, true));
}

async function undoWork(work, planned) {
  const list = planned.edits.map((edit) => h("li", edit.what, " ", when(edit.at * 1000)));
  const title = `Undo ${plural(list.length, "edit")} by ${work.who}?`;
  const body = [h("ul", list), overwriting(planned), changes(planned)];
  if (!(await confirmed(title, body, isHeldUp(planned) ? "Undo anyway" : "Undo them"))) return;
  // An edit that comes while the owner reads the list is not part of it.
  const shown = { ...work, until: planned.edits[0].key };
  const mode = isHeldUp(planned) ? "overwrite" : "keep_later_changes";
  const undone = await post("work/undo", { work: shown, mode });
  if (!isHeldUp(undone)) report(undone);
  else if (await mayOverwrite(undone))
    report(await post("work/undo", { work: shown, mode: "overwrite" }));
}

function devicesOf(work, devices) {
  const results = h("div");
  const onclick = acting(async () => {
    const restored = await post("work/put-back", work);
    const line = (it) =>
      notice(it.is_back ? "allow" : "ask", h("code", it.entity_id), " ", it.text);
    fill(results, restored.map(line));
  });
  return h(
    "article.card",
    h("p", `${work.who} acted on ${devices.join(", ")}. An undo leaves devices as they are.`),
    results,
    h("div.buttons", h("button", { onclick }, "Put them back")),
  );
}

function workForm() {
  const names = h("datalist", { id: "agents" });
  const devices = h("div");
  const suggest = async () => {
    const rows = await get("journal?limit=500");
    const agents = new Set(rows.toReversed().map((row) => row.agent));
    fill(
      names,
      [...agents].map((value) => h("option", { value })),
    );
  };
  const who = h("input", {
    type: "text",
    required: true,
    autocomplete: "off",
    onfocus: () => suggest().catch(() => {}),
  });
  who.setAttribute("list", names.id);
  const span = h(
    "select",
    SPANS.map(([value, words]) => h("option", { value }, words)),
  );
  const onsubmit = acting(async () => {
    const work = {
      who: who.value.trim(),
      since: Math.floor(Date.now() / 1000) - span.value * 3600,
    };
    const planned = await post("work/undo", { work, mode: "preview" });
    fill(devices, planned.devices.length > 0 && devicesOf(work, planned.devices));
    if (planned.files.length + planned.objects.length > 0) await undoWork(work, planned);
    else toast(`${work.who} has no edit to undo in that time.`);
  });
  const form = h(
    "form.filters",
    { onsubmit },
    field("Agent or conversation", who),
    field("Over", span),
    h("button", "Review its work"),
    names,
  );
  return [form, devices];
}

function editCard(edit) {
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
  const onclick = acting(async () => (!isPutBack || (await ask())) && undoOne(edit));
  const heading = h(
    "div.grow",
    h("strong.clip", isPutBack && "Put back by brAIn: ", edit.what),
    h("span.muted", `${edit.who} · `, when(edit.at * 1000)),
  );
  const control = edit.undone
    ? badge("plain", "Undone")
    : h("button", { onclick, "data-key": edit.key }, icon("undo"), "Undo");
  return h("article.card", h("div.line", heading, control), changes(edit));
}

export function edits() {
  const none = () =>
    empty(
      "file",
      "No edits",
      h(
        "p",
        "What agents change in your files, helpers, rooms and dashboards is kept here for 30 days, to undo.",
      ),
    );
  const list = listing(
    "edits",
    () => [],
    (all) => (all.length > 0 ? all.map(editCard) : none()),
  );
  return { parts: [workForm(), list], refresh: list.refresh };
}
