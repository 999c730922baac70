// A stand-in on loopback for the servers that Claude Code signs in with. It is reached as a proxy.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";

export const GOOD_CODE = "made-up-code";
const HOSTS = "DNS:platform.claude.com,DNS:api.anthropic.com";
const TOKENS = {
  access_token: "sk-ant-oat01-made-up",
  refresh_token: "sk-ant-ort01-made-up",
  expires_in: 3600,
  scope: "user:inference user:profile",
};

async function answer(request, response) {
  const isExchange = request.url.endsWith("/oauth/token");
  const isRefused = isExchange && !(await text(request)).includes(GOOD_CODE);
  response.writeHead(isRefused ? 400 : 200, { "content-type": "application/json" });
  const account = { account: { uuid: "a" }, organization: { uuid: "o" } };
  response.end(JSON.stringify(isRefused ? { error: "invalid_grant" } : { ...TOKENS, ...account }));
}

// Returns the variables that send Claude Code there. It must be able to read `folder`.
export async function standInForAnthropic(folder) {
  const [key, cert] = [`${folder}/stand-in.key`, `${folder}/stand-in.pem`];
  const making = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=${HOSTS}`;
  mkdirSync(folder, { recursive: true });
  execFileSync("openssl", [...making.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  chmodSync(cert, 0o644);
  const server = https.createServer({ key: readFileSync(key), cert: readFileSync(cert) }, answer);
  const proxy = http.createServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return {
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    NO_PROXY: "127.0.0.1",
    NODE_EXTRA_CA_CERTS: cert,
  };
}
