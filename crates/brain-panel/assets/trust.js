// Trust: the owner's word that a step which brAIn can't see into is safe.

import { save } from "./api.js";
import { h, region } from "./dom.js";
import { acting, confirmed, toast, toastError } from "./feedback.js";
import { nameOf, named } from "./names.js";
import { revealed } from "./text.js";

/** @import { Section, Trust } from "./types.js" */

/** @type {Record<Trust["setting"], string>} */
const KINDS = {
  trusted_automations: "A script or an automation",
  trusted_entities: "A device or a scene",
  trusted_services: "An action, whatever it is given",
};

/** @param {Trust} trust */
export function trustButton(trust) {
  const name = nameOf(trust.line);
  const whatever = trust.setting === "trusted_services" ? ", whatever it is given" : "";
  const onclick = acting(async () => {
    const body = [
      h("p", `${KINDS[trust.setting]}: `, h("code", revealed(trust.line))),
      h("p", "brAIn can't tell whether this opens anything that you protect, so it asks you."),
      h("p", `If you trust it, brAIn stops asking for this reason${whatever}.`),
      h("p", "Do that only if you know that it never opens a protected door."),
    ];
    if (!(await confirmed(`Trust ${name}?`, body, "Trust it"))) return;
    await save({ trust });
    toast(`${name} is trusted from the next request on.`, {
      label: "Undo",
      run: () => save({ distrust: trust }).catch(toastError),
    });
  });
  return h("button.link", { onclick, "aria-label": `Trust ${name}` }, "Trust this step…");
}

/** @returns {Section} */
export function trustSection() {
  const row = (/** @type {Trust} */ distrust) =>
    h(
      "li",
      named(distrust.line, KINDS[distrust.setting]),
      h(
        "button",
        {
          "aria-label": `Stop trusting ${nameOf(distrust.line)}`,
          onclick: acting(() => save({ distrust })),
        },
        "Stop trusting",
      ),
    );
  const list = region("div", (/** @type {Trust[]} */ all) =>
    all.length > 0 ? h("ul.items", all.map(row)) : h("p.muted", "Nothing is trusted."),
  );
  return {
    id: "trusted",
    title: "Trusted steps",
    lead: "Steps that brAIn can't see into, and that you have said are safe. Trust one from its card, or on Reach.",
    parts: list,
    update: (now) => list.show(now.trusted),
  };
}
