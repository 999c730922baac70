// Drawing one row of a conversation.

import { post } from "./api.js";
import { h } from "./dom.js";
import { acting } from "./feedback.js";
import { icon } from "./icons.js";
import { code, markdown, notice } from "./parts.js";
import { sentence } from "./text.js";
import { cardRow, toolRow } from "./tool_row.js";

/** @import { Row } from "./chat_types.js" */
/** @import { Content } from "./types.js" */

/** The daemon's error for an answer that the owner has stopped. */
export const STOPPED = "it was stopped";

/** @type {(title: string, remark: string, control: HTMLElement) => HTMLElement} */
const offer = (title, remark, control) =>
  h("div.offer", h("span.grow", h("strong", title), h("span.muted", remark)), control);

/** @type {(finding: number, steps: unknown[]) => HTMLElement} */
function planButton(finding, steps) {
  const onclick = acting(async () => {
    await post(`findings/${finding}`, { plan: steps });
    location.hash = `#/findings/${finding}`;
  });
  return h("button", { onclick }, "Plan this change");
}

/**
 * @param {string} text What Claude was told.
 * @param {string | null | undefined} headline Null if the owner need not know.
 */
function note(text, headline = "brAIn told Claude what became of its edit.") {
  if (!headline) return null;
  const summary = h("summary.tool", icon("warning"), h("span.deed", headline));
  return h("details.call.noted", summary, h("p.muted", "Claude was told:"), code(text));
}

/**
 * @param {Row | null} row
 * @returns {Content}
 */
export function drawRow(row) {
  if (!row) return null;
  const { event, result } = row;
  switch (event.event) {
    case "said":
      return h("p.said", h("span.hidden", "You: "), event.text);
    case "began":
      return (
        event.confinement.includes("NOT") &&
        h("p.tool", icon("warning"), sentence(event.confinement))
      );
    case "text":
      return h("div.prose", event.text.map(markdown));
    case "tool":
      return toolRow(event, result);
    case "card":
      return event.card && cardRow(event.card, result);
    case "offer": {
      const remark = "This only makes a plan, for you to apply.";
      return offer(event.title, remark, planButton(event.finding, event.steps));
    }
    case "proposal": {
      const review = h("a.button", { href: `#/findings/${event.finding}` }, "Review");
      return offer(event.title, "A proposal. Nothing changes until you accept it.", review);
    }
    case "note":
      return note(event.text, event.headline);
    case "ended":
      if (event.error === STOPPED) return h("p.tool", icon("stop"), "Stopped.");
      return event.error && notice("deny", sentence(event.error));
    default:
      return null;
  }
}
