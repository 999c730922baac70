// Speaking to the daemon. Every address is relative, so that the page works under any prefix.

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

async function send(route, options) {
  const answer = await fetch(`api/${route}`, { ...options, headers: headers() }).catch(() => null);
  if (answer?.ok) return answer;
  const said = await answer?.json().catch(() => null);
  throw Object.assign(new Error(said?.message ?? "brAIn is not answering"), {
    status: answer?.status,
    conflict: said?.conflict,
  });
}

export const get = async (route) => (await send(route)).json();
export const post = async (route, body = {}) =>
  (await send(route, { method: "POST", body: JSON.stringify(body) })).json();

// What every view shares, and the daemon's clock less this device's.
export const shared = { chats: null, settings: null, skew: 0, trouble: null };
export const news = new EventTarget();
const tell = (topic) => news.dispatchEvent(new Event(topic));

// Runs `work` one at a time, and once more if it was asked for meanwhile.
export function inTurn(work) {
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

const quietly = (work) => inTurn(() => work().catch(() => {}));

export const refreshChats = quietly(async () => {
  shared.chats = await get("chats");
  shared.skew = Date.parse(shared.chats.now) - Date.now();
  tell("chats");
});

export const refreshSettings = quietly(async () => {
  shared.settings = await get("settings");
  tell("settings");
});

export async function save(change) {
  try {
    await post("settings", change);
  } finally {
    await refreshSettings();
  }
}

function report(trouble) {
  shared.trouble = trouble;
  tell("connection");
}

export async function listen() {
  // A browser has six connections for a host, so a tab that is out of sight holds none.
  if (document.hidden) return document.addEventListener("visibilitychange", listen, { once: true });
  const leaving = new AbortController();
  const leave = () => leaving.abort();
  document.addEventListener("visibilitychange", leave);
  const refresh = {
    chats: refreshChats,
    settings: refreshSettings,
    activity: () => tell("activity"),
  };
  let [known, rest] = [{}, ""];
  const write = (piece) => {
    const lines = (rest + piece).split("\n");
    rest = lines.pop();
    const line = lines.findLast((it) => it.startsWith("data:"));
    if (!line) return;
    const now = JSON.parse(line.slice(5));
    const changed = Object.keys(refresh).filter((topic) => now[topic] !== known[topic]);
    // A heartbeat: commands change tokens and edits without the daemon's hearing of it.
    if (changed.length === 0) changed.push("activity", "settings");
    known = now;
    if (shared.trouble) report(null);
    changed.forEach((topic) => refresh[topic]());
  };
  try {
    await (
      await send("news", { signal: leaving.signal })
    ).body
      .pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write }));
  } catch (error) {
    if (!leaving.signal.aborted)
      report(
        error.status === 403
          ? error.message
          : "brAIn is not answering, so this page may be out of date. Trying again…",
      );
  }
  document.removeEventListener("visibilitychange", leave);
  setTimeout(listen, leaving.signal.aborted ? 0 : 1500);
}
