// The doctor's checks.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { acting } from "./feedback.js";
import { badge, withCode } from "./parts.js";

/** @import { Check, Section, Tone } from "./types.js" */

/** @type {Record<string, string>} */
const NAMES = { home_assistant: "Home Assistant", claude_code: "Claude Code" };
/** @type {Record<Check["status"], [Tone, string]>} */
const HEALTH = { ok: ["allow", "OK"], warn: ["ask", "Warning"], fail: ["deny", "Failed"] };

/** @param {Check} check */
const row = (check) =>
  h(
    "li",
    badge(...HEALTH[check.status]),
    h(
      "span.grow",
      h("strong.capital", NAMES[check.id] ?? check.id.replaceAll("_", " ")),
      h("span", withCode(check.detail)),
      check.remedy && h("span.muted", withCode(check.remedy)),
    ),
  );

/** @returns {Section} */
export function diagnosticsSection() {
  const results = h("div", { role: "status" });
  const run = acting(async () => {
    fill(results, h("p.working", "Trying each guarantee…"));
    const checks = await post("doctor").finally(() => fill(results));
    fill(results, h("ul.items.checks", checks.map(row)));
  });
  return {
    id: "diagnostics",
    title: "Diagnostics",
    lead: "Tries each of brAIn's guarantees from where Claude runs.",
    parts: [h("button", { onclick: run }, "Run the checks"), results],
    update: () => {},
  };
}
