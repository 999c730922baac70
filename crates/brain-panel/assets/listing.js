// A list that is fetched again on each change, and grows by a page on request.

import { get, inTurn } from "./api.js";
import { h, region } from "./dom.js";
import { failed } from "./parts.js";

const PAGE = 50;

export function listing(route, query, draw) {
  let limit = PAGE;
  const element = region("div", ({ items, error }) => {
    if (error) return failed(error);
    const more = () => ((limit += PAGE), element.refresh());
    return [
      draw(items),
      items.length >= limit && h("button.more", { onclick: more, "data-key": "more" }, "Show more"),
    ];
  });
  element.refresh = inTurn(async () => {
    const fetching = get(`${route}?${new URLSearchParams([...query(), ["limit", limit]])}`);
    element.show(
      await fetching.then(
        (items) => ({ items }),
        ({ message }) => ({ error: { message } }),
      ),
    );
  });
  return element;
}
