// The settings for what brAIn is connected to: the judge and the phone.

import { post, save } from "./api.js";
import { fill, h, region } from "./dom.js";
import { acting, toast } from "./feedback.js";
import { badge, field, select, withCode } from "./parts.js";

const BACKENDS = {
  claude: "Claude Code's sign-in",
  anthropic: "The Anthropic API",
  openai: "Ollama, llama.cpp or the like",
  none: "No judge: always ask",
};
const NAMES = { home_assistant: "Home Assistant", claude_code: "Claude Code" };
const HEALTH = { ok: ["allow", "OK"], warn: ["ask", "Warning"], fail: ["deny", "Failed"] };

export function judgeSection() {
  const form = region("div", ({ judge, hasKey }) => {
    const backend = select({ name: "backend" }, BACKENDS);
    const url = field(
      "Address",
      h("input", {
        name: "url",
        type: "url",
        value: judge.url,
        placeholder: "http://localhost:11434/v1",
      }),
    );
    const model = field(
      "Model",
      h("input", { name: "model", value: judge.model, placeholder: "The usual one" }),
    );
    const key = field(
      "API key",
      h("input", {
        name: "key",
        type: "password",
        autocomplete: "off",
        placeholder: hasKey ? "Saved" : "",
      }),
    );
    const fit = () => {
      const needs = {
        claude: [model],
        anthropic: [model, key],
        openai: [url, model, key],
        none: [],
      }[backend.value];
      if (backend.value === judge.backend && judge.url) needs.push(url);
      if (backend.value === judge.backend && hasKey) needs.push(key);
      for (const it of [url, model, key]) it.hidden = it.lastChild.disabled = !needs.includes(it);
    };
    backend.value = judge.backend;
    backend.addEventListener("change", fit);
    fit();
    const onsubmit = acting((event) =>
      save({ judge: Object.fromEntries(new FormData(event.target)) }).then(() =>
        toast("The judge is saved. Diagnostics can try it."),
      ),
    );
    return h(
      "form.inline.roomy",
      { onsubmit },
      field("Reached through", backend),
      url,
      model,
      key,
      h("button", { "data-key": "judge" }, "Save judge"),
    );
  });
  const lead =
    "A small model that checks each action against what you said. It never sees text from your house.";
  return {
    id: "judge",
    title: "The judge",
    lead,
    parts: form,
    update: (now) => form.show({ judge: now.judge, hasKey: now.judge_has_key }),
  };
}

export function phoneSelect(phones, current, attributes = {}) {
  const all = [...new Set([current, ...phones].filter(Boolean))];
  const label = (action) => action.replace(/^notify\.(mobile_app_)?/, "").replaceAll("_", " ");
  const options = all
    .filter((it) => it === current || it.startsWith("notify.mobile_app_"))
    .map((it) => [it, label(it)]);
  return Object.assign(select(attributes, { "": "No phone", ...Object.fromEntries(options) }), {
    value: current ?? "",
  });
}

export function phoneSection() {
  const form = region("div.inline", ({ phones, current }) => [
    field(
      "Send cards to",
      phoneSelect(phones, current, {
        "data-key": "phone",
        onchange: acting((event) => save({ notify_service: event.target.value })),
      }),
    ),
    h(
      "button",
      {
        disabled: !current,
        onclick: acting(() => post("phone").then(() => toast("Sent. Look at your phone."))),
      },
      "Send a test",
    ),
  ]);
  const lead =
    "Cards and the tripwire's alarm come to Home Assistant's companion app, with Allow and Don't allow.";
  return {
    id: "phone",
    title: "Phone notifications",
    lead,
    parts: form,
    update: (now) => form.show({ phones: now.house?.phones ?? [], current: now.notify_service }),
  };
}

export function diagnosticsSection() {
  const results = h("div", { role: "status" });
  const row = (check) =>
    h(
      "li",
      badge(...HEALTH[check.status]),
      h(
        "span.grow",
        h("strong.capital", NAMES[check.id] ?? check.id.replaceAll("_", " ")),
        h("span", withCode(check.detail)),
        check.remedy && h("span.muted", withCode(check.remedy)),
      ),
    );
  const run = acting(async () => {
    fill(results, h("p.working", "Trying each guarantee…"));
    const checks = await post("doctor").finally(() => fill(results));
    fill(results, h("ul.items.checks", checks.map(row)));
  });
  const lead = "Tries each guarantee from inside a session, as brain doctor does.";
  return {
    id: "diagnostics",
    title: "Diagnostics",
    lead,
    parts: [h("button", { onclick: run }, "Run the checks"), results],
    update: () => {},
  };
}
