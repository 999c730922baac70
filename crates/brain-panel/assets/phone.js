// The settings for the phone that gets cards and alarms.

import { post } from "./api.js";
import { savingSelect } from "./controls.js";
import { h, region } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { field } from "./parts.js";

/** @import { Section } from "./types.js" */

/**
 * The phones' names, by their notify actions.
 * @param {string[]} actions
 * @param {string | null} current
 */
export function phoneOptions(actions, current) {
  const phones = [
    current ?? [],
    actions.filter((it) => it.startsWith("notify.mobile_app_")),
  ].flat();
  const label = (/** @type {string} */ action) =>
    action.replace(/^notify\.(mobile_app_)?/, "").replaceAll("_", " ");
  return { "": "No phone", ...Object.fromEntries(phones.map((it) => [it, label(it)])) };
}

/** @param {{phones: string[], current: string | null}} state */
function phoneForm({ phones, current }) {
  const choice = savingSelect(
    { "data-key": "phone" },
    phoneOptions(phones, current),
    current ?? "",
    (value) => ({ notify_service: value }),
  );
  const onclick = acting(() => post("phone").then(() => toast("Sent. Look at your phone.")));
  return [
    field("Send cards to", choice),
    h("button", { disabled: !current, onclick }, "Send a test"),
  ];
}

/** @returns {Section} */
export function phoneSection() {
  const form = region("div.inline", phoneForm);
  return {
    id: "phone",
    title: "Phone notifications",
    lead: "Cards and the tripwire's alarm come to Home Assistant's companion app, with Allow and Don't allow.",
    parts: form,
    update: (now) => form.show({ phones: now.house?.phones ?? [], current: now.notify_service }),
  };
}
