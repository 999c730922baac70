// Pieces that several views show.

import { get } from "./api.js";
import { fill, h, icon, sentence } from "./dom.js";

const VERDICTS = { allow: "Allowed", ask: "Asks", deny: "Refused" };
export const STEPS = {
  read: "it only reads",
  floor: "a protected entity or the tripwire",
  rule: "a house rule",
  contract: "the fix's plan",
  obvious: "the obvious case",
  switch: "the switch",
  judge: "the judge",
  channel: "what this agent may do",
};

export const badge = (kind, words = VERDICTS[kind]) => h(`span.badge.${kind}`, words);
export const plural = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

// Words with `commands` in them.
export const withCode = (text) =>
  text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));
export const empty = (name, heading, ...rest) => h("div.empty", icon(name), h("h2", heading), rest);
export const failed = (error) =>
  empty("warning", "This can't be shown", h("p", sentence(error.message)));
export const notice = (kind, ...words) =>
  h(`p.notice.${kind}`, icon(kind === "allow" ? "check" : "warning"), h("span", words));
export const field = (label, control) => h("label.field", h("span", label), control);
export const select = (attributes, options) =>
  h(
    "select",
    attributes,
    Object.entries(options).map(([value, words]) => h("option", { value }, words)),
  );

export function when(at) {
  const date = new Date(at);
  const day =
    date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const words = date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, words);
}

// Characters that hide or reorder text must not disguise what is being approved.
const revealed = (text) =>
  text.replace(/(?![\n\t\u200d])[\p{Cc}\p{Cf}]/gu, (it) => `‹U+${it.codePointAt(0).toString(16)}›`);
export const code = (text) => h("pre.code", { tabindex: 0 }, revealed(text));

export function markdown(node) {
  if (typeof node === "string") return node;
  const [tag, given, inside] = node;
  const attributes = {
    a: { href: given, title: given, target: "_blank", rel: "noopener noreferrer" },
    ol: { start: given },
    pre: { tabindex: 0 },
  };
  return h(tag === "pre" ? "pre.code" : tag, attributes[tag] ?? {}, inside.map(markdown));
}

export function diff(text) {
  const kinds = { "+": "added", "-": "removed", "@": "place" };
  const lines = text.replace(/\n$/, "").split(/\r?\n/);
  return h(
    "pre.code.diff",
    { tabindex: 0 },
    lines.map((line) => h(`span.${kinds[line[0]] ?? ""}`, revealed(line))),
  );
}

// Each effect and unknown step, with the way that leads there.
export function paths({ reach, unknown }) {
  const path = (via, end, remark) =>
    h(
      "li",
      [...via, end].map((step, place) => [place > 0 && h("span.arrow", " → "), h("code", step)]),
      " ",
      h("span.muted", remark),
    );
  const rows = [
    ...reach
      .filter((it) => it.via.length > 0 || !reach.some(({ via }) => via[0] === it.entity_id))
      .map((it) =>
        path(it.via, it.entity_id, `${it.certainty === "certain" ? "" : "possibly "}${it.service}`),
      ),
    ...unknown.map((it) => path(it.via, it.step, `can't be seen into: ${it.reason}`)),
  ];
  if (rows.length === 0) return null;
  const rest = rows.splice(6);
  return [
    h("ul.paths", rows),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.paths", rest)),
  ];
}

// The command, the change or the data of a request.
export function requestBody(request) {
  if (typeof request === "string") return code(request);
  if (request?.shell)
    return [request.in && h("p.muted", "In ", h("code", request.in)), code(request.shell)];
  if (request?.diff) return diff(request.diff);
  if (request?.secret) return request.why && h("p", `Claude says: “${request.why}”`);
  const {
    type: _,
    domain: _d,
    service: _s,
    return_response: _r,
    service_data: data,
    ...others
  } = request?.ws ?? {};
  const given = request?.http ? request.http.body : (request?.input ?? { ...others, ...data });
  const { entity_id: _e, ...values } =
    given?.constructor === Object ? given : { body: given ?? undefined };
  const text = JSON.stringify(values, null, 2);
  return text !== "{}" && code(text);
}

const DEEDS = {
  shell: "Run a command",
  edit: "Edit",
  read: "Read",
  publish: "Change",
  undo: "Undo",
  commit: "Commit",
  secret: "Add the secret",
  access: "Connect to your house",
  "put back": "Put back",
  find_entities: "Search the house",
  get_states: "Look at",
  get_history: "Read the history of",
  get_logbook: "Read the logbook",
  get_logs: "Read the log",
  get_traces: "Read the traces of",
  get_config: "Read the set-up of",
  get_dashboard: "Read the dashboard",
  find_references: "Find what uses",
  render_template: "Render",
  check_config: "Check the configuration",
  list_services: "List actions",
  look: "Look through",
  dry_run: "Ask the gate about",
};
export const deed = (what) => (Object.hasOwn(DEEDS, what) ? DEEDS[what] : what);

// A search box over the house's entities. `choose` gets an id, or whatever was typed.
export function entityPicker(label, choose, { keeps = false, placeholder } = {}) {
  let entities = null;
  const matches = h("ul.matches");
  const input = h("input", {
    type: "text",
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
    autocapitalize: "off",
  });
  const pick = (id) => {
    input.value = keeps ? id : "";
    input.focus();
    fill(matches);
    choose(id);
  };
  const search = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (it) =>
      words.every((word) =>
        `${it.id} ${it.name ?? ""} ${it.room ?? ""}`.toLowerCase().includes(word),
      );
    const option = (id, name, more) =>
      h(
        "li",
        h(
          "button",
          { type: "button", onclick: () => pick(id) },
          h("strong", name),
          h("span.muted", more),
        ),
      );
    const typed = words.join(" ");
    const rank = (it) =>
      (it.id === typed ? 0 : 4) +
      (it.name?.toLowerCase() === typed ? 0 : 2) +
      (/^(lock|cover|alarm_control_panel)\./.test(it.id) ? 0 : 1);
    const found = (entities ?? [])
      .filter(fits)
      .toSorted((one, other) => rank(one) - rank(other))
      .slice(0, 7)
      .map((it) => option(it.id, it.name ?? it.id, [it.id, it.room].filter(Boolean).join(" · ")));
    const pattern =
      /^\w+\.\S*\*\S*$/.test(input.value.trim()) &&
      !keeps &&
      option(input.value.trim(), input.value.trim(), "Everything that matches");
    fill(
      matches,
      words.length > 0 &&
        (pattern ||
          (found.length > 0
            ? found
            : h(
                "li.muted",
                entities ? "Nothing matches." : "The house can't be searched just now.",
              ))),
    );
  };
  input.addEventListener("input", search);
  input.addEventListener("focus", () =>
    get("entities")
      .then((all) => (entities = all))
      .then(
        () => matches.firstChild && search(),
        () => {},
      ),
  );
  const onkeydown = (event) => {
    const stops = [input, ...matches.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Escape") fill(matches);
    else if (event.key === "Enter" && event.target === input && stops[1]) stops[1].focus();
    else return;
    event.preventDefault();
  };
  return Object.assign(h("div.picker", { onkeydown }, field(label, input), matches), {
    input,
    close: () => fill(matches),
  });
}
