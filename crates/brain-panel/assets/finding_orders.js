// What the owner can order for one finding or for many, each with its undo.

import { post } from "./api.js";
import { h } from "./dom.js";
import { acting, confirmed, toast, toastError } from "./feedback.js";
import { diff } from "./parts.js";

/** @import { Finding, Plan } from "./finding_types.js" */

const UNDO_LASTS = 180_000;

/** @type {(finding: Finding, what: unknown) => Promise<unknown>} */
export const order = (finding, what) => post(`findings/${finding.id}`, what);
export const checkHouse = () => post("findings");

/** @type {(style: string, label: string, work: (event: Event) => unknown) => HTMLElement} */
export const button = (style, label, work) =>
  h(`button.${style}`, { onclick: acting(work), "data-key": label }, label);

/** @type {(words: string, undo: () => Promise<unknown>) => void} */
const offerUndo = (words, undo) =>
  toast(words, { label: "Undo", run: () => undo().catch(toastError) }, UNDO_LASTS);

/** @param {Finding[]} findings */
export async function end(findings) {
  const ids = findings.map((it) => it.id);
  await post("findings/all", [ids, "end"]);
  const words = ids.length > 1 ? `Ended ${ids.length} findings.` : "Ended.";
  offerUndo(words, () => post("findings/all", [ids, "reopen"]));
}

/** @param {string[]} ids */
export async function protect(ids) {
  /** @param {boolean} isWanted */
  const set = (isWanted) => post("findings/protect", { entity_ids: ids, is_wanted: isWanted });
  await set(true);
  offerUndo(ids.length > 1 ? `Protected all ${ids.length}.` : "Protected.", () => set(false));
}

/** @type {(finding: Finding) => unknown[]} */
export const wishesOf = (finding) => finding.about?.wishes ?? [];

/**
 * A group's plan is kept with its first finding, and holds that one's steps and then the others'.
 * @param {Finding} finding
 * @param {Plan | null | undefined} plan
 */
export function isShared(finding, plan) {
  const own = wishesOf(finding);
  if (!plan || own.length === 0 || plan.wishes.length <= own.length) return false;
  return JSON.stringify(plan.wishes.slice(0, own.length)) === JSON.stringify(own);
}

/** @param {Finding[]} findings */
export const planTogether = (findings) => order(findings[0], { plan: findings.flatMap(wishesOf) });

/** @type {(finding: Finding, plan: Plan) => Promise<void>} */
export async function apply(finding, plan) {
  await order(finding, { apply: plan.made });
  offerUndo(finding.kind === "proposal" ? "Accepted." : "Applied.", () => undoFix(finding, plan));
  if (isShared(finding, plan)) await checkHouse();
}

/** @type {(finding: Finding, plan: Plan) => Promise<void>} */
export async function undoFix(finding, plan) {
  try {
    await order(finding, { undo: false });
  } catch (error) {
    const { conflict } = /** @type {{conflict?: string}} */ (error);
    if (!conflict) throw error;
    const words = "Undoing overwrites a change that was made since, and keeps it under Activity.";
    const body = [h("p", words), diff(conflict)];
    if (!(await confirmed("Overwrite a later change?", body, "Undo anyway"))) return;
    await order(finding, { undo: true });
  }
  if (isShared(finding, plan)) await checkHouse();
}
