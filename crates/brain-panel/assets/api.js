// Speaking to the daemon. Every address is relative, so that the page works under any prefix.

import { outdateRegions } from "./dom.js";

/** @import { SettingsChange, Shared, Topic } from "./types.js" */

const KEY = "brain-key";
const given = location.hash.match(/^#key=(\w+)$/)?.[1];
if (given) {
  localStorage.setItem(KEY, given);
  history.replaceState(null, "", location.pathname);
}
const headers = () => ({
  "x-brain-key": localStorage.getItem(KEY) ?? "none",
  "content-type": "application/json",
});

export class ApiError extends Error {
  /**
   * @param {number | undefined} status
   * @param {{message: string, conflict?: string} | null | undefined} said
   */
  constructor(status, said) {
    super(said?.message ?? "brAIn is not answering");
    this.status = status;
    /** What an undo would do where it overwrites a later change. */
    this.conflict = said?.conflict;
  }
}

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
async function send(route, options) {
  const answer = await fetch(`api/${route}`, { ...options, headers: headers() }).catch(() => null);
  if (answer?.ok) return answer;
  throw new ApiError(answer?.status, await answer?.json().catch(() => null));
}

/** @param {string} route */
export const get = async (route) => (await send(route)).json();
/**
 * @param {string} route
 * @param {unknown} body
 */
export const post = async (route, body = {}) =>
  (await send(route, { method: "POST", body: JSON.stringify(body) })).json();

/** What every view shares. No view is drawn until the chats and the settings have come. */
export const shared = /** @type {Shared} */ ({ names: {}, findings: null, skew: 0, trouble: null });
export const news = new EventTarget();
/** @param {Topic} topic */
const tell = (topic) => news.dispatchEvent(new Event(topic));

/**
 * Runs `work` one at a time, and once more if it was asked for meanwhile.
 * @param {() => unknown} work
 */
export function inTurn(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let isStale = false;
  const loop = async () => {
    isStale = false;
    await work();
    if (isStale) await loop();
  };
  return () => {
    isStale = true;
    running ??= loop().finally(() => (running = null));
    return running;
  };
}

/**
 * As `inTurn`, for a refresh whose failure the frame's banner already reports.
 * @param {() => Promise<unknown>} work
 */
export const quietly = (work) => inTurn(() => work().catch(() => {}));

export const refreshChats = quietly(async () => {
  shared.chats = await get("chats");
  shared.skew = Date.parse(shared.chats.now) - Date.now();
  tell("chats");
});

export const refreshSettings = quietly(async () => {
  shared.settings = await get("settings");
  tell("settings");
});

/** The names come first, since everything else that is drawn uses them. */
export const refreshHouse = inTurn(async () => {
  const names = (await get("names").catch(() => null)) ?? shared.names;
  if (JSON.stringify(names) !== JSON.stringify(shared.names)) outdateRegions();
  shared.names = names;
  await refreshSettings();
  tell("house");
});

export const refreshFindings = quietly(async () => {
  shared.findings = await get("findings/summary");
  tell("findings");
});

/** @param {SettingsChange} change */
export async function save(change) {
  try {
    await post("settings", change);
  } finally {
    await refreshSettings();
  }
}

/** @param {string | null} trouble */
function report(trouble) {
  shared.trouble = trouble;
  tell("connection");
}

/** Takes the daemon's stream of revision counters, and refreshes what has changed. */
function revisionSink() {
  /** @type {Record<string, () => unknown>} */
  const refresh = {
    chats: refreshChats,
    settings: refreshHouse,
    activity: () => (tell("activity"), refreshFindings()),
  };
  /** @type {Record<string, number>} */
  let known = {};
  let rest = "";
  const write = (/** @type {string} */ piece) => {
    const lines = (rest + piece).split("\n");
    rest = lines.pop() ?? "";
    const line = lines.findLast((it) => it.startsWith("data:"));
    if (!line) return;
    const now = JSON.parse(line.slice(5));
    const changed = Object.keys(refresh).filter((topic) => now[topic] !== known[topic]);
    // A heartbeat: commands change tokens and edits without the daemon's hearing of it.
    if (changed.length === 0) [refresh.activity, refreshSettings].forEach((work) => work());
    known = now;
    if (shared.trouble) report(null);
    changed.forEach((topic) => refresh[topic]());
  };
  return new WritableStream({ write });
}

export async function listen() {
  // A browser has six connections for a host, so a tab that is out of sight holds none.
  if (document.hidden) return document.addEventListener("visibilitychange", listen, { once: true });
  const leaving = new AbortController();
  const leave = () => leaving.abort();
  document.addEventListener("visibilitychange", leave);
  try {
    const { body } = await send("news", { signal: leaving.signal });
    await body?.pipeThrough(new TextDecoderStream()).pipeTo(revisionSink());
  } catch (error) {
    const isSignedOut = error instanceof ApiError && error.status === 403;
    const silence = "brAIn is not answering, so this page may be out of date. Trying again…";
    if (!leaving.signal.aborted) report(isSignedOut ? error.message : silence);
  }
  document.removeEventListener("visibilitychange", leave);
  setTimeout(listen, leaving.signal.aborted ? 0 : 1500);
}
