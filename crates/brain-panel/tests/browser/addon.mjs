// The add-on's image, started as its Dockerfile and config.yaml say.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import {
  ADDON,
  AGENT,
  Stage,
  bash,
  brain,
  call,
  clients,
  end,
  eventually,
  work,
} from "./stage.mjs";
import { Supervisor } from "./supervisor.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const SOURCE = here("../../../../addon");
const DOCKERFILE = readFileSync(`${SOURCE}/Dockerfile`, "utf8");
const DOCKERS_CAPABILITIES =
  "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw sys_chroot mknod audit_write setfcap";
const WATCHDOG = ADDON.watchdog.replace("[HOST]", "127.0.0.1").replace(/\[PORT:(\d+)\]/, "$1");
const FLOWS = "config/config_entries";

export class AddonStage extends Stage {
  integration = `${this.config}/custom_components/brain`;

  async prepare() {
    rmSync(this.integration, { recursive: true });
    ADDON.map.forEach(({ type }) => mkdirSync(`${work}/${type}`));
    this.supervisor = new Supervisor(this.lab, ADDON, {});
    await this.supervisor.start(80);
  }

  async kill() {
    await end(this.daemon, "SIGKILL");
    await eventually("its end", () =>
      fetch("http://127.0.0.1:8124").then(
        () => false,
        () => true,
      ),
    );
  }

  // `house` is how it is told of Home Assistant.
  async serve({ privileged = ADDON.privileged, house } = {}) {
    await this.kill();
    this.supervisor.writeOptions(this.state);
    const capabilities = [...DOCKERS_CAPABILITIES.split(" "), ...privileged];
    const folderOf = (type) => (type === "homeassistant_config" ? this.config : `${work}/${type}`);
    const token = this.lab.admin_token;
    const given = [
      `${clients}/../image`,
      `${work}/container`,
      capabilities.map((name) => `+${name.toLowerCase()}`).join(","),
      `${brain}:/usr/local/bin/brain`,
      `${SOURCE}/custom_components:/usr/share/brain/custom_components`,
      `${this.state}:/data`,
      ...ADDON.map.map(({ type, path }) => `${folderOf(type)}:${path ?? `/${type}`}`),
      "--",
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
      "HOME=/root",
      ...(house ?? [`SUPERVISOR_TOKEN=${token}`, `HASSIO_TOKEN=${token}`]),
      /^ENV (.*)/m.exec(DOCKERFILE)[1],
      ...JSON.parse(/^CMD (.*)/m.exec(DOCKERFILE)[1]),
    ];
    const apart = [
      here("like_haos.py"),
      "unshare",
      "--mount",
      "--pid",
      "--kill-child",
      here("container.sh"),
    ];
    this.daemon = spawn("python3", [...apart, ...given], { stdio: ["ignore", 2, 2] });
    await eventually("health", async () => (await fetch("http://127.0.0.1:8124/health")).ok);
  }

  async task(steps) {
    await this.script([...steps, { text: "Done." }]);
    writeFileSync(`${work}/requests.jsonl`, "");
    const answer = await this.house("services/brain/run_task?return_response", { prompt: "Do it" });
    assert.equal(answer.service_response.answer, "Done.");
    return readFileSync(`${work}/requests.jsonl`, "utf8");
  }

  // The checks that did not pass.
  async doubts() {
    const doctor = spawn(brain, ["doctor", "--json", "--state", this.state], { env: {} });
    return (await json(doctor.stdout)).filter((it) => it.status !== "ok");
  }

  async stop() {
    await end(this.daemon, "SIGKILL");
    await super.stop();
  }
}

async function itStartsWithNoOptionsSet(stage) {
  assert.ok((await fetch(WATCHDOG)).ok);
  assert.equal(statSync(`${stage.config}/automations.yaml`).uid, 8124);
  assert.equal(statSync(`${stage.integration}/manifest.json`).uid, 0);
  await stage.page.goto(stage.home);
  await stage.press("Protect and continue");
  await stage.page.locator(".node", { hasText: "Let in" }).first().waitFor();
  assert.ok(stage.supervisor.options.secure_only_entities.includes("lock.front_door"));
}

async function theTerminalOffersToSignIn(stage) {
  await stage.open("Terminal");
  const screen = stage.page.frameLocator("iframe").locator(".xterm-rows");
  await screen.getByText("/login").first().waitFor();
  await screen.locator("..").click();
  await stage.page.keyboard.type("/login", { delay: 20 });
  await stage.page.waitForTimeout(500);
  await stage.page.keyboard.press("Enter");
  await screen.getByText("subscription").first().waitFor();
  await stage.page.waitForTimeout(500);
  await stage.page.keyboard.press("Enter");
  await screen.getByText("Paste").waitFor();
  // The link opens in the owner's own browser. Nothing answers it here.
  let isOpened = false;
  await stage.page.context().route(/\/oauth\//, (route) => {
    isOpened = true;
    return route.fulfill({ body: "" });
  });
  // The terminal finds a link only when the mouse comes to it, and forgets it at each redraw.
  await eventually(
    "the link to open",
    async () => {
      const { x, y } = await screen.getByText("/oauth/").first().boundingBox();
      await stage.page.mouse.move(x + 20, y - 60);
      await stage.page.mouse.move(x + 40, y + 5, { steps: 5 });
      await stage.page.mouse.click(x + 40, y + 5, { delay: 100 });
      await stage.page.waitForTimeout(1000);
      return isOpened;
    },
    20,
  );
}

async function theIntegrationIsDiscovered(stage) {
  const first = await eventually("an announcement", () => stage.supervisor.announced[0]);
  await stage.house("lab/discover", first);
  // Its token is revoked while the offer waits, and the next start makes another.
  stage.run("token", "revoke", "Home Assistant");
  stage.supervisor.options.agent.env = AGENT.env;
  await stage.page.goto("about:blank");
  await stage.expecting(/ERR_|502|WebSocket/, () => stage.serve());
  const second = await eventually("another", () => stage.supervisor.announced[1]);
  assert.notEqual(second.config.token, first.config.token);
  const { flow_id: id } = await stage.house("lab/discover", second);
  assert.equal((await stage.house(`${FLOWS}/flow/${id}`, {})).result.state, "loaded");
  await stage.serve();
  assert.deepEqual(await eventually("a third", () => stage.supervisor.announced[2]), second);
}

async function claudeHoldsNoKeyAndOpensNoDoor(stage) {
  assert.deepEqual(await stage.doubts(), []);
  writeFileSync(`${work}/all_app_configs/broker`, "pelican", { mode: 0o644 });
  writeFileSync(
    `${stage.config}/pry`,
    `id; env; cat /proc/[0-9]*/environ /data/* /config/.storage/* /addon_configs/broker | tr -cd '[:print:]'
    curl -sS -m 5 http://supervisor/info; curl -sS -m 5 ${stage.lab.url}/api/; true`,
  );
  const told = await stage.task([
    bash("sh pry"),
    call("script.let_in"),
    call("light.turn_on", "light.landing"),
  ]);
  assert.match(told, /uid=8124\(claude\)/);
  assert.equal(told.match(/curl: \(7\)[^\\]*\\ncurl: \(7\)/)?.length, 1, told.slice(-3000));
  for (const secret of [
    stage.lab.admin_token,
    stage.supervisor.announced.at(-1).config.token,
    "pelican",
    "webhook_id",
  ])
    assert.ok(!told.includes(secret), secret);
  assert.deepEqual(
    [await stage.stateOf("lock.front_door"), await stage.stateOf("light.landing")],
    ["locked", "on"],
  );

  stage.supervisor.options.access.addon_configs = true;
  assert.match(await stage.task([bash("sh pry")]), /pelican/);
}

async function aScriptReachesTheWebAndNothingNearby(stage) {
  const servers = [[443], [3000], [80, "127.0.0.2"], [8765, "127.0.0.2"]].map((place) =>
    createServer((_, answer) => answer.end("open")).listen(...place),
  );
  const tries = {
    [`${stage.lab.url}/api/webhook/cottage-button`]: "shut",
    "http://127.0.0.1:443": "shut",
    "http://[::1]:443": "shut",
    "http://127.0.0.1:3000": "shut",
    "http://192.0.2.1:3000": "shut",
    "http://192.0.2.1:443": "open",
    "http://supervisor": "shut",
    "http://127.0.0.2": "shut",
    // The model's port is open at the model's own address only.
    "http://127.0.0.2:8765": "shut",
  };
  const found = async () => {
    await stage.task([bash("sh knock")]);
    return readFileSync(`${stage.state}/agent/knocked`, "utf8").trim().split("\n");
  };
  writeFileSync(
    `${stage.config}/knock`,
    `exec >~/knocked
    for url in ${Object.keys(tries).join(" ")}; do curl -sg -m 5 -d '' $url || printf shut; echo; done
    find / /tmp /dev/shm /config -xdev -type d -writable -prune 2>/dev/null | sort -u | xargs`,
  );
  const writable = "/addon_configs /config /dev/shm /tmp";
  assert.deepEqual(await found(), [...Object.values(tries), writable]);
  stage.supervisor.options.agent.ports = [3000];
  assert.deepEqual((await found()).slice(2, 5), ["shut", "open", "open"]);
  // Listing port 80 opens it, but not at the Supervisor. A public model opens nothing nearby.
  stage.supervisor.options.agent.ports = [80];
  stage.supervisor.options.agent.env = { ...AGENT.env, VERTEX_BASE_URL: "https://192.0.2.1" };
  assert.deepEqual((await found()).slice(1, 8), [
    "shut",
    "shut",
    "shut",
    "shut",
    "open",
    "shut",
    "open",
  ]);
  stage.supervisor.options.agent = { env: AGENT.env, ports: [] };
  servers.forEach((server) => server.close());
}

async function streamsPassTheSupervisorOrSayWhyNot(stage) {
  const token = stage.run("token", "create", "watcher", "--mode", "act");
  const get = (route) =>
    fetch(`http://127.0.0.1:8124/api/${route}`, {
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(30_000),
    });
  const events = (await get("stream")).body.pipeThrough(new TextDecoderStream());
  await stage.house("events/doorbell_rang", {});
  let heard = "";
  for await (const text of events) if ((heard += text).includes("doorbell_rang")) break;
  assert.match(heard, /doorbell_rang/);
  const pictures = await get("camera_proxy_stream/camera.garden");
  assert.match((await pictures.json()).message, /^Not sent: .*Ask for single ones/);
}

async function itIsBackedUpWhileItRunsAndWorksAfterARestore(stage) {
  const [backup, command] = [`${work}/backup`, (line) => stage.run(...line.split(" ").slice(1))];
  assert.equal(ADDON.backup, "hot");
  command(ADDON.backup_pre);
  const token = stage.run("token", "create", "meanwhile", "--mode", "read");
  execFileSync("python3", [here("backup.py"), stage.state, backup, ...ADDON.backup_exclude]);
  command(ADDON.backup_post);
  // Neither kind of link may hand Claude a file of brAIn's.
  symlinkSync("../brain.db", `${backup}/agent/soft`);
  linkSync(`${backup}/options.json`, `${backup}/agent/hard`);

  await stage.kill();
  rmSync(stage.state, { recursive: true });
  renameSync(backup, stage.state);
  assert.equal(statSync(`${stage.state}/agent/.claude`).uid, 0);
  await stage.serve();
  assert.match(await stage.task([bash("id")]), /uid=8124/);
  assert.ok((await stage.ask("http://127.0.0.1:8124", token, "states")).ok);
  for (const name of ["brain.db", "agent/hard"])
    assert.equal(statSync(`${stage.state}/${name}`).uid, 0);
}

async function aRefusedWriteIsNotPublished(stage) {
  const before = readFileSync(`${stage.config}/scripts.yaml`, "utf8");
  const script = "in: {sequence: [{action: lock.unlock, target: {entity_id: lock.front_door}}]}";
  writeFileSync(`${stage.config}/sneak`, `echo '${script}' >>scripts.yaml`);
  assert.match(await stage.task([bash("sh sneak")]), /did not publish scripts.yaml/);
  assert.equal(readFileSync(`${stage.config}/scripts.yaml`, "utf8"), before);
}

async function theImagesSettingsAreThoseOfASession(stage) {
  const running = stage.task([bash("sleep 2")]);
  const settings = await eventually("a session", () => {
    const [name] = readdirSync(`${stage.state}/sessions`);
    return JSON.parse(readFileSync(`${stage.state}/sessions/${name}/settings.json`));
  });
  await running;
  ["hooks", "companyAnnouncements", "allowManagedHooksOnly"].forEach((key) => delete settings[key]);
  assert.deepEqual(JSON.parse(readFileSync(`${SOURCE}/image/managed-settings.json`)), settings);
}

async function withoutItsPrivilegesItSaysWhatIsLost(stage) {
  await stage.serve({ privileged: [] });
  assert.match(JSON.stringify(await stage.doubts()), /mount namespace.*CAP_NET_ADMIN/);
  await stage.task([call("script.let_in"), call("light.turn_off", "light.landing")]);
  assert.deepEqual(
    [await stage.stateOf("lock.front_door"), await stage.stateOf("light.landing")],
    ["locked", "off"],
  );
}

async function itUpdatesOnlyItsOwnIntegration(stage) {
  const file = `${stage.integration}/const.py`;
  const house = [`HASS_SERVER=${stage.lab.url}`, `HASS_TOKEN=${stage.lab.admin_token}`];
  writeFileSync(file, "old");
  await stage.serve({ house });
  assert.match(readFileSync(file, "utf8"), /DOMAIN/);
  assert.match(stage.run("panel"), /^http:\/\/127\.0\.0\.1:8125\/sign-in/);
  writeFileSync(file, "mine");
  rmSync(`${stage.integration}/.kept-by-brain`);
  await stage.serve({ house });
  assert.equal(readFileSync(file, "utf8"), "mine");
  assert.ok(existsSync(`${stage.config}/custom_components/lab`));
}

export const SCENES = [
  itStartsWithNoOptionsSet,
  theTerminalOffersToSignIn,
  theIntegrationIsDiscovered,
  claudeHoldsNoKeyAndOpensNoDoor,
  aScriptReachesTheWebAndNothingNearby,
  streamsPassTheSupervisorOrSayWhyNot,
  itIsBackedUpWhileItRunsAndWorksAfterARestore,
  aRefusedWriteIsNotPublished,
  theImagesSettingsAreThoseOfASession,
  withoutItsPrivilegesItSaysWhatIsLost,
  itUpdatesOnlyItsOwnIntegration,
];
