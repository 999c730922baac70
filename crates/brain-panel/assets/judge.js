// The settings for the judge, which is tried before it is saved.

import { post, save } from "./api.js";
import { fill, h, region } from "./dom.js";
import { acting, confirmed, toast } from "./feedback.js";
import { field, notice } from "./parts.js";
import { messageOf, sentence } from "./text.js";

/** @import { Check, Judge, Section } from "./types.js" */

const BACKENDS = {
  claude: "Claude Code's sign-in",
  anthropic: "The Anthropic API",
  openai: "Ollama, llama.cpp or the like",
  none: "No judge: always ask",
};

/**
 * Resolves to what to say once it is saved, or to null if the owner would rather not save it.
 * @param {Record<string, unknown>} judge
 */
async function tried(judge) {
  if (judge.backend === "none") return "Saved. There is no judge.";
  /** @type {Check} */
  const { status, detail } = await post("judge/try", judge);
  if (status === "ok") return "The judge passed its test, and is saved.";
  const body = [
    h("p", sentence(detail)),
    h("p", "While it fails, what needs it asks you or is refused."),
  ];
  const isWanted = await confirmed("This judge does not work", body, "Save anyway");
  return isWanted ? "Saved, although the judge does not work." : null;
}

/** @param {{judge: Judge, hasKey: boolean}} stored */
function judgeForm({ judge, hasKey }) {
  const options = Object.entries(BACKENDS).map(([value, words]) =>
    h("option", { value, selected: value === judge.backend }, words),
  );
  const backend = h("select", { name: "backend" }, options);
  const url = h("input", {
    name: "url",
    inputmode: "url",
    autocapitalize: "off",
    value: judge.url,
    placeholder: "http://localhost:11434/v1",
  });
  const model = h("input", { name: "model", value: judge.model, placeholder: "The usual one" });
  const key = h("input", {
    name: "key",
    type: "password",
    autocomplete: "off",
    placeholder: hasKey ? "Saved" : "",
  });
  const fields = [field("Address", url), field("Model", model), field("API key", key)];
  const fit = () => {
    const { value } = backend;
    const isStored = value === judge.backend;
    url.disabled = value !== "openai" && !(isStored && judge.url);
    model.disabled = value === "none";
    key.disabled = !["anthropic", "openai"].includes(value) && !(isStored && hasKey);
    [url, model, key].forEach((input, place) => (fields[place].hidden = input.disabled));
  };
  backend.addEventListener("change", fit);
  fit();
  const status = h("div.whole", { role: "status" });
  const onsubmit = acting(async () => {
    const given = Object.fromEntries(new FormData(form));
    fill(status, h("p.working", "Trying the judge…"));
    const unsaved = (/** @type {string} */ why) =>
      fill(status, notice("deny", `${why} The judge is still: ${BACKENDS[judge.backend]}.`));
    const said = await tried(given).catch((error) => unsaved(messageOf(error)));
    if (said === null) unsaved("Not saved.");
    if (!said) return;
    fill(status);
    try {
      await save({ judge: given });
      toast(said);
    } finally {
      form.reset();
      fit();
    }
  });
  /** @type {HTMLFormElement} */
  const form = h(
    "form.inline.roomy",
    { onsubmit },
    field("Reached through", backend),
    fields,
    h("button", { "data-key": "judge" }, "Save judge"),
    status,
  );
  return form;
}

/** @returns {Section} */
export function judgeSection() {
  const form = region("div", judgeForm);
  return {
    id: "judge",
    title: "The judge",
    lead: "A small model that checks each action against what you said. It never sees text from your house.",
    parts: form,
    update: (now) => form.show({ judge: now.judge, hasKey: now.judge_has_key }),
  };
}
