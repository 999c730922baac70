// Agents' tokens: making one, limiting it and revoking it.

import { post, refreshSettings, shared } from "./api.js";
import { h, region } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { nameOf } from "./names.js";
import { code, copyButton, field, select, when } from "./parts.js";
import { itemsIn, listed, revealed } from "./text.js";

/** @import { Region, Section, Token, TokenLimits } from "./types.js" */

/** @typedef {{client: string, place: string, text: string}} SetUp */
/** @typedef {{name: string, token: string, set_ups: SetUp[]}} Secret */

export const AGENT_MODES = { read: "Read only", ask: "Ask each time", act: "Act within limits" };
const MODES = { ...AGENT_MODES, integration: "brAIn's integration" };
/** @type {[string, string][]} */
const EXPIRIES = [
  ["", "Never"],
  ["1", "In a day"],
  ["30", "In 30 days"],
];

/**
 * The daemon keeps no token's secret. So each stays here, across views, until the owner has it.
 * @type {Secret[]}
 */
let secrets = [];

/** In the add-on, the gateway's port is whichever the owner has opened, so this is a guess. */
function gatewayAddress() {
  const { gateway, is_addon: isAddon } = shared.settings.standing;
  if (isAddon || !gateway) return `http://${location.hostname}:8124`;
  return `http://${gateway.replace(/^(0\.0\.0\.0|\[::\]):/, `${location.hostname}:`)}`;
}

const whereToConnect = () =>
  shared.settings.standing.is_addon
    ? "Give the gateway a port under Network on the add-on's Configuration tab. The agent then takes this machine and that port as Home Assistant's address."
    : `Give the agent ${gatewayAddress()} as Home Assistant's address.`;

/** @param {string[]} ids */
const roomNames = (ids) => ids.map((id) => shared.settings.house?.rooms[id] ?? id);

/**
 * The fields for a token's scope and rate, and a function that reads them.
 * @param {TokenLimits} limits
 */
function limitFields({ only, areas, rate }) {
  /** @type {(value: string, placeholder: string) => HTMLInputElement} */
  const input = (value, placeholder) => h("input", { value, placeholder, autocapitalize: "off" });
  // A room's name may have a comma in it, and its id never has.
  const typable = roomNames(areas).map((name, place) => (name.includes(",") ? areas[place] : name));
  const rooms = input(typable.join(", "), "Kitchen, Hall");
  const entities = input(only.join(", "), "light.*, fan.study");
  const most = input(rate ?? "", "30/minute");
  return {
    fields: [
      field("Only these rooms", rooms),
      field("Only these entities", entities),
      field("Most changes", most),
    ],
    read: () => ({
      areas: itemsIn(rooms.value),
      only: itemsIn(entities.value),
      rate: most.value.trim() || null,
    }),
  };
}

/** @param {Token} token */
function summary(token) {
  const scope = [...roomNames(token.areas), ...token.only.map(nameOf)];
  return [
    MODES[token.mode],
    scope.length > 0 && `, only ${listed(scope, 8)}`,
    token.rate && `, up to ${token.rate}`,
    token.expires && [", until ", when(token.expires)],
    token.last_used ? [". Last used ", when(token.last_used)] : ". Never used",
  ];
}

/** @param {Token} token */
async function limit(token) {
  const { fields, read } = limitFields(token);
  const hint =
    "With no rooms and no entities, it has the whole house. The agent has to connect again.";
  if (await confirmed(`Limit ${token.name}`, [h("p", hint), fields], "Save"))
    await post(`tokens/${token.id}/limits`, read()).finally(refreshSettings);
}

/** @param {{id: number, name: string}} token */
export async function revokeToken({ id, name }) {
  const words = h("p", "The agent is cut off at once. That can't be undone.");
  if (!(await confirmed(`Revoke the token of “${revealed(name)}”?`, words, "Revoke"))) return;
  await post(`tokens/${id}/revoke`);
  secrets = secrets.filter((it) => it.name !== name);
  await refreshSettings();
  toast("The token is revoked.");
}

/** @param {Token} token */
function tokenRow(token) {
  /** @type {(label: string, work: (token: Token) => unknown) => HTMLElement} */
  const button = (label, work) =>
    h(
      "button",
      { "aria-label": `${label} ${token.name}`, onclick: acting(() => work(token)) },
      label,
    );
  return h(
    "li.choice",
    h("span.grow", h("strong", token.name), h("span.muted", summary(token))),
    token.mode !== "integration" && button("Limit", limit),
    button("Revoke", revokeToken),
  );
}

/**
 * @param {Secret} secret
 * @param {() => void} forget
 */
function secretBox({ name, token, set_ups: setUps }, forget) {
  const setUp = (/** @type {SetUp} */ { client, place, text }) =>
    h(
      "details",
      h("summary", `Set up ${client}`),
      h("div.stack", h("p.muted", place), code(text), copyButton(`the set-up for ${client}`, text)),
    );
  const label = `The secret token for ${name}`;
  return h(
    "div.plan",
    { role: "group", "aria-label": label },
    h("p", h("strong", label)),
    code(token),
    h(
      "p.muted",
      `Copy it now: brAIn can't show it again once this page is closed. ${whereToConnect()}`,
    ),
    h(
      "div.buttons",
      copyButton(`the token for ${name}`, token),
      h("button.link", { onclick: forget }, "I have saved it"),
    ),
    setUps.map(setUp),
  );
}

/** @returns {Section} */
export function tokensSection() {
  const list = region("ul.items", (/** @type {Token[]} */ tokens) => tokens.map(tokenRow));
  const forget = (/** @type {Secret} */ secret) => {
    secrets = secrets.filter((it) => it !== secret);
    made.show(secrets);
  };
  /** @type {Region<Secret[]>} */
  const made = region("div", (all) => all.map((it) => secretBox(it, () => forget(it))));
  made.role = "status";
  const name = h("input", { required: true, maxlength: 40, placeholder: "ha-mcp" });
  const mode = select({}, MODES);
  const days = select({}, EXPIRIES);
  const limits = limitFields({ only: [], areas: [] });
  const onsubmit = acting(async () => {
    const agent = name.value.trim();
    const secret = await post("tokens", {
      name: agent,
      mode: mode.value,
      days: Number(days.value) || null,
      address: gatewayAddress(),
      ...limits.read(),
    });
    secrets = [{ name: agent, ...secret }, ...secrets];
    made.show(secrets);
    name.value = "";
    await refreshSettings();
    made.firstElementChild?.scrollIntoView({ block: "nearest" });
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
  return {
    id: "tokens",
    title: "Agent tokens",
    lead: "Give any other agent one of these, in place of a Home Assistant token.",
    parts: [list, form, made],
    update: (now) => (list.show(now.tokens), made.show(secrets)),
  };
}
