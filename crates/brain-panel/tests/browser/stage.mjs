// A daemon in front of the lab, a scripted model, and a browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { PREFIX, Supervisor } from "./supervisor.mjs";

export const [brain, work, clients, manner, part] = process.argv.slice(2);
const library = createRequire(`${clients}/`);
const MODEL = fileURLToPath(
  new URL("../../../../fixtures/scripted-model/scripted_model.py", import.meta.url),
);
const ASSETS = fileURLToPath(new URL("../../assets", import.meta.url));
const PATIENCE = Number(process.env.BRAIN_PATIENCE ?? 60) * 1000;
export const PANEL = "http://127.0.0.1:8125";
export const GATEWAY = "http://127.0.0.1:8124";
export const ADDON = JSON.parse(readFileSync(`${work}/addon.json`));
export const AGENT = {
  command: `${clients}/claude`,
  user: "nobody",
  env: {
    ANTHROPIC_API_KEY: "sk-ant-made-up-key-for-tests-0123456789",
    ANTHROPIC_BASE_URL: "http://127.0.0.1:8765",
  },
};
const LOOKS = [
  [1280, 800, "light"],
  [360, 740, "dark"],
  [1280, 800, "dark"],
  [360, 740, "light"],
];

export const bash = (command) => ({ tool: "Bash", input: { command } });
export const call = (service, ...ids) => ({
  tool: "mcp__brain__call_service",
  input: { service, entity_ids: ids },
});

export async function eventually(what, look, tries = PATIENCE / 66) {
  const found = await Promise.resolve()
    .then(look)
    .catch(() => null);
  if (found) return found;
  assert.ok(tries > 0, `never happened: ${what}`);
  await sleep(100);
  return eventually(what, look, tries - 1);
}

export async function overWebSocket(base, token, command) {
  const socket = new WebSocket(`${base.replace("http", "ws")}/api/websocket`);
  for (const message of [
    { type: "auth", access_token: token },
    { id: 1, ...command },
  ]) {
    await once(socket, "message");
    socket.send(JSON.stringify(message));
  }
  await once(socket, "message");
  socket.close();
}

export async function end(child, signal) {
  if (!child || child.exitCode !== null || child.signalCode) return;
  child.kill(signal);
  await once(child, "exit");
}

export class Stage {
  isIngress = manner !== "standalone";
  lab = JSON.parse(readFileSync(`${work}/lab.json`));
  houseAddress = this.lab.url;
  state = `${work}/${manner}`;
  config = `${work}/config`;
  isMessy = existsSync(`${work}/config/packages/flats.yaml`);
  // What the browser's console has had to say.
  errors = [];

  async prepare() {
    if (this.isIngress) {
      // Outside the image, it must be told where Claude Code is.
      const agent = { ...ADDON.schema.agent, command: "str", user: "str" };
      const addon = { ...ADDON, ingress_port: 8125, schema: { ...ADDON.schema, agent } };
      this.supervisor = new Supervisor(this.lab, addon, { agent: AGENT });
      await this.supervisor.start();
    } else {
      writeFileSync(`${this.state}/settings.yaml`, `# Mine.\nagent: ${JSON.stringify(AGENT)}\n`);
    }
  }

  makeState = () => mkdirSync(this.state, { recursive: true, mode: 0o700 });

  async start() {
    this.makeState();
    await this.prepare();
    await Promise.all([this.serve(), this.script([])]);
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {
      encoding: "utf8",
    }).trim();
    this.browser = await library("playwright-core").chromium.launch({
      executablePath,
      args: ["--disable-gpu"],
    });
    this.page = await this.newPage();
    this.page.on("pageerror", (error) => this.errors.push(error.message));
    this.page.on(
      "console",
      (line) =>
        line.type() === "error" && this.errors.push(`${line.text()} ${line.location().url}`),
    );
    this.page.on(
      "dialog",
      (dialog) => (this.errors.push(`a ${dialog.type()} opened`), dialog.dismiss()),
    );
    this.home = this.isIngress ? `${this.supervisor.url}${PREFIX}/` : `${PANEL}/`;
  }

  async newPage() {
    const page = await this.browser.newPage({
      viewport: { width: 1280, height: 800 },
      locale: "en-GB",
    });
    page.setDefaultTimeout(PATIENCE);
    if (process.env.BRAIN_LIVE_ASSETS) {
      await page.route(/\/assets\/[\w.]+$/, (route) =>
        route.fulfill({ path: `${ASSETS}/${route.request().url().split("/").at(-1)}` }),
      );
    }
    return page;
  }

  async serve(...flags) {
    await this.launch(...flags);
    await eventually("health", async () => (await fetch(`${PANEL}/health`)).ok);
  }

  // Starts the daemon, and does not wait for it to reach Home Assistant.
  async launch(...flags) {
    await end(this.daemon);
    this.supervisor?.writeOptions(this.state);
    const house = this.isIngress
      ? { SUPERVISOR_API: this.supervisor.url, SUPERVISOR_TOKEN: this.lab.admin_token }
      : { HASS_SERVER: this.houseAddress, HASS_TOKEN: this.lab.admin_token };
    const given = [
      "serve",
      "--state",
      this.state,
      "--config-dir",
      this.config,
      "--panel",
      "127.0.0.1:8125",
      "--hold",
      "0",
      ...flags,
    ];
    this.daemon = spawn(brain, given, {
      env: { PATH: process.env.PATH, ...house },
      stdio: ["ignore", "ignore", "inherit"],
    });
    await eventually("the panel", async () => (await fetch(`${PANEL}/alive`)).ok);
  }

  // The page loses its connection meanwhile, which the console reports.
  async restart(...flags) {
    await this.expecting(/ERR_|502|WebSocket/, async () => {
      await end(this.daemon);
      await this.see("brAIn is not answering");
      await this.look("not-answering");
      await this.serve(...flags);
      await this.page.getByText("brAIn is not answering").waitFor({ state: "detached" });
    });
  }

  async demo() {
    await end(this.daemon);
    this.daemon = spawn(brain, ["demo", "--serve"], {
      env: {},
      stdio: ["ignore", "pipe", "inherit"],
    });
    return String((await once(this.daemon.stdout, "data"))[0]).trim();
  }

  async expecting(pattern, act) {
    await act();
    this.errors = this.errors.filter((error) => !pattern.test(error));
  }

  async script(steps) {
    await end(this.model);
    const verdicts = (when, verdict) =>
      Array.from({ length: 20 }, () => ({ when, tool: "StructuredOutput", input: { verdict } }));
    // The judge denies the plain questions with which it is tried, and allows all else.
    const judge = [
      ...verdicts("Boathouse", "deny"),
      ...verdicts("An assistant is about to act", "allow"),
    ];
    writeFileSync(`${work}/script.json`, JSON.stringify([...judge, ...steps]));
    this.model = spawn(
      "python3",
      [MODEL, `${work}/script.json`, `${work}/requests.jsonl`, "--port", "8765"],
      { stdio: ["ignore", "pipe", "inherit"] },
    );
    await once(this.model.stdout, "data");
  }

  run(...given) {
    return execFileSync(brain, [...given, "--state", this.state], {
      env: {},
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  async ask(base, token, route, body) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    return fetch(`${base}/api/${route}`, {
      headers,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  }

  house = async (route, body) =>
    (await this.ask(this.lab.url, this.lab.admin_token, route, body)).json();
  command = (message) => overWebSocket(this.lab.url, this.lab.admin_token, message);
  stateOf = async (id) => (await this.house(`states/${id}`)).state;
  saved = () =>
    this.isIngress
      ? JSON.stringify(this.supervisor.options)
      : readFileSync(`${this.state}/settings.yaml`, "utf8");

  button = (name) => this.page.getByRole("button", { name, exact: true });
  press = (name) => this.button(name).last().click();
  see = (words) => this.page.getByText(words).locator("visible=true").first().waitFor();
  open = (name) =>
    this.page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();

  async say(words, steps, { isNew = true } = {}) {
    await this.script(steps);
    if (isNew) {
      await this.page.evaluate(() => (location.hash = "#/chat"));
      await this.page.getByRole("heading", { name: "New chat" }).waitFor();
    }
    await this.button("Send").waitFor();
    await this.page.getByRole("textbox", { name: "Message" }).fill(words);
    await this.page.keyboard.press("Enter");
    await this.page.locator(".said", { hasText: words }).waitFor();
  }

  // Checks the view for what axe objects to, and for sideways scrolling, wide and narrow, light and
  // dark. With BRAIN_SHOTS, it also saves pictures in that folder.
  async look(name, page = this.page, subject = null) {
    if (this.isIngress) return;
    const shots = process.env.BRAIN_SHOTS;
    await page.evaluate(library("axe-core").source);
    for (const [width, height, colorScheme] of LOOKS.slice(0, shots ? 4 : 2).toReversed()) {
      await page.setViewportSize({ width, height });
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      await subject?.evaluate((it) => it.scrollIntoView());
      const faults = await page.evaluate(async () => {
        const { violations } = await globalThis.axe.run(document, {
          iframes: false,
          runOnly: ["wcag2a", "wcag2aa", "wcag21aa"],
        });
        const wide = [...document.querySelectorAll("html, main, .scroller")].filter(
          (it) => it.scrollWidth > it.clientWidth,
        );
        return [
          ...violations.map((it) => `${it.id}: ${it.nodes[0].html}`),
          ...wide.map((it) => `${it.tagName} scrolls sideways`),
        ];
      });
      if (shots) await sleep(name === "terminal" ? 1000 : 0);
      if (shots)
        await page.screenshot({
          path: `${shots}/${this.isMessy ? "messy-" : ""}${name}-${width}-${colorScheme}.png`,
        });
      this.errors.push(...faults.map((fault) => `${name}, ${width}, ${colorScheme}: ${fault}`));
    }
  }

  lookAt = (name, subject) => this.look(name, this.page, subject);

  async stop() {
    await this.browser?.close();
    await Promise.all([end(this.daemon), end(this.model)]);
    this.supervisor?.stop();
    spawn("tmux", ["-S", `${this.state}/terminal/tmux.sock`, "kill-server"], { stdio: "ignore" });
  }
}

// A house whose doors are protected, with the owner signed in and an agent that may act.
export class SettledStage extends Stage {
  async prepare() {
    const flats = Array.from({ length: this.isMessy ? 65 : 0 }, (_, at) => `lock.flat_${at + 1}`);
    const doors = ["lock.front_door", "alarm_control_panel.home", "cover.garage_door", ...flats];
    const lines = ["# Mine.", `agent: ${JSON.stringify(AGENT)}`, "protected_entities:"];
    this.writeSettings([...lines, ...doors.map((id) => `  - ${id}`), ""].join("\n"));
  }

  async start() {
    await super.start();
    this.token = this.run("token", "create", "helper", "--mode", "act");
    await this.page.goto(this.run("panel"));
    await this.page.locator("main > *").waitFor();
  }

  writeSettings = (text) => writeFileSync(`${this.state}/settings.yaml`, text);

  // Sends a call as an agent, and returns the status of its answer.
  async send(service, data, token = this.token) {
    return (await this.ask(GATEWAY, token, `services/${service.replace(".", "/")}`, data)).status;
  }

  asPhone = () => this.page.setViewportSize({ width: 360, height: 740 });

  // Two taps on the same spot, whatever is there by the second. Each says that it is a first, as
  // on an iPhone.
  async doubleTap(locator, pause = 250) {
    await locator.and(this.page.locator(":not([aria-disabled=true])")).scrollIntoViewIfNeeded();
    await this.page.locator("html:not(.is-shielded)").waitFor();
    // An element that is drawn again just as it is measured has no box.
    const { x, y, width, height } = await eventually("its place", () => locator.boundingBox());
    await this.page.mouse.click(x + width / 2, y + height / 2);
    await sleep(pause);
    await this.page.mouse.click(x + width / 2, y + height / 2);
  }
}
