// A list, newest first, that grows by a page on request. What comes while the owner reads it is
// held back behind a button, so that nothing moves.

import { inTurn } from "./api.js";
import { h, region } from "./dom.js";
import { failed } from "./parts.js";
import { messageOf } from "./text.js";

/** @import { Content, Page } from "./types.js" */

const PAGE = 50;

/**
 * @template Item
 * @param {(limit: number, newest: number | null) => Promise<Page<Item>>} load
 * @param {(items: Item[]) => Content} draw
 */
export function listing(load, draw) {
  let limit = PAGE;
  /** @type {number | null} */
  let newest = null;
  // An answer to a request from before the last restart is dropped.
  let round = 0;
  const more = () => ((limit += PAGE), refresh());
  const list = region("div.stack", (/** @type {Item[] | string} */ items) => {
    if (typeof items === "string") return failed({ message: items });
    const button = h("button.more", { onclick: more, "data-key": "more" }, "Show more");
    return [draw(items), items.length >= limit && button];
  });
  const arrivals = region("div.arrivals", (/** @type {number} */ count) =>
    count > 0
      ? h("button.primary", { onclick: restart }, `Show ${count} new`)
      : h("span.muted", "Up to date"),
  );
  const refresh = inTurn(async () => {
    const asked = round;
    try {
      const page = await load(limit, newest);
      if (asked !== round) return;
      if (page.items.length === 0 && page.newer > 0) return void restart();
      newest = page.newest;
      list.show(page.items);
      arrivals.show(page.newer);
    } catch (error) {
      // What is on the page stays there if only a refresh has failed.
      if (newest === null) list.show(messageOf(error));
    }
  });
  /** @returns {Promise<void>} */
  function restart() {
    round += 1;
    newest = null;
    return refresh();
  }
  return { parts: [arrivals, list], refresh, restart };
}
