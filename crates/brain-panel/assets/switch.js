// "Let brAIn act without asking".

import { save, shared } from "./api.js";
import { toggle } from "./controls.js";
import { h, region } from "./dom.js";
import { acting, confirmed } from "./feedback.js";
import { notice } from "./parts.js";
import { messageOf } from "./text.js";

/** @import { Section, SettingsPage, Standing, Tone } from "./types.js" */

/** @typedef {{kind: Tone, isOn: boolean, words: string}} Outcome */
/** @typedef {{standing: Standing, said: Outcome | null}} SwitchState */

const GUARDED = [
  "Protected entities are refused by every route, and from scripts too where Diagnostics confirms the sandbox.",
  "Whatever might reach one still needs your OK.",
  "Your house rules and the tripwire still hold.",
  "Discuss still asks before every change. Tasks, voice and other agents keep their own rules.",
  "File edits are still checked, and can be undone under Activity.",
];

/**
 * What a session does that began before the switch was last moved.
 * @param {Standing} standing
 */
const stale = (standing) => (standing.switch ? "asking" : "acting without asking");

/** @returns {Section} */
export function switchSection() {
  /** @type {Outcome | null} */
  let outcome = null;
  const flip = acting(async () => {
    const isOn = !shared.settings.standing.switch;
    const body = [
      h(
        "p",
        "In the chat and the terminal, Claude will run commands, edit files and switch things with no card and no judge. What stays guarded:",
      ),
      h(
        "ul",
        GUARDED.map((it) => h("li", it)),
      ),
    ];
    if (isOn && !(await confirmed("Let brAIn act without asking?", body, "Stop asking"))) return;
    const place = shared.settings.standing.is_addon ? "the Configuration tab" : "the settings file";
    outcome = await save({ switch: isOn }).then(
      () => ({
        kind: /** @type {Tone} */ ("allow"),
        isOn,
        words: `${isOn ? "brAIn acts without asking" : "brAIn asks again"}, from the next message and the next terminal.`,
      }),
      (error) => ({
        kind: /** @type {Tone} */ ("deny"),
        isOn: false,
        words: `${isOn ? "That could not be saved, so brAIn is still asking." : `brAIn has stopped acting without asking, but ${place} could not be updated.`} ${messageOf(error)}`,
      }),
    );
    update(shared.settings);
  });
  const control = toggle(
    "Let brAIn act without asking",
    "In the chat and the terminal only. When it is off, every change shows a card first.",
    flip,
  );
  const lines = region("div", (/** @type {SwitchState} */ { standing, said }) => [
    said && notice(said.kind, said.words),
    standing.switch_overruled &&
      !said &&
      notice(
        "ask",
        "The saved setting is on, but it could not be read or turned off, so brAIn is asking.",
      ),
    standing.switch_overruled &&
      h(
        "p",
        h(
          "button",
          {
            onclick: acting(() =>
              save({ switch: false }).then(() => ((outcome = null), update(shared.settings))),
            ),
          },
          "Save it as off",
        ),
      ),
    standing.stale_terminals.length > 0 &&
      notice(
        "ask",
        `An open terminal session is still ${stale(standing)}. Type /exit in it to start a new one.`,
      ),
    standing.stale_chats.map((id) =>
      notice(
        "ask",
        `An answer that is under way is still ${stale(standing)}. `,
        h("a", { href: `#/chat/${id}` }, "Open that chat"),
      ),
    ),
  ]);
  lines.role = "status";
  /** @param {SettingsPage} now */
  function update({ standing }) {
    control.input.checked = standing.switch;
    if (outcome?.isOn !== standing.switch) outcome = null;
    lines.show({ standing, said: outcome });
  }
  return { id: "switch", title: "Terminal & chat", parts: [control, lines], update };
}
