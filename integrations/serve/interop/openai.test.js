import assert from "node:assert/strict";
import { test } from "node:test";
import { openai } from "./clients.js";
import { call, PNG, refund, world } from "./support.js";

const asking = (content, more) => ({ model: "Support", messages: [{ role: "user", content }], ...more });
const answer = (completion) => completion.choices[0].message.content;
const lookUp = { text: "One moment.", calls: [call("get_order", { order_id: "A-17" })] };

test("the agent is listed as a model", async () => {
  assert.deepEqual(
    (await openai().models.list()).data.map(({ id }) => id),
    ["Support"],
  );
  assert.equal((await openai().models.retrieve("Support")).id, "Support");
});

test("a conversation with a tool call", async () => {
  world.script(lookUp, "Delivered.", "Bye.");
  const request = asking("Where is A-17?");
  const first = await openai().chat.completions.create(request);
  assert.deepEqual([answer(first), first.usage.total_tokens], ["Delivered.", 916]);
  assert.match(world.seen().at(-1), /^tool: .*"ada"/);
  request.messages.push(first.choices[0].message, { role: "user", content: "Thanks." });
  assert.equal(answer(await openai().chat.completions.create(request)), "Bye.");
  assert.deepEqual(world.seen().slice(1), ["user: Where is A-17?", "assistant: Delivered.", "user: Thanks."]);
});

test("the same, streamed", async () => {
  world.script(lookUp, "It was delivered.");
  const deltas = [];
  const stream = openai().chat.completions.stream(asking("Where?", { stream_options: { include_usage: true } }));
  const completion = await stream.on("content", (delta) => deltas.push(delta)).finalChatCompletion();
  assert.deepEqual([answer(completion), completion.usage.total_tokens], ["One moment.\n\nIt was delivered.", 916]);
  assert.ok(deltas.length > 4);
});

test("a call that needs approval is denied, and the model says so", async () => {
  world.script([refund(10)], "I may not.");
  assert.equal(answer(await openai().chat.completions.create(asking("Refund."))), "I may not.");
  assert.match(world.seen().at(-1), /denied/);
  assert.deepEqual(await world.effects(), []);
});

test("a stream has only the answer that stands", async () => {
  const report = { title: "Q3", findings: [] };
  world.script("A rude remark.", "Your card is 4111.", [call("final_result", report)]);
  const streamed = (agent) => openai(agent).chat.completions.stream(asking("Go.")).finalContent();
  assert.equal(await streamed("diplomat"), "Your card is ****.");
  assert.deepEqual(JSON.parse(await streamed("analyst")), report);
});

test("an image reaches the model", async () => {
  world.script("A dot.");
  const image = { type: "image_url", image_url: { url: `data:image/png;base64,${PNG}` } };
  await openai().chat.completions.create(asking([{ type: "text", text: "What is it?" }, image]));
  assert.equal(world.requests[0].messages[1].content[1].image_url.url, image.image_url.url);
});

test("a failed run is an error that tells nothing, and that the client does not repeat", async () => {
  world.model = () => [call("crash")];
  await assert.rejects(openai().chat.completions.create(asking("Break.")), /500 The agent failed\. Reference: \w+$/);
  assert.equal(world.requests.length, 1);
  await assert.rejects(openai().chat.completions.stream(asking("Break.")).finalContent(), /The agent failed/);
});

test("a plain request that is given up cancels its run", async () => {
  world.script([call("wait")]);
  const controller = new AbortController();
  const request = openai().chat.completions.create(asking("Wait."), { signal: controller.signal });
  const aborted = assert.rejects(request, /aborted/);
  await world.effect("ada: waiting");
  controller.abort();
  await aborted;
  await world.effect("ada: cancelled");
});
