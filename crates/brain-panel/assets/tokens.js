// Agents' tokens: making one, limiting it and revoking it.

import { post, refreshSettings } from "./api.js";
import { fill, h, region } from "./dom.js";
import { acting, confirmed } from "./feedback.js";
import { code, field, notice, select, when } from "./parts.js";

const MODES = {
  read: "Read only",
  ask: "Ask each time",
  act: "Act within limits",
  integration: "brAIn's integration",
};
const EXPIRIES = [
  ["", "Never"],
  [1, "In a day"],
  [30, "In 30 days"],
];

// In the add-on, the gateway's port is whichever the owner has opened, so this is a guess.
function gatewayAddress({ gateway, is_addon: isAddon }) {
  if (isAddon || !gateway) return `http://${location.hostname}:8124`;
  return `http://${gateway.replace(/^(0\.0\.0\.0|\[::\]):/, `${location.hostname}:`)}`;
}

const whereToConnect = (standing) =>
  standing.is_addon
    ? "Give the gateway a port under Network on the add-on's Configuration tab. The agent then takes this machine and that port as Home Assistant's address."
    : `Give the agent ${gatewayAddress(standing)} as Home Assistant's address.`;

const items = (input) =>
  input.value
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

// The fields for a token's scope and rate, and a function that reads them.
function limitFields({ only = [], areas = [], rate } = {}) {
  const input = (value, placeholder) => h("input", { value, placeholder, autocapitalize: "off" });
  const rooms = input(areas.join(", "), "Kitchen, Hall");
  const entities = input(only.join(", "), "light.*, fan.study");
  const most = input(rate ?? "", "30/minute");
  return {
    fields: [
      field("Only these rooms", rooms),
      field("Only these entities", entities),
      field("Most changes", most),
    ],
    read: () => ({ areas: items(rooms), only: items(entities), rate: most.value.trim() || null }),
  };
}

function summary(token) {
  const scope = [...token.areas, ...token.only].join(", ");
  return [
    MODES[token.mode],
    scope && `, only ${scope}`,
    token.rate && `, up to ${token.rate}`,
    token.expires && [", until ", when(token.expires)],
    token.last_used ? [". Last used ", when(token.last_used)] : ". Never used",
  ];
}

async function limit(token) {
  const { fields, read } = limitFields(token);
  const hint = h(
    "p",
    "With no rooms and no entities, it has the whole house. The agent has to connect again.",
  );
  if (await confirmed(`Limit ${token.name}`, [hint, fields], "Save"))
    await post(`tokens/${token.id}/limits`, read()).finally(refreshSettings);
}

const setUp = ({ client, place, text }) =>
  h("details", h("summary", `Set up ${client}`), h("p.muted", place), code(text));

export function tokensSection() {
  let standing;
  const made = h("div", { role: "status" });
  const revoke = async (token) => {
    const warning = h("p", "The agent is cut off at once.");
    if (!(await confirmed(`Revoke ${token.name}?`, warning, "Revoke"))) return;
    await post(`tokens/${token.id}/revoke`).finally(refreshSettings);
    fill(made);
  };
  const button = (label, token, work) =>
    h(
      "button",
      { "aria-label": `${label} ${token.name}`, onclick: acting(() => work(token)) },
      label,
    );
  const row = (token) =>
    h(
      "li",
      h("span.grow", h("strong", token.name), h("span.muted", summary(token))),
      token.mode !== "integration" && button("Limit", token, limit),
      button("Revoke", token, revoke),
    );
  const list = region("ul.items", (tokens) => tokens.map(row));
  const name = h("input", { required: true, maxlength: 40, placeholder: "ha-mcp" });
  const mode = select({}, MODES);
  const days = h(
    "select",
    EXPIRIES.map(([value, words]) => h("option", { value }, words)),
  );
  const limits = limitFields();
  const onsubmit = acting(async () => {
    const { token, set_ups: setUps } = await post("tokens", {
      name: name.value,
      mode: mode.value,
      days: Number(days.value) || null,
      address: gatewayAddress(standing),
      ...limits.read(),
    });
    fill(
      made,
      notice("allow", `Copy it now: it is not shown again. ${whereToConnect(standing)}`),
      code(token),
      setUps.map(setUp),
    );
    name.value = "";
    await refreshSettings();
  });
  const form = h(
    "form.inline",
    { onsubmit },
    field("Agent's name", name),
    field("Access", mode),
    field("Expires", days),
    limits.fields,
    h("button.primary", "Create token"),
  );
  const update = (now) => ((standing = now.standing), list.show(now.tokens));
  return {
    id: "tokens",
    title: "Agent tokens",
    lead: "Give any other agent one of these, in place of a Home Assistant token.",
    parts: [list, form, made],
    update,
  };
}
