// The settings for the phones that get cards and alarms.

import { post } from "./api.js";
import { savingBox } from "./controls.js";
import { h, region } from "./dom.js";
import { acting, toast } from "./feedback.js";

/** @import { Section } from "./types.js" */

/**
 * The notify actions to offer: the companion apps', and any other that is already chosen.
 * @param {string[]} actions
 * @param {string[]} chosen
 */
export const phonesToOffer = (actions, chosen) => [
  ...new Set([...actions.filter((it) => it.startsWith("notify.mobile_app_")), ...chosen]),
];

/** @type {(action: string, box: HTMLElement) => HTMLElement} */
export function phoneRow(action, box) {
  const name = action.replace(/^notify\.(mobile_app_)?/, "").replaceAll("_", " ");
  return h("label.check", box, h("span.grow", h("strong", `Send cards to ${name}`)));
}

/** @param {{phones: string[], chosen: string[]}} state */
function phoneForm({ phones, chosen }) {
  const rows = phonesToOffer(phones, chosen).map((action) => {
    const isChosen = chosen.includes(action);
    const change = isChosen ? { remove_phone: action } : { add_phones: [action] };
    return phoneRow(action, savingBox(action, isChosen, change));
  });
  const onclick = acting(() => post("phone").then(() => toast("Sent. Look at your phone.")));
  return [
    rows.length > 0 ? rows : h("p", "No phone with the companion app was found."),
    h("div.buttons", h("button", { disabled: chosen.length === 0, onclick }, "Send a test")),
  ];
}

/** @returns {Section} */
export function phoneSection() {
  const form = region("div", phoneForm);
  return {
    id: "phone",
    title: "Phone notifications",
    lead: "Cards and the tripwire's alarm come to Home Assistant's companion app, with Allow and Don't allow.",
    parts: form,
    update: (now) => form.show({ phones: now.house?.phones ?? [], chosen: now.chosen_phones }),
  };
}
