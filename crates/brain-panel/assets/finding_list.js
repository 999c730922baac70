// The list of findings: the open ones in groups, gravest first, and the others folded away below.

import { h } from "./dom.js";
import { findingCard } from "./finding_card.js";
import { groupCard } from "./finding_group.js";
import { grouped } from "./finding_kinds.js";
import { arrange } from "./steady.js";

/** @import { Finding, FindingList, Group } from "./finding_types.js" */

/**
 * Makes each thing once, and gives the same one for its key from then on.
 * @template Key, Thing
 * @param {(key: Key) => Thing} make
 */
function remembering(make) {
  /** @type {Map<Key, Thing>} */
  const made = new Map();
  return (/** @type {Key} */ key) => {
    const thing = made.get(key) ?? make(key);
    made.set(key, thing);
    return thing;
  };
}

export function findingList() {
  const [cardOf, groupOf] = [remembering(findingCard), remembering(groupCard)];
  const [rows, doneLabel, doneRows] = [h("div.rows"), h("summary"), h("div")];
  const done = h("details.group", { hidden: true }, doneLabel, doneRows);
  /** @type {number[]} The ids of those that were above the fold the last time, in their order. */
  let listed = [];

  /** @param {Finding[]} findings */
  function current(findings) {
    // One that has just been fixed stays where the person is looking.
    const all = findings.filter(
      (it) => it.status === "open" || (it.status === "fixed" && listed.includes(it.id)),
    );
    // A new alarm goes to the top, and one that is raised again does not change places.
    const alarms = all.filter((it) => it.kind === "security");
    alarms.sort((one, other) => listed.indexOf(one.id) - listed.indexOf(other.id));
    const ordered = [...new Set([...alarms, ...all])];
    listed = ordered.map((it) => it.id);
    return ordered;
  }

  /** @type {(list: FindingList, isWanted: (finding: Finding) => boolean) => void} */
  function show({ findings, max_steps }, isWanted) {
    /** @type {(members: Finding[], isInGroup: boolean) => HTMLElement[]} */
    const cards = (members, isInGroup) => members.map((it) => cardOf(it.id).show(it, isInGroup));
    /** @param {Finding | Group} it */
    const row = (it) =>
      "members" in it
        ? groupOf(it.key).show(it, max_steps, cards(it.members, true))
        : cardOf(it.id).show(it, false);
    arrange(rows, grouped(current(findings).filter(isWanted)).map(row));
    const past = findings.filter((it) => !listed.includes(it.id) && isWanted(it));
    arrange(doneRows, cards(past, false));
    doneLabel.textContent = `Fixed or ended (${past.length})`;
    done.hidden = past.length === 0;
  }

  /** @param {number} id */
  function reveal(id) {
    const { element } = cardOf(id);
    element.closest("details")?.setAttribute("open", "");
    element.classList.add("chosen");
    element.scrollIntoView();
    element.focus({ preventScroll: true });
  }

  return { element: h("div.findings", rows, done), show, reveal, isEmpty: () => !rows.firstChild };
}
