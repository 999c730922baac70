// The settings page.

import { shared } from "./api.js";
import { diagnosticsSection, judgeSection, phoneSection } from "./connections.js";
import { h } from "./dom.js";
import { grantsSection, pauseSection } from "./grants.js";
import { privateSection, protectedSection, tripwireSection } from "./guards.js";
import { rulesSection } from "./rules.js";
import { switchSection } from "./switch.js";
import { tokensSection } from "./tokens.js";
import { camerasSection, schedulesSection, voiceSection } from "./unwatched.js";

const SECTIONS = [
  pauseSection,
  switchSection,
  grantsSection,
  protectedSection,
  privateSection,
  rulesSection,
  tripwireSection,
  schedulesSection,
  camerasSection,
  voiceSection,
  tokensSection,
  judgeSection,
  phoneSection,
  diagnosticsSection,
];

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
  const element = h("div.page", h("h1.hidden", "Settings"), cards);
  const settings = () => sections.forEach((section) => section.update(shared.settings));
  return { element, focus: element.querySelector(".chosen"), on: { settings } };
}
