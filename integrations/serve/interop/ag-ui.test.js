import assert from "node:assert/strict";
import { afterEach, mock, test } from "node:test";
import { Thread } from "./clients.js";
import { call, PNG, refund, world } from "./support.js";

// The client checks each stream, and warns of what it had to drop or mend.
const warn = mock.method(console, "warn");
afterEach(() =>
  assert.deepEqual(
    warn.mock.calls.map((warning) => warning.arguments),
    [],
  ),
);

const calls = (thread) => thread.messages.flatMap((message) => message.toolCalls ?? []).map((call) => call.function);

test("a conversation with reasoning, a tool call and a second turn", async () => {
  const lookUp = [call("get_order", { order_id: "A-17" })];
  world.script({ reasoning: "Look it up.", text: "One moment.", calls: lookUp }, "Delivered.", "Bye.");
  const thread = new Thread();
  await thread.say("Where is A-17?");
  assert.deepEqual(thread.contents("assistant"), ["One moment.", "Delivered."]);
  assert.deepEqual(thread.contents("reasoning"), ["Look it up."]);
  assert.deepEqual(calls(thread), [{ name: "get_order", arguments: '{"order_id":"A-17"}' }]);
  assert.ok(thread.all("TOOL_CALL_ARGS").length > 1);
  assert.equal(thread.contents("activity")[0].message, "searching");
  assert.equal(JSON.parse(thread.contents("tool")[0]).customer, "ada");
  await thread.say("Thanks.");
  assert.deepEqual(world.seen().slice(-2), ["assistant: Delivered.", "user: Thanks."]);
});

test("an approval, an edit and a denial in one turn", async () => {
  world.script([refund("10"), refund(20), refund(30)], "Two are paid.");
  const thread = new Thread();
  await thread.say("Refund all.");
  assert.equal(JSON.parse(calls(thread)[0].arguments).eur, 10, "the approver sees what will run");
  assert.deepEqual([thread.pendingInterrupts.length, await world.effects()], [3, []]);
  const editedArgs = { order_id: "A-17", eur: 2 };
  await thread.decide({ approved: true }, { approved: true, editedArgs }, { approved: false, reason: "No." });
  assert.deepEqual((await world.effects()).sort(), ["ada: refund 10", "ada: refund 2"]);
  assert.deepEqual(JSON.parse(calls(thread)[1].arguments), editedArgs);
  assert.ok(thread.contents("tool").includes("The call was denied: No."));
  assert.deepEqual([thread.contents("assistant"), thread.pendingInterrupts], [["Two are paid."], []]);
});

test("an approval inside a sub-agent, across a restart and a reload", async () => {
  world.script([call("accountant", { prompt: "Pay." })], { text: "Checking.", calls: [refund(5)] }, "Paid.", "Done.");
  const first = new Thread();
  await first.say("Settle up.");
  assert.equal(first.all("SUBAGENT_FINISHED")[0].outcome.type, "suspended");
  await world.restart();
  const { messages, interrupts } = await (await world.request(`/support/ag-ui/${first.threadId}`, "ada")).json();
  assert.deepEqual(interrupts, first.pendingInterrupts);
  const thread = new Thread({ threadId: first.threadId, initialMessages: messages });
  thread.pendingInterrupts = interrupts;
  await thread.decide({ approved: true });
  assert.deepEqual(await world.effects(), ["ada: refund 5"]);
  const said = thread.messages.filter(({ role, content }) => role === "assistant" && content);
  const expected = [
    ["Checking.", true],
    ["Paid.", true],
    ["Done.", false],
  ];
  assert.deepEqual(
    said.map(({ content, subagentRunId }) => [content, Boolean(subagentRunId)]),
    expected,
  );
});

test("questions take typed answers, and an unfit one changes nothing", async (context) => {
  context.mock.method(console, "error", () => {});
  world.script([call("book"), call("advertise", { product: "tea" })], "a", "b", "Tea.", "Arranged.");
  const thread = new Thread();
  await thread.say("Arrange it.");
  const asked = thread.pendingInterrupts.map(({ message, responseSchema }) => [message, responseSchema.type]);
  assert.deepEqual(asked, [
    ["How many guests?", "integer"],
    ["How many copies?", "integer"],
  ]);
  await assert.rejects(thread.decide(4, "many"), /does not fit/);
  await thread.decide(4, 500);
  assert.deepEqual(world.seen().slice(-2), ["tool: Booked for 4.", "tool: 500"]);
});

test("a new message may cancel an approval, but not come with one", async (context) => {
  context.mock.method(console, "error", () => {});
  world.script([refund(1)], "As you wish.");
  const thread = new Thread();
  await thread.say("Refund.");
  const interruptId = thread.pendingInterrupts[0].id;
  const resume = [{ interruptId, status: "resolved", payload: { approved: true } }];
  await assert.rejects(thread.say("And more.", { resume }), /separate runs/);
  await thread.say("Forget it.", { resume: [{ interruptId, status: "cancelled" }] });
  assert.deepEqual([world.seen().at(-1), await world.effects()], ["user: Forget it.", []]);
});

test("Stop cancels a tool, and the next message goes on", async () => {
  world.script([call("wait")], "Here again.");
  const thread = new Thread();
  const saying = thread.say("Wait.");
  await world.effect("ada: waiting");
  thread.abortRun();
  await saying;
  await thread.say("Hello?", { abortController: new AbortController() });
  assert.deepEqual([thread.contents("assistant"), await world.effects()], [["Here again."], ["ada: cancelled"]]);
});

test("a message that replaces the last follows the turn before it", async () => {
  world.script("a1", "a2", "a3");
  const thread = new Thread();
  await thread.say("u1");
  await thread.say("u2");
  thread.setMessages(thread.messages.slice(0, 2));
  await thread.say("u2 edited");
  assert.deepEqual(world.seen().slice(1), ["user: u1", "assistant: a1", "user: u2 edited"]);
});

test("typed output grows, and is the run's result", async () => {
  const report = { title: "The third quarter", findings: ["Sales rose"] };
  world.script([call("final_result", report)]);
  const thread = new Thread({ agent: "analyst" });
  assert.deepEqual((await thread.say("Report.")).result, report);
  assert.ok(thread.all("ACTIVITY_SNAPSHOT").length > 3);
  assert.deepEqual(thread.contents("activity"), [{ value: report, final: true }]);
});

test("text that a validator refuses or changes is replaced", async () => {
  world.script("Hello.", "A rude remark.", "Your card is 4111.");
  const thread = new Thread({ agent: "diplomat" });
  await thread.say("Hi.");
  await thread.say("Which card?");
  const expected = ["Hi.", "Hello.", "Which card?", "Your card is ****."];
  assert.deepEqual(
    thread.messages.map(({ content }) => content),
    expected,
  );
});

test("attachments go both ways", async () => {
  world.script([call("photograph")], "Alike.");
  const thread = new Thread();
  await thread.say([{ type: "image", source: { type: "data", value: PNG, mimeType: "image/png" } }]);
  assert.equal(world.requests[0].messages[1].content[0].image_url.url, `data:image/png;base64,${PNG}`);
  assert.equal(thread.contents("tool")[0][1].source.value, btoa("png"));
});

test("an internal error stays on the server", async (context) => {
  context.mock.method(console, "error", () => {});
  world.script([call("crash")]);
  const thread = new Thread();
  await thread.say("Break.").catch(() => {});
  assert.equal(thread.all("RUN_ERROR")[0].code, "internal_error");
  assert.doesNotMatch(JSON.stringify(thread.events), /hunter2/);
});
