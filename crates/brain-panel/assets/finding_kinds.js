// What each kind of finding is called, and which findings are shown together.

/** @import { Finding, Group } from "./finding_types.js" */
/** @import { Tone } from "./types.js" */

/**
 * `many` follows a count in the heading of a group. A kind without it is never grouped.
 * @typedef {{tone: Tone, name: string, many?: string}} Kind
 * @type {Record<string, Kind>}
 */
const KINDS = {
  security: { tone: "deny", name: "Security" },
  unprotected: {
    tone: "deny",
    name: "Not protected",
    many: "locks, alarms or garage doors are not protected",
  },
  bypass: { tone: "ask", name: "Way round the gate" },
  exposed: {
    tone: "ask",
    name: "Exposed to Assist",
    many: "things are exposed to Assist, and reach something protected",
  },
  program: { tone: "ask", name: "Other programs", many: "programs name something protected" },
  settings: { tone: "ask", name: "Settings" },
  terminal: { tone: "ask", name: "Terminal" },
  sighting: { tone: "deny", name: "The Resident" },
  snapshots: { tone: "ask", name: "Undo" },
  phone: { tone: "ask", name: "Phone" },
  judge: { tone: "ask", name: "The judge" },
  proposal: { tone: "info", name: "Proposal" },
  unloaded: { tone: "ask", name: "Not loaded", many: "automations or scripts did not load" },
  failing: { tone: "ask", name: "Failing", many: "automations keep failing" },
  missing: { tone: "ask", name: "Missing", many: "things are missing" },
  unavailable: { tone: "ask", name: "Unavailable", many: "devices are unavailable" },
  no_room: { tone: "plain", name: "No room", many: "things are in no room" },
};
const SMALLEST_GROUP = 3;

/** @type {(kind: string) => Kind} */
export const kindNamed = (kind) => KINDS[kind] ?? { tone: "ask", name: "brAIn" };

/**
 * Gathers findings by their kind and cause, in the order in which they come. Those whose cause is
 * rare are gathered by kind alone, and those that are still too few stay on their own.
 * @param {Finding[]} findings
 * @returns {(Finding | Group)[]}
 */
export function grouped(findings) {
  return [...Map.groupBy(findings, (it) => it.kind)].flatMap(([kind, all]) => {
    if (!kindNamed(kind).many) return all;
    const causeOf = (/** @type {Finding} */ it) => it.about?.notes?.cause ?? null;
    const common = [...Map.groupBy(all, causeOf)].filter(
      ([cause, members]) => cause && members.length >= SMALLEST_GROUP,
    );
    const rest = all.filter((it) => !common.some(([cause]) => cause === causeOf(it)));
    /** @type {(cause: string | null, members: Finding[]) => Group} */
    const group = (cause, members) => ({ key: `${kind} ${cause}`, kind, cause, members });
    /** @type {(Finding | Group)[]} */
    const rows = common.map(([cause, members]) => group(cause, members));
    return rows.concat(rest.length >= SMALLEST_GROUP ? group(null, rest) : rest);
  });
}
