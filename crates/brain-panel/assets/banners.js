// The lines above every view, for what the owner must not miss.

import { shared } from "./api.js";
import { byId, h, region } from "./dom.js";
import { acting } from "./feedback.js";
import { resumeAgents } from "./pause.js";
import { listed, sentence } from "./text.js";

/** @import { Tone } from "./types.js" */

/** @typedef {{tone: Tone, words: string, link?: [string, string], resumes?: boolean}} Banner */

/** @param {Banner} banner */
const drawBanner = ({ tone, words, link, resumes }) =>
  h(
    `div.banner.${tone}`,
    h("span", words),
    link && h("a.button.link", { href: link[1] }, link[0]),
    resumes && h("button.link", { onclick: acting(resumeAgents) }, "Resume"),
  );

const banners = region("div", (/** @type {Banner[]} */ all) => all.map(drawBanner));
byId("banners").append(banners);

/** @returns {Generator<Banner>} */
function* current() {
  const { standing } = shared.settings;
  const [alarm, ...others] = shared.findings?.security ?? [];
  if (shared.trouble) yield { tone: "deny", words: shared.trouble };
  if (alarm) {
    const more = others.length > 0 ? ` (and ${others.length} more)` : "";
    const words = `Security: ${alarm.title}${more}`;
    yield { tone: "deny", words, link: ["Review", `#/findings/${alarm.id}`] };
  }
  if (standing.paused_by)
    yield {
      tone: "deny",
      words: `All agents are paused, by ${standing.paused_by}.`,
      resumes: true,
    };
  if (standing.paused_agents.length > 0) {
    const words = `Paused after opening a door: ${listed(standing.paused_agents)}.`;
    yield { tone: "deny", words, link: ["See why", "#/reach"], resumes: !standing.paused_by };
  }
  if (standing.is_demo) {
    const words = "Demo: a made-up house. The decisions are real, and nothing is switched.";
    yield { tone: "info", words };
  }
  if (standing.house_trouble) {
    const words =
      "Home Assistant is not available, so agents' calls are refused. brAIn connects again by itself.";
    yield { tone: "ask", words };
  }
  if (standing.settings_trouble) {
    const cause = sentence(standing.settings_trouble);
    yield {
      tone: "deny",
      words: `Every change is refused until the settings are mended. ${cause}`,
    };
  }
}

export const drawBanners = () => banners.show([...current()]);
