// A tool in a conversation: what it was to do, and what came of it.

import { approvalCard } from "./cards.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { badge, code } from "./parts.js";
import { revealed } from "./text.js";

/** @import { Result, ToolEvent } from "./chat_types.js" */
/** @import { Card, Tone } from "./types.js" */

/** @type {Record<Result["outcome"], [Tone, string, string?]>} */
const OUTCOMES = {
  running: ["plain", "Running…"],
  done: ["allow", "Done"],
  failed: ["deny", "Failed"],
  nothing: ["ask", "No effect"],
  refused: ["ask", "Not done"],
  held: ["ask", "Not saved yet"],
  sent: ["plain", "In the background"],
  unknown: ["ask", "No answer", "It may or may not have happened."],
  lost: ["ask", "No answer", "brAIn stopped meanwhile, so it may or may not have happened."],
};

/** @param {Result | undefined} result */
function mark(result) {
  // Nothing is known of a tool from an earlier release but that it was let through.
  if (!result) return null;
  const [tone, words] = OUTCOMES[result.outcome];
  if (result.outcome === "done") return [icon("check"), h("span.hidden", `${words}: `)];
  return badge(tone, words);
}

/** @param {Result | undefined} result */
function remark(result) {
  const words = result && OUTCOMES[result.outcome][2];
  return words && h("p.remark", words);
}

/**
 * @param {ToolEvent} tool
 * @param {Result} [result]
 */
export function toolRow({ what, targets, refused, headline, why }, result) {
  const aim = `${what} ${targets.join(", ")}`.trim();
  const told = refused ?? result?.detail;
  return [
    h(
      "details.call",
      h(
        "summary.tool",
        refused ? badge("ask", "Not permitted") : mark(result),
        h("span.deed", revealed(headline || aim)),
      ),
      code(aim),
      told && [refused && h("p.muted", "Claude was told:"), code(told)],
    ),
    refused ? why && h("p.remark", revealed(why)) : remark(result),
  ];
}

/**
 * A card, whose badge says what came of the tool that it let through.
 * @param {Card} card
 * @param {Result} [result]
 */
export function cardRow(card, result) {
  if (card.status !== "allowed") return approvalCard(card);
  const [tone, words] = result
    ? OUTCOMES[result.outcome]
    : /** @type {const} */ (["plain", "Allowed"]);
  const element = approvalCard(card, { outcome: [tone, words] });
  if (result?.detail) element.append(code(result.detail));
  return [element, remark(result)];
}
