// "Let brAIn act without asking".

import { save, shared } from "./api.js";
import { h, region } from "./dom.js";
import { acting, confirmed } from "./feedback.js";
import { notice } from "./parts.js";
import { sentence } from "./text.js";

const GUARDED = [
  "Protected entities are refused by every route, and from scripts too where Diagnostics confirms the sandbox.",
  "Whatever might reach one still needs your OK.",
  "Your house rules and the tripwire still hold.",
  "Discuss still asks before every change. Tasks, voice and other agents keep their own rules.",
  "File edits are still checked, and can be undone under Activity.",
];

export function toggle(label, detail, onchange) {
  const input = h("input", {
    type: "checkbox",
    role: "switch",
    onclick: (event) => (event.preventDefault(), onchange(event)),
  });
  return Object.assign(
    h("label.toggle", h("span.grow", h("strong", label), h("span.muted", detail)), input),
    { input },
  );
}

export function switchSection() {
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
        kind: "allow",
        isOn,
        words: `${isOn ? "brAIn acts without asking" : "brAIn asks again"}, from the next message and the next terminal.`,
      }),
      (error) => ({
        kind: "deny",
        isOn: false,
        words: `${isOn ? "That could not be saved, so brAIn is still asking." : `brAIn has stopped acting without asking, but ${place} could not be updated.`} ${sentence(error.message)}`,
      }),
    );
    update(shared.settings);
  });
  const control = toggle(
    "Let brAIn act without asking",
    "In the chat and the terminal only. When it is off, every change shows a card first.",
    flip,
  );
  const lines = region("div", ({ isOn, stale, overruled, said }) => [
    said && notice(said.kind, said.words),
    overruled &&
      !said &&
      notice(
        "ask",
        "The saved setting is on, but it could not be read or turned off, so brAIn is asking.",
      ),
    overruled &&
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
    stale.length > 0 &&
      notice(
        "ask",
        `An open terminal session is still ${isOn ? "asking" : "acting without asking"}. Type /exit in it to start a new one.`,
      ),
  ]);
  lines.role = "status";
  function update({ standing }) {
    control.input.checked = standing.switch;
    if (outcome?.isOn !== standing.switch) outcome = null;
    lines.show({
      isOn: standing.switch,
      stale: standing.stale_terminals,
      overruled: standing.switch_overruled,
      said: outcome,
    });
  }
  return { id: "switch", title: "Terminal & chat", parts: [control, lines], update };
}
