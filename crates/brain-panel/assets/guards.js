// The settings that say what is off limits.

import { post, refreshSettings, save, shared } from "./api.js";
import { h, region } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, notice, select } from "./parts.js";
import { entityPicker } from "./picker.js";
import { toggle } from "./switch.js";
import { sentence } from "./text.js";

export const PRECISE = [
  "Work out rooms, floors and labels exactly",
  "Lets “turn off the hall lights” through although the door is in the hall. Without it, such calls are refused and the agent must name each light.",
];
export const PRIVATE = [
  "Keep people and cameras private",
  "No agent is shown where anyone is, or a camera's picture. That goes for Claude too.",
];
// Each key is also the name under which a change adds a line to that list.
export const ACCESS = {
  secure_only: "May lock, close or arm it (recommended)",
  protect: "May never touch it",
};
export const UNREAD = "This can't be shown until Home Assistant is back.";

export const named = (names, id) =>
  h("span.grow", h("strong", names?.[id] ?? id), names?.[id] && h("code", id));
export const remove = (what, work) =>
  h("button.round", { "aria-label": `Remove ${what}`, onclick: acting(work) }, icon("close"));

export function protectedSection() {
  const protect = (id) => save({ protect: [id] });
  const access = (line, name, value) => {
    const choice = select({ "aria-label": `What agents may do with ${name}` }, ACCESS);
    choice.value = value;
    choice.addEventListener("change", () =>
      save({ unprotect: line, [choice.value]: [line] }).catch((error) => {
        choice.value = value;
        toast(sentence(error.message));
      }),
    );
    return choice;
  };
  const unprotect = async (line, name) => {
    const { house } = shared.settings;
    const others = Object.entries(house?.lines ?? {}).flatMap(([it, ids]) =>
      it === line ? [] : ids,
    );
    const freed = house?.lines[line]?.filter((id) => !others.includes(id));
    const words = !freed
      ? "Agents will be able to act on it."
      : freed.length > 0
        ? `Agents will be able to act on ${freed.join(", ")}.`
        : "Nothing that is in the house now loses its protection.";
    if (await confirmed(`Stop protecting ${name}?`, h("p", words), "Stop protecting"))
      await save({ unprotect: line });
  };
  const list = region("ul.items", ({ lines, secureOnly, saved, house }) => {
    const row = (line) => {
      const ids = house?.lines[line];
      const isPattern = /[*?[{]/.test(line);
      const name = (!isPattern && house?.names[ids?.includes(line) ? line : ids?.[0]]) || line;
      const detail = isPattern
        ? ids?.join(", ")
        : ids?.length > 0 && !ids.includes(line)
          ? `${line}, now ${ids[0]}`
          : name !== line && line;
      const isIdle = ids?.length === 0;
      const isStrict = lines.includes(line);
      const isSaved = isStrict ? saved?.includes(line) : Boolean(saved);
      return h(
        "li.choice",
        icon(isIdle ? "warning" : "shield"),
        h("span.grow", h("strong", name), detail && h("code.clip", detail)),
        isIdle && badge("ask", "Matches nothing"),
        isSaved && access(line, name, isStrict ? "protect" : "secure_only"),
        isSaved
          ? remove(name, () => unprotect(line, name))
          : saved && h("span.muted", "Set by --protect"),
      );
    };
    const suggestion = (id) =>
      h(
        "li.suggested",
        icon("warning"),
        named(house.names, id),
        h(
          "button",
          { "aria-label": `Protect ${house.names[id] ?? id}`, onclick: acting(() => protect(id)) },
          "Protect",
        ),
      );
    return [
      [...new Set([...lines, ...secureOnly])].toSorted().map(row),
      house?.doors.map(suggestion),
    ];
  });
  const picker = entityPicker(
    "Protect another",
    (id) => protect(id).catch((error) => toast(sentence(error.message))),
    { placeholder: "Search by name, or type lock.*" },
  );
  const precise = toggle(
    ...PRECISE,
    acting(() => save({ precise_targets: !shared.settings.precise_targets })),
  );
  const update = (now) => {
    list.show({
      lines: now.protected,
      secureOnly: now.secure_only,
      saved: now.saved_protected,
      house: now.house,
    });
    precise.input.checked = now.precise_targets;
  };
  return {
    id: "protected",
    title: "Protected entities",
    lead: "Agents can look at these, and never open them: not by name, and not through a script, a scene or an automation.",
    parts: [list, picker, precise],
    update,
  };
}

export function privateSection() {
  const reveal = async (line) => {
    const words = h("p", "Agents will be able to read it, and its history.");
    if (await confirmed(`Stop hiding ${line}?`, words, "Stop hiding"))
      await save({ make_visible: line });
  };
  const list = region("ul.items", ({ lines, missing }) => [
    lines.map((line) =>
      h(
        "li",
        icon("shield"),
        named(null, line),
        remove(line, () => reveal(line)),
      ),
    ),
    missing.length > 0 &&
      h(
        "li",
        h("span.grow", h("strong", PRIVATE[0]), h("code.clip", missing.join(", "))),
        h("button", { onclick: acting(() => save({ make_private: missing })) }, "Make private"),
      ),
  ]);
  const picker = entityPicker(
    "Hide another",
    (id) => save({ make_private: [id] }).catch((error) => toast(sentence(error.message))),
    { placeholder: "Search by name, or type person.*" },
  );
  const update = ({ private: lines, house }) =>
    list.show({
      lines,
      missing: (house?.suggested_private ?? []).filter((line) => !lines.includes(line)),
    });
  return {
    id: "private",
    title: "Private entities",
    lead: "No agent is shown these, Claude included: not their states, their history or their pictures. What follows from them, such as a light that comes on when you get home, can still be seen.",
    parts: [list, picker],
    update,
  };
}

export function tripwireSection() {
  const make = acting(() => post("tripwire").finally(refreshSettings));
  const state = region("div", (ids) => {
    if (!ids) return h("p.muted", UNREAD);
    return ids.length > 0
      ? notice("allow", `Armed: ${ids.join(", ")}`)
      : h("button", { onclick: make }, "Make a tripwire entity");
  });
  const lead =
    "A switch that nothing uses and no agent is told about. If one ever tries it, something has talked it into trying, and you hear at once.";
  return {
    id: "tripwire",
    title: "The tripwire",
    lead,
    parts: state,
    update: (now) => state.show(now.house?.tripwires ?? null),
  };
}
