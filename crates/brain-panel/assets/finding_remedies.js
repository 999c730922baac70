// The button or the link for each thing that the owner can do about a finding.

import { post } from "./api.js";
import { h } from "./dom.js";
import { toast } from "./feedback.js";
import { button, protect } from "./finding_orders.js";
import { resumeAgents } from "./pause.js";
import { revokeToken } from "./tokens.js";

/** @import { Remedy } from "./finding_types.js" */

/** @type {(surprise: number, status: string, words: string) => Promise<unknown>} */
const rule = (surprise, status, words) =>
  post(`surprises/${surprise}`, { status }).then(() => toast(words));

/** @param {Remedy} it */
export function remedyControl(it) {
  /** @param {string} place */
  const link = (place) => h("a.button", { href: `#/${place}`, "data-key": it.label }, it.label);
  switch (it.remedy) {
    case "see_activity":
      return link(`activity/decisions?agent=${encodeURIComponent(it.agent)}`);
    case "see_reach":
      return link(`reach/${it.entity_id}`);
    case "open_settings":
      return link(`settings/${it.section}`);
    case "open_terminal":
      return link("terminal");
    case "run_doctor":
      return link("settings/diagnostics");
    case "protect":
      return button("primary", it.label, () => protect([it.entity_id]));
    case "revoke_token":
      return button("primary", it.label, () => revokeToken(it));
    case "confirm_link":
      return button("", it.label, () => rule(it.surprise, "confirmed", "The call goes on asking."));
    case "call_coincidence":
      return button("", it.label, () => rule(it.surprise, "coincidence", "The call stops asking."));
    case "resume":
      return button("", it.label, () => resumeAgents().then(() => toast("Agents may act again.")));
  }
}
