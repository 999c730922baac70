// Every way in to each protected entity, and what the gate would answer to a call.

import { get, inTurn, post, shared } from "./api.js";
import { fill, h, region } from "./dom.js";
import { icon } from "./icons.js";
import { badge, empty, failed, field, notice, select } from "./parts.js";
import { entityPicker } from "./picker.js";
import { STEPS, paths } from "./request.js";
import { observedLinks } from "./surprises.js";
import { plural, sentence } from "./text.js";

const CHANNELS = {
  chat: "The chat",
  task: "An automation's task",
  "client:act": "A token that may act",
  "voice:assistant": "A voice assistant",
};
const USUAL = {
  lock: "unlock",
  cover: "open_cover",
  valve: "open_valve",
  alarm_control_panel: "alarm_disarm",
  button: "press",
  input_button: "press",
  automation: "trigger",
};
const WORDS = { allow: "Allowed", ask: "Asks you", deny: "Refused" };

// The ways in share their last steps, so from the entity outwards they form a tree.
function treeOf(entity) {
  const root = { id: entity.entity_id, next: new Map() };
  for (const way of entity.ways_in) {
    let node = root;
    for (const id of way.via.toReversed()) {
      if (!node.next.has(id)) node.next.set(id, { id, next: new Map() });
      node = node.next.get(id);
    }
    node.way ??= way;
  }
  return root;
}

function branches(node, names, depth = 0) {
  const branch = (next) => {
    const { way, id } = next;
    const how = way && (depth === 0 ? way.does : `by ${way.call}`);
    const box = h(
      `div.node.${way?.verdict ?? "plain"}`,
      h(
        "div.line",
        h("strong.grow", names[id] ?? id),
        way && badge(way.verdict, WORDS[way.verdict]),
      ),
      names[id] && h("code", id),
      way?.observed && depth === 0 && badge("plain", "Observed"),
      how && h("span.muted", way.certainty === "certain" || depth === 0 ? how : `perhaps, ${how}`),
    );
    return h(
      `li.${way && way.certainty !== "certain" ? "possible" : ""}`,
      box,
      branches(next, names, depth + 1),
    );
  };
  return node.next.size > 0 && h("ul", [...node.next.values()].map(branch));
}

function graph(entity, names) {
  const name = entity.name ?? entity.entity_id;
  const count = (verdict) => entity.ways_in.filter((way) => way.verdict === verdict).length;
  const tally = [
    ["deny", "refused"],
    ["ask", "ask you"],
    ["allow", "allowed, only to secure it"],
  ].map(([kind, words]) => count(kind) > 0 && badge(kind, `${count(kind)} ${words}`));
  const root = h(
    "div.node.root",
    h("div.line", icon("shield"), h("strong", name)),
    h("code", entity.entity_id),
  );
  const unknown = entity.unknown.filter((step) => !step.trusted);
  return h(
    "section.card",
    h("h2", `${name}: ${plural(entity.ways_in.length, "way")} in, besides its own name`),
    h(
      "p.tally",
      tally,
      entity.ways_in.some((way) => way.certainty !== "certain") &&
        h("span.muted", "A dashed line is a way that is possible, not certain."),
    ),
    h(
      "div.graph",
      { tabindex: 0, role: "group", "aria-label": `Ways in to ${name}` },
      h("div.tree", root, branches(treeOf(entity), names)),
    ),
    entity.targets.length > 0 && h("p.muted", `Also inside: ${entity.targets.join(", ")}.`),
    unknown.length > 0 &&
      h(
        "details",
        h("summary", `${plural(unknown.length, "step")} that brAIn can't see into could reach it`),
        paths({ reach: [], unknown }),
      ),
  );
}

function whatIf() {
  const action = h("input", {
    required: true,
    placeholder: "script.turn_on",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const guess = (id) => {
    const [domain] = id.split(".");
    action.value = `${domain}.${USUAL[domain] ?? "turn_on"}`;
  };
  const picker = entityPicker("Entity", guess, { keeps: true, placeholder: "Search by name" });
  const [data, channel] = [
    h("input", { placeholder: '{"brightness": 80}', spellcheck: "false" }),
    select({}, CHANNELS),
  ];
  const answer = h("div", { role: "status" });
  const decide = () => {
    let given = {};
    try {
      given = JSON.parse(data.value.trim() || "{}");
    } catch {
      given = null;
    }
    if (given?.constructor !== Object)
      throw new Error('The data must be a JSON object, such as {"brightness": 80}');
    const target = picker.input.value.trim();
    return post("what-if", {
      action: action.value,
      channel: channel.value,
      data: target ? { ...given, entity_id: target } : given,
    });
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    picker.close();
    try {
      const it = await decide();
      const kind = it.question ? "plain" : it.card ? "ask" : it.verdict;
      const reason = it.question
        ? "Nothing protected is in danger. What happens next depends on what you asked for."
        : it.reason;
      fill(
        answer,
        h(
          "div.answer",
          h("p", badge(kind, WORDS[kind] ?? "Up to the judge"), " ", reason),
          h("p.muted", `Decided by: ${STEPS[it.step]}.`),
          paths(it),
        ),
      );
    } catch (error) {
      fill(answer, notice("deny", sentence(error.message)));
    }
  };
  const form = h(
    "form.filters",
    { onsubmit, oninput: () => fill(answer) },
    picker,
    field("Action", action),
    field("Data, if any", data),
    field("Asked by", channel),
    h("button.primary", "Check"),
  );
  return h(
    "section.card",
    h("h2", "What would happen if…"),
    h("p.muted", "Runs the gate on a call. Nothing is switched."),
    form,
    answer,
  );
}

export function reachView(chosen) {
  const map = region("div", ({ entities, names, surprises, error }) => {
    if (error) return failed(error);
    const guarded = entities.filter((it) => it.protected && !it.part_of);
    if (guarded.length === 0) {
      return empty(
        "reach",
        "Nothing is protected yet",
        h("p", "Protect a lock, and see every script, scene and automation that leads to it."),
        h("a.button.primary", { href: "#/settings/protected" }, "Protect something"),
      );
    }
    const current =
      guarded.find((it) => it.entity_id === chosen) ??
      guarded.reduce((most, it) => (it.ways_in.length > most.ways_in.length ? it : most));
    const label = (it) =>
      it.name && guarded.filter(({ name }) => name === it.name).length === 1
        ? it.name
        : it.entity_id;
    const tab = (it) =>
      h(
        "a",
        { href: `#/reach/${it.entity_id}`, "aria-current": it === current && "page" },
        label(it),
        h("span.count", it.ways_in.length),
      );
    const open = entities.filter((it) => !it.protected).map((it) => it.name ?? it.entity_id);
    return [
      observedLinks(surprises, names),
      h("nav.segments", { "aria-label": "Protected entities" }, guarded.map(tab)),
      open.length > 0 &&
        notice(
          "ask",
          `Not protected: ${open.join(", ")}. `,
          h("a", { href: "#/settings/protected" }, "Review"),
        ),
      graph(current, names),
    ];
  });
  const settings = inTurn(async () => {
    const trouble = shared.settings.standing.house_trouble;
    map.show(
      trouble
        ? { error: { message: "Home Assistant is not available" } }
        : await get("reach").catch(({ message }) => ({ error: { message } })),
    );
  });
  fill(map, h("p.working", "Working out every way in…"));
  return { element: h("div.page.wide", h("h1.hidden", "Reach"), whatIf(), map), on: { settings } };
}
