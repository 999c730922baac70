// Signing Claude Code in: a link to open, and a field for the code that it leads to.

import { get, post, shared } from "./api.js";
import { fill, h } from "./dom.js";
import { acting } from "./feedback.js";
import { copyButton, field, notice } from "./parts.js";
import { messageOf } from "./text.js";

/** @import { ClaudeAccount } from "./chat_types.js" */
/** @import { Content, Section } from "./types.js" */

const CREDENTIALS = {
  none: "Claude is not signed in.",
  account: "Claude is signed in to an account.",
  key: "Claude uses the API key under agent.env in brAIn's settings. Take it out to use an account instead.",
};

/**
 * @param {string} link
 * @param {(code: string) => Promise<void>} finish
 * @param {() => Promise<void>} cancel
 */
function codeForm(link, finish, cancel) {
  const input = h("input", {
    required: true,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    "data-key": "code",
  });
  const anchor = { href: link, target: "_blank", rel: "noopener noreferrer" };
  return h(
    "form",
    { onsubmit: acting(() => finish(input.value)) },
    h("p", "1. Open Claude's sign-in page, allow Claude Code, and copy the code that it shows."),
    h(
      "div.buttons",
      h("a.button.primary", anchor, "Open the sign-in page"),
      copyButton("link", link),
    ),
    h("p", "2. Come back, and paste the code here."),
    field("Code", input),
    h(
      "div.buttons",
      h("button.primary", "Finish signing in"),
      h("button", { type: "button", onclick: acting(cancel) }, "Cancel"),
    ),
  );
}

/** The daemon keeps a sign-in that is under way, since a phone may reload the page meanwhile. */
export function claudeSignIn() {
  const steps = h("div", h("p.muted", "Checking…"));
  const said = h("div", { role: "status" });

  /** @param {ClaudeAccount} account */
  function draw({ credential, link }) {
    if (link) {
      /** @param {string} code */
      const finish = (code) => step("code", { code }, notice("allow", "You are signed in."));
      return codeForm(link, finish, () => step("cancel"));
    }
    const label = credential === "account" ? "Sign in again" : "Sign in to Claude";
    const onclick = acting(() => step("link"));
    const button = h(credential === "none" ? "button.primary" : "button", { onclick }, label);
    return [h("p", CREDENTIALS[credential]), h("div.buttons", button)];
  }

  async function load() {
    try {
      fill(steps, draw(await get("claude")));
    } catch (error) {
      const again = h("div.buttons", h("button", { onclick: acting(load) }, "Check again"));
      fill(steps, notice("deny", messageOf(error)), again);
    }
  }

  /** @type {(route: string, body?: object, success?: Content) => Promise<void>} */
  async function step(route, body, success) {
    const failure = (/** @type {unknown} */ error) => notice("deny", messageOf(error));
    const words = await post(`claude/${route}`, body).then(() => success, failure);
    await load();
    fill(said, words);
    element.scrollIntoView({ block: "nearest" });
  }

  const element = h("div.claude-sign-in", steps, said);
  if (shared.settings.standing.is_demo) fill(steps, h("p", "In the demo, no Claude is started."));
  else load();
  return element;
}

/** @returns {Section} */
export const claudeSection = () => ({
  id: "claude",
  title: "Claude",
  lead: "The chat, the terminal, voice and scheduled runs all use this one sign-in.",
  parts: claudeSignIn(),
  // Asking starts Claude Code, so it is done only when the section is opened or used.
  update: () => {},
});
