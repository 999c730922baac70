// A stand-in for the Supervisor: an add-on's own options, discovery, the proxy to Core, and ingress.
// It behaves as the modules of those names in api/ of home-assistant/supervisor do.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { validated, withDefaults } from "./options.mjs";

export const PREFIX = "/api/hassio_ingress/made-up-token";
const OWN_ADDRESS = "172.30.32.2";
const APP_PAGE = "/app/local_brain";

// As ha-panel-app.ts of home-assistant/frontend does, it tells the rest of its address on request.
const outerPage = (path) => `<link rel="icon" href="data:,"><script>
  addEventListener("message", ({ source, data }) => {
    if (data.type !== "home-assistant/subscribe-properties") return;
    const route = { path: ${JSON.stringify(path)} };
    source.postMessage({ type: "home-assistant/properties", route }, "*");
  });
</script><iframe width="900" height="600" src="${PREFIX}/">`;

function forward(incoming, target, answer, socket) {
  const outgoing = request({ method: incoming.method, host: "127.0.0.1", agent: false, ...target });
  const end = () => (answer ?? socket).destroy();
  outgoing.on("error", () => (answer && !answer.headersSent ? answer.writeHead(502).end() : end()));
  outgoing.on("response", (reply) => {
    if (!answer) return end();
    answer.writeHead(reply.statusCode, reply.headers).flushHeaders();
    answer.on("close", () => reply.destroy());
    reply.on("error", () => answer.end()).pipe(answer);
  });
  outgoing.on("upgrade", (reply, far, head) => {
    const lines = Object.entries(reply.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`);
    socket.write(head);
    far
      .on("error", end)
      .pipe(socket.on("error", () => far.destroy()))
      .pipe(far);
  });
  if (answer) incoming.pipe(outgoing);
  else outgoing.end();
}

// The proxy to Core passes only an event stream on as it comes, and reads any other answer whole.
// It gives /api/stream the content type of the request.
async function proxy(incoming, target, answer) {
  const outgoing = request({ method: incoming.method, host: "127.0.0.1", agent: false, ...target });
  answer.on("close", () => outgoing.destroy());
  const [reply] = await once(incoming.pipe(outgoing), "response");
  const isEvents = target.path.split("?")[0] === "/api/stream";
  const type = (isEvents ? incoming : reply).headers["content-type"]?.split(";")[0] ?? "";
  const body = isEvents || type === "text/event-stream" ? null : await buffer(reply);
  answer.writeHead(reply.statusCode, { "content-type": type });
  if (body) answer.end(body);
  else reply.on("error", () => answer.end()).pipe(answer);
}

export class Supervisor {
  refusesSaves = false;
  isDown = false;
  announced = [];

  // `addon` is its config.yaml.
  constructor(lab, addon, given) {
    const options = validated(addon.schema, withDefaults(addon.options, given));
    Object.assign(this, { lab, addon, options, user: lab.admin_id });
    this.server = createServer((incoming, answer) => this.handle(incoming, answer));
    this.server.on("upgrade", (incoming, socket) =>
      forward(incoming, this.target(incoming), null, socket),
    );
  }

  async start(port = 0) {
    await once(this.server.listen(port, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
  }

  // It writes this file only when it starts the add-on.
  writeOptions(state) {
    writeFileSync(`${state}/options.json`, JSON.stringify(this.options), { mode: 0o600 });
  }

  target({ url, headers }) {
    if (url.startsWith("/core/")) {
      return {
        port: new URL(this.lab.url).port,
        path: url.replace("/core/websocket", "/api/websocket").replace("/core", ""),
        headers,
      };
    }
    const { "x-remote-user-id": _, ...own } = headers;
    const added = { "x-ingress-path": PREFIX, ...(this.user && { "x-remote-user-id": this.user }) };
    return {
      port: this.addon.ingress_port,
      localAddress: OWN_ADDRESS,
      path: url.slice(PREFIX.length),
      headers: { ...own, ...added },
    };
  }

  async handle(incoming, answer) {
    const { url, method, headers } = incoming;
    if (url.startsWith("/core/"))
      return proxy(incoming, this.target(incoming), answer).catch(() =>
        answer.writeHead(502).end(),
      );
    if (url.startsWith(`${PREFIX}/`)) return forward(incoming, this.target(incoming), answer);
    if (url === "/sidebar" || url.startsWith(APP_PAGE))
      return answer
        .setHeader("content-type", "text/html")
        .end(outerPage(url.slice(APP_PAGE.length)));
    const ok = (data) => answer.end(JSON.stringify({ result: "ok", data }));
    const error = (status, message) =>
      answer.writeHead(status).end(JSON.stringify({ result: "error", message }));
    if (headers.authorization !== `Bearer ${this.lab.admin_token}`)
      return error(401, "Unauthorized");
    if (this.isDown) return answer.destroy();
    if (method === "GET" && url === "/addons/self/options/config") return ok(this.options);
    if (method === "GET" && url === "/addons/self/info")
      return ok({ slug: "local_brain", hostname: "127.0.0.1", options: this.options });
    if (method === "POST" && url === "/discovery") {
      const message = await json(incoming);
      if (!this.addon.discovery.includes(message.service)) return error(403, "Not listed");
      this.announced.push(message);
      return ok({ uuid: "made-up" });
    }
    if (method !== "POST" || url !== "/addons/self/options") return error(404, "Not found");
    const { options } = await json(incoming);
    try {
      if (this.refusesSaves) throw new Error("expected otherwise");
      this.options = withDefaults(this.addon.options, validated(this.addon.schema, options));
    } catch ({ message }) {
      return error(
        400,
        `App brain has invalid options: ${message}. Got ${JSON.stringify(options)}`,
      );
    }
    return ok({});
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }
}
