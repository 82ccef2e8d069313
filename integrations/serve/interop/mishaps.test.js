// Runs that go wrong half way, through both stateful clients.

import assert from "node:assert/strict";
import { afterEach, mock, test } from "node:test";
import { validateUIMessages } from "ai";
import { Chat, Thread } from "./clients.js";
import { call, refund, world } from "./support.js";

const warn = mock.method(console, "warn");
afterEach(() => assert.equal(warn.mock.callCount(), 0));

const lookUp = call("get_order", { order_id: "A-17" });
const delegate = call("accountant", { prompt: "Pay." });
const broken = { reasoning: "Hmm.", text: "A false start", calls: [refund(1)], breaks: true };

/** Each has the model's replies, the rounds of approval, and the calls and the text that are left standing. */
const cases = {
  "a reply that breaks off and is made again": [[broken, [lookUp], "Done."], 0, ["get_order"]],
  "the same inside a sub-agent": [[[delegate], broken, "Paid.", "Done."], 0, ["accountant"]],
  "bad arguments and an unknown tool": [[[call("refund", { eur: "?" }), call("nope")], "Done."], 0, ["refund", "nope"]],
  "one approval after another": [[[refund(1)], [lookUp], [refund(2)], "Done."], 2, ["refund", "get_order", "refund"]],
  "one approval after another inside a sub-agent": [
    [[delegate], [refund(1)], [refund(2)], "Paid.", "Done."],
    2,
    ["accountant", "refund", "refund"],
  ],
  "a sub-agent that gives up": [[[delegate], ...Array(4).fill([call("nope")]), "Done."], 0, null],
};

for (const [name, [replies, rounds, calls]] of Object.entries(cases)) {
  test(`Vercel: ${name}`, async () => {
    world.script(...replies);
    const chat = new Chat();
    await chat.say("Go.");
    for (let round = 0; round < rounds; round++) await chat.decide({ approved: true });
    const outline = ({ parts }) => parts.map(({ type, state, text }) => [type, state, text]);
    const messages = await (await world.request(`/support/vercel/${chat.id}`, "ada")).json();
    assert.deepEqual(outline((await validateUIMessages({ messages }))[1]), outline(chat.lastMessage));
    assert.ok(chat.parts("tool-").every(({ state }) => state.startsWith("output-")));
    if (calls)
      assert.deepEqual(
        chat.parts("tool-").map(({ type }) => type.slice(5)),
        calls,
      );
    assert.deepEqual([chat.text, (await world.effects()).length], ["Done.", rounds]);
  });

  test(`AG-UI: ${name}`, async () => {
    world.script(...replies);
    const thread = new Thread();
    await thread.say("Go.");
    for (let round = 0; round < rounds; round++) await thread.decide({ approved: true });
    const made = thread.messages.flatMap(({ toolCalls = [] }) => toolCalls);
    const answered = thread.messages.flatMap(({ toolCallId }) => toolCallId ?? []);
    assert.deepEqual(answered.sort(), made.map(({ id }) => id).sort());
    if (calls)
      assert.deepEqual(
        made.map((call) => call.function.name),
        calls,
      );
    assert.ok(!thread.contents("assistant").includes(broken.text));
    assert.deepEqual([thread.contents("assistant").at(-1), (await world.effects()).length], ["Done.", rounds]);
  });
}

test("Stop after an approval, and then a new message that repeats it", async () => {
  world.script([refund(1)], [call("wait")], "Here again.");
  const thread = new Thread();
  await thread.say("Refund.");
  const resume = [{ interruptId: thread.pendingInterrupts[0].id, status: "resolved", payload: { approved: true } }];
  const running = thread.runAgent({ resume });
  const effects = [];
  while (effects.length < 2) effects.push(...(await world.effects()));
  thread.abortRun();
  await running;
  await thread.say("Hello?", { resume, abortController: new AbortController() });
  assert.deepEqual([thread.contents("assistant"), await world.effects()], [["Here again."], ["ada: cancelled"]]);
});

test("a server that is killed in a tool shows what was done, and takes the next message", async () => {
  world.script([lookUp], [call("wait")], "Here again.");
  const first = new Chat();
  const failed = assert.rejects(first.say("Wait."));
  await world.effect("ada: waiting");
  await world.restart();
  await failed;
  const messages = await (await world.request(`/support/vercel/${first.id}`, "ada")).json();
  const chat = new Chat({ id: first.id, messages });
  assert.equal(chat.parts("tool-get_order")[0].state, "output-available");
  await chat.say("Hello?");
  assert.match(world.seen().at(-2), /may or may not have taken effect/);
});
