// How each protected entity can be opened.

import { get, inTurn } from "./api.js";
import { fill, h, region } from "./dom.js";
import { nameOf } from "./names.js";
import { empty, failed, field, notice } from "./parts.js";
import { observedLinks } from "./surprises.js";
import { hasWords, listed, messageOf } from "./text.js";
import { waysIn } from "./ways_in.js";
import { whatIf } from "./what_if.js";

/** @import { AuditedEntity, Surprise, Trust, View } from "./types.js" */

/** @typedef {{entities: AuditedEntity[], trusts: Record<string, Trust>, surprises: Surprise[]}} Audit */

// More doors than this are found by searching, so that the chosen one's ways in stay in sight.
const MOST_DOORS = 4;
let query = "";

/** @param {AuditedEntity} door */
const fitsQuery = (door) =>
  hasWords(query, nameOf(door.entity_id), door.entity_id) ||
  door.ways_in.some((way) => hasWords(query, nameOf(way.via[0]), way.via[0]));

/** @param {{doors: [string, number][], current: string, showsAll: boolean}} state */
function doorLinks({ doors, current, showsAll }) {
  const first = doors.filter(([id], place) => showsAll || place < MOST_DOORS || id === current);
  if (doors.length === 0) return h("p.muted", "No protected entity or way in is called that.");
  return first.map(([id, ways]) =>
    h(
      "a",
      { href: `#/reach/${id}`, "aria-current": id === current && "page", "data-key": id },
      nameOf(id),
      h("span.count", ways),
    ),
  );
}

/** @param {string[]} ids */
const unprotected = (ids) =>
  ids.length > 0 &&
  notice(
    "ask",
    `Not protected: ${listed(ids.map(nameOf))}. `,
    h("a", { href: "#/settings/protected" }, "Review"),
  );

const nothingProtected = () =>
  empty(
    "reach",
    "Nothing is protected yet",
    h("p", "Protect a lock, and see every script, scene and automation that leads to it."),
    h("a.button.primary", { href: "#/settings/protected" }, "Protect something"),
  );

/**
 * @param {string | undefined} chosen
 * @returns {View}
 */
export function reachView(chosen) {
  /** @type {Audit | null} */
  let audit = null;
  let showsAll = false;
  let isFirstDraw = true;
  const status = h("div", h("p.working", "Working out every way in…"));
  const search = h("input", { type: "search", value: query, placeholder: "A door, or a script" });
  const doors = region("nav.segments", doorLinks);
  doors.ariaLabel = "Protected entities";
  const all = h("button.link", { onclick: () => ((showsAll = true), draw()) });
  const chooser = h("div.stack", { hidden: true }, field("Search", search), doors, all);
  const observed = region("div", observedLinks);
  const ways = region("div", waysIn);
  const open = region("div", unprotected);

  function draw() {
    if (!audit) return;
    const guarded = audit.entities
      .filter((it) => it.protected && !it.part_of)
      .toSorted((one, other) => other.ways_in.length - one.ways_in.length);
    const isNamed = (/** @type {AuditedEntity} */ it) => hasWords(query, nameOf(it.entity_id));
    // A link to one door must not be defeated by what was last searched for.
    const linked = guarded.find((it) => it.entity_id === chosen);
    if (isFirstDraw && linked && !fitsQuery(linked)) search.value = query = "";
    isFirstDraw = false;
    const found = guarded.filter(fitsQuery);
    const door = found.find((it) => it.entity_id === chosen) ?? found.find(isNamed) ?? found.at(0);
    fill(status, guarded.length === 0 && nothingProtected());
    chooser.hidden = guarded.length === 0;
    all.hidden = showsAll || found.length <= MOST_DOORS;
    all.textContent = `Show all ${found.length}`;
    doors.show({
      doors: found.map((it) => [it.entity_id, it.ways_in.length]),
      current: door?.entity_id ?? "",
      showsAll,
    });
    observed.show(audit.surprises);
    // If it was found by one of its ways in, only the ways that match are drawn.
    const only = door && !hasWords(query, nameOf(door.entity_id), door.entity_id) ? query : "";
    ways.show(door ? { door, trusts: audit.trusts, only } : null);
    open.show(audit.entities.filter((it) => !it.protected).map((it) => it.entity_id));
  }
  search.addEventListener("input", () => ((query = search.value), draw()));

  const house = inTurn(async () => {
    try {
      audit = await get("reach");
      draw();
    } catch (error) {
      fill(status, failed({ message: messageOf(error) }));
    }
  });
  const element = h(
    "div.page.wide.reach",
    h("h1", "How can a door be opened?"),
    status,
    observed,
    chooser,
    ways,
    open,
    whatIf(),
  );
  return { element, on: { house } };
}
