// The settings page.

import { shared } from "./api.js";
import { camerasSection } from "./cameras.js";
import { claudeSection } from "./claude_sign_in.js";
import { diagnosticsSection } from "./diagnostics.js";
import { h } from "./dom.js";
import { grantsSection } from "./grants.js";
import { privateSection, tripwireSection } from "./hidden.js";
import { judgeSection } from "./judge.js";
import { field, select } from "./parts.js";
import { pauseSection } from "./pause.js";
import { phoneSection } from "./phone.js";
import { protectedSection } from "./protected.js";
import { rulesSection } from "./rules.js";
import { schedulesSection } from "./schedules.js";
import { switchSection } from "./switch.js";
import { tokensSection } from "./tokens.js";
import { trustSection } from "./trust.js";
import { voiceSection } from "./voice.js";

/** @import { Section, View } from "./types.js" */

const SECTIONS = [
  pauseSection,
  switchSection,
  grantsSection,
  protectedSection,
  privateSection,
  trustSection,
  rulesSection,
  tripwireSection,
  schedulesSection,
  camerasSection,
  voiceSection,
  claudeSection,
  tokensSection,
  judgeSection,
  phoneSection,
  diagnosticsSection,
];

/**
 * @param {string | undefined} chosen
 * @returns {View}
 */
export function settingsView(chosen) {
  const sections = SECTIONS.map((make) => make());
  const cards = sections.map(({ id, title, lead, parts }) =>
    h(
      `section.card.${id === chosen ? "chosen" : ""}`,
      { tabindex: -1, "aria-label": title },
      h("h2", title),
      lead && h("p.muted", lead),
      parts,
    ),
  );
  const jump = select({}, [["", "Choose a section"], ...sections.map(labelled)]);
  jump.addEventListener("change", () => {
    const card = cards[jump.selectedIndex - 1];
    jump.value = "";
    card?.focus({ preventScroll: true });
    card?.scrollIntoView();
  });
  const element = h("div.page", h("h1.hidden", "Settings"), field("Go to", jump), cards);
  const settings = () => sections.forEach((section) => section.update(shared.settings));
  return { element, focus: cards[sections.findIndex((it) => it.id === chosen)], on: { settings } };
}

/** @type {(section: Section) => [string, string]} */
const labelled = ({ id, title }) => [id, title];
