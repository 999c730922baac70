// An agent signs in by OAuth, with a second tab as the browser that it sends.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { GATEWAY } from "./stage.mjs";

const VERIFIER = "v".repeat(43);

async function post(path, body) {
  return (await fetch(`${GATEWAY}/oauth/${path}`, { method: "POST", body })).json();
}

export async function anAgentSignsInOnACard(stage) {
  await stage.restart("--public-url", GATEWAY);
  const agent = createServer((_, response) => response.end("Connected.")).unref();
  await once(agent.listen(0, "127.0.0.1"), "listening");
  const back = `http://127.0.0.1:${agent.address().port}/back`;
  const description = { client_name: "<b>Butler</b>", redirect_uris: [back] };
  const { client_id } = await post("register", JSON.stringify(description));
  const request = new URLSearchParams({
    client_id,
    response_type: "code",
    code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
    code_challenge_method: "S256",
  });
  const tab = await stage.newPage();
  await tab.goto(`${GATEWAY}/oauth/authorize?${request}`);
  const number = await tab.locator("strong").innerText();

  await stage.page.goto(`${stage.home}#/overview`);
  const card = stage.page.locator(".approval", { hasText: number });
  await card.getByLabel("Access").selectOption("ask");
  await card.getByLabel("Only these areas").fill("Kitchen");
  await card.getByLabel("And these entities").fill("light.hall, switch.*");
  await stage.look("sign-in");
  await stage.press("Connect");

  await tab.waitForURL(`${back}?*`);
  const code = new URL(tab.url()).searchParams.get("code");
  const form = { grant_type: "authorization_code", client_id, code, code_verifier: VERIFIER };
  assert.equal((await post("token", new URLSearchParams(form))).scope, "ask");
  const token = JSON.parse(stage.run("token", "list", "--json")).at(-1);
  assert.deepEqual([token.areas, token.only], [["kitchen"], ["light.hall", "switch.*"]]);
  stage.run("token", "revoke", token.name);
  await tab.close();
  agent.close();
}
