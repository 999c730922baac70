// The list of edits, and undoing one of them or a whole piece of work.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { listing } from "./listing.js";
import { nameOf } from "./names.js";
import { badge, diff, empty, field, notice, select, when } from "./parts.js";
import { listed, plural } from "./text.js";

/** @import { Changes, Edit, Entry, Page, Restored, Undone } from "./types.js" */

/** @typedef {{who: string, since: number}} Work */

/** @type {[number, string][]} */
const SPANS = [
  [1, "The last hour"],
  [24, "The last day"],
  [168, "The last week"],
  [720, "The last 30 days"],
];

/** @param {Changes} changes */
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

/** @param {Undone} undone */
const overwriting = ({ changed_since: names }) =>
  names.length > 0 &&
  notice(
    "ask",
    `Changed since: ${names.join(", ")}. Undoing overwrites or breaks that. You can take the undo back in this list.`,
  );

/** @param {Undone} undone */
function report({ done, problems, not_kept: left, reloaded }) {
  const trouble = [...problems, ...left.map((file) => `No snapshot is kept of ${file}.`)];
  if (!done) return toast(["There was nothing to undo.", ...trouble].join(" "));
  if (trouble.length > 0) return toast(["Undone only in part.", ...trouble].join(" "), null, 0);
  return toast(reloaded.length > 0 ? "Undone, and Home Assistant has loaded it." : "Undone.");
}

/** @param {Undone} undone */
const isHeldUp = (undone) => !undone.done && undone.changed_since.length > 0;
/** @param {Undone} undone */
const mayOverwrite = (undone) =>
  confirmed("Overwrite a later change?", [overwriting(undone), changes(undone)], "Undo anyway");

/** @param {Edit} edit */
async function undoOne(edit) {
  const undone = await post(`edits/${edit.key}/undo`, false);
  if (!isHeldUp(undone)) report(undone);
  else if (await mayOverwrite(undone)) report(await post(`edits/${edit.key}/undo`, true));
}

/**
 * @param {Work} work
 * @param {Undone} planned
 */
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

/**
 * @param {Work} work
 * @param {string[]} devices
 */
function devicesOf(work, devices) {
  const results = h("div");
  const onclick = acting(async () => {
    const restored = await post("work/put-back", work);
    const line = (/** @type {Restored} */ it) =>
      notice(it.is_back ? "allow" : "ask", h("strong", nameOf(it.entity_id)), " ", it.text);
    fill(results, restored.map(line));
  });
  return h(
    "article.card",
    h(
      "p",
      `${work.who} acted on ${listed(devices.map(nameOf), 12)}. An undo leaves devices as they are.`,
    ),
    results,
    h("div.buttons", h("button", { onclick }, "Put them back")),
  );
}

/** @param {() => unknown} onundone */
function workForm(onundone) {
  const names = h("datalist", { id: "agents" });
  const devices = h("div");
  const suggest = async () => {
    /** @type {Page<Entry>} */
    const { items } = await get("journal?limit=500");
    const agents = new Set(items.map((row) => row.agent));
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
  const span = select({}, SPANS);
  const onsubmit = acting(async () => {
    const work = {
      who: who.value.trim(),
      since: Math.floor(Date.now() / 1000) - Number(span.value) * 3600,
    };
    const planned = await post("work/undo", { work, mode: "preview" });
    fill(devices, planned.devices.length > 0 && devicesOf(work, planned.devices));
    if (planned.files.length + planned.objects.length > 0) await undoWork(work, planned);
    else toast(`${work.who} has no edit to undo in that time.`);
    await onundone();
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

/**
 * @param {Edit} edit
 * @param {() => unknown} onundone
 */
function editCard(edit, onundone) {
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
  const isUndo = edit.kind === "undo";
  const redo = () => confirmed("Take this undo back?", h("p", "The edit is made again."), "Redo");
  const onclick = acting(async () => {
    if ((isPutBack && !(await ask())) || (isUndo && !(await redo()))) return;
    await undoOne(edit);
    await onundone();
  });
  const heading = h(
    "div.grow",
    h("strong", isPutBack && "Put back by brAIn: ", edit.what),
    h("span.muted", `${edit.who} · `, when(edit.at * 1000)),
  );
  const control = edit.undone
    ? badge("plain", "Undone")
    : h("button", { onclick, "data-key": edit.key }, icon("undo"), isUndo ? "Redo" : "Undo");
  return h("article.card", h("div.line", heading, control), changes(edit));
}

export function edits() {
  // How many edits are held back, which are fetched on top of those that are shown.
  let newer = 0;
  const none = () =>
    empty(
      "file",
      "No edits",
      h(
        "p",
        "What agents change in your files, helpers, rooms and dashboards is kept here for 30 days, to undo.",
      ),
    );
  /** @type {(limit: number, newest: number | null) => Promise<Page<Edit>>} */
  const load = async (limit, known) => {
    /** @type {Edit[]} */
    const all = await get(`edits?limit=${limit + newer}`);
    const newest = known ?? all[0]?.key ?? 0;
    const items = all.filter((edit) => edit.key <= newest);
    const isShort = all.length - items.length > newer;
    newer = all.length - items.length;
    return isShort ? load(limit, known) : { items, newest, newer };
  };
  const list = listing(load, (all) =>
    all.length > 0 ? all.map((edit) => editCard(edit, showUndo)) : none(),
  );
  // The owner's own undo is shown at once.
  const showUndo = () => void list.restart();
  return { parts: [workForm(showUndo), list.parts], refresh: list.refresh };
}
