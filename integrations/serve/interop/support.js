// Starts the fixture, and the mock of OpenAI's API that is its model.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { after, before, beforeEach } from "node:test";
import { setTimeout } from "node:timers/promises";

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export const call = (name, args = {}) => ({ name, args });
export const refund = (eur) => call("refund", { order_id: "A-17", eur });

const pieces = (text = "") => text.match(/.{1,5}/gsu) ?? [];

/** A reply is a text, a list of calls, or `{ reasoning, text, calls, delay, hangs, breaks }`. */
async function write(reply, response) {
  if (typeof reply === "string") return write({ text: reply }, response);
  if (Array.isArray(reply)) return write({ calls: reply }, response);
  await setTimeout(reply.delay ?? 0);
  const send = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
  const delta = (delta, finish_reason = null) => send({ choices: [{ index: 0, delta, finish_reason }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const reasoning_content of pieces(reply.reasoning)) delta({ reasoning_content });
  for (const content of pieces(reply.text)) delta({ content });
  for (const [index, { name, args }] of (reply.calls ?? []).entries()) {
    // Small servers number each reply's calls from the start.
    delta({ tool_calls: [{ index, id: `call_${index}`, function: { name, arguments: "" } }] });
    for (const piece of pieces(JSON.stringify(args)))
      delta({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  if (reply.hangs) return;
  if (reply.breaks) return response.socket.end();
  delta({}, reply.calls ? "tool_calls" : "stop");
  send({ choices: [], usage: { prompt_tokens: 420, completion_tokens: 38 } });
  response.end("data: [DONE]\n\n");
}

export const world = {
  /** The bodies that the model has been sent in this test. */
  requests: [],
  /** Gives the reply to a body. */
  model: null,
  url: "",
  consoles: {},

  script(...replies) {
    this.model = () => replies.shift() ?? "The script has run out.";
  },

  /** The last request's messages, each as `role: content`. */
  seen() {
    const lines = this.requests.at(-1).messages.map(({ role, content }) => `${role}: ${content ?? ""}`);
    // The provider adds this where a model may need the roles to alternate.
    return lines.filter((line) => line !== "assistant: Understood.");
  },

  /** What the tools have done since the last look. */
  async effects() {
    return (await fetch(`${this.url}/effects`)).json();
  },

  async effect(expected) {
    const seen = [];
    await eventually(async () => seen.push(...(await this.effects())) > 0);
    assert.deepEqual(seen, [expected]);
  },

  request(path, user, { body, method = body ? "POST" : "GET" } = {}) {
    const headers = { authorization: `Bearer ${user}`, "content-type": "application/json" };
    return fetch(this.url + path, { method, headers, body: body && JSON.stringify(body) });
  },

  async restart() {
    await stop();
    await start(new URL(this.url).port);
  },
};

export async function eventually(holds) {
  for (let tries = 0; !(await holds()); tries++) {
    assert.ok(tries < 3000, `it never held that ${holds}`);
    await setTimeout(10);
  }
}

const mock = createServer(async (request, response) => {
  const body = await json(request);
  world.requests.push(body);
  await write(await world.model(body), response);
});
let folder;
let fixture;

async function start(port) {
  assert.ok(process.env.FIXTURE, "set FIXTURE to the built `fixture` example, or run .ci/integrations");
  const model = `http://127.0.0.1:${mock.address().port}`;
  fixture = spawn(process.env.FIXTURE, [model, port], { cwd: folder, env: {}, stdio: ["ignore", "inherit", "pipe"] });
  const found = {};
  for await (const line of createInterface(fixture.stderr)) {
    const [kind, url] = line.split(": ");
    assert.match(kind, /^(Server|Console)$/, line);
    found[kind === "Server" ? "url" : url.endsWith("=workflow") ? "workflow" : "agent"] = url;
    if (Object.keys(found).length === 3) break;
  }
  fixture.stderr.pipe(process.stderr);
  Object.assign(world, { url: found.url, consoles: found });
}

async function stop() {
  fixture.kill("SIGKILL");
  await once(fixture, "exit");
}

before(async () => {
  folder = await mkdtemp(join(tmpdir(), "typed-agent-"));
  await once(mock.listen({ host: "127.0.0.1", port: 0, backlog: 1024 }), "listening");
  await start("0");
});

beforeEach(async () => {
  world.requests = [];
  await world.effects();
});

after(async () => {
  await stop();
  mock.close().closeAllConnections();
  await rm(folder, { recursive: true });
});
