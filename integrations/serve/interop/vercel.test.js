import assert from "node:assert/strict";
import { test } from "node:test";
import { validateUIMessages } from "ai";
import { Chat } from "./clients.js";
import { call, eventually, PNG, refund, world } from "./support.js";

const states = (chat) => chat.parts("tool-").map((part) => `${part.type} ${part.state}`);

/** The chat as a page that is loaded again would have it. */
async function reloaded({ id }, agent = "support") {
  const messages = await (await world.request(`/${agent}/vercel/${id}`, "ada")).json();
  return new Chat({ id, agent, messages: await validateUIMessages({ messages }) });
}

test("a conversation with reasoning, a tool call and a second turn", async () => {
  world.script({ reasoning: "Look it up.", calls: [call("get_order", { order_id: "A-17" })] }, "Delivered 📦", "Bye.");
  const chat = new Chat({ onToolCall: () => assert.fail("the client was asked to run a tool") });
  await chat.say("Where is A-17?");
  assert.equal(chat.text, "Delivered 📦");
  assert.equal(chat.parts("reasoning")[0].text, "Look it up.");
  assert.equal(chat.parts("data-progress")[0].data.message, "searching");
  const [{ input, output }] = chat.parts("tool-get_order");
  assert.deepEqual([input, output.customer], [{ order_id: "A-17" }, "ada"]);
  assert.deepEqual(chat.lastMessage.metadata.usage, { inputTokens: 840, outputTokens: 76 });
  await chat.say("Thanks.");
  assert.deepEqual(world.seen().slice(-2), ["assistant: Delivered 📦", "user: Thanks."]);
  assert.match(world.seen()[3], /^tool: .*delivered/);
});

test("an approval and a denial in one turn", async () => {
  world.script([refund(10), call("get_order", { order_id: "A-17" }), refund(20)], "One is paid.");
  const chat = new Chat();
  await chat.say("Refund both.");
  assert.deepEqual(await world.effects(), []);
  await chat.decide({ approved: true }, { approved: false, reason: "Too much." });
  assert.deepEqual(await world.effects(), ["ada: refund 10"]);
  const expected = ["tool-refund output-available", "tool-get_order output-available", "tool-refund output-denied"];
  assert.deepEqual([states(chat), chat.text, chat.messages.length], [expected, "One is paid.", 2]);
  assert.match(world.seen().at(-1), /denied: Too much/);
  assert.deepEqual(states(await reloaded(chat)), expected);
});

test("approvals that are sent one at a time", async () => {
  world.script([refund(1), refund(2)], "Done.");
  const chat = new Chat({ sendAutomaticallyWhen: undefined });
  await chat.say("Refund both.");
  for (const [index, approved] of [false, true].entries()) {
    await chat.addToolApprovalResponse({ id: chat.parts("tool-")[index].approval.id, approved });
    await chat.sendMessage();
  }
  assert.deepEqual([chat.error, chat.text, await world.effects()], [undefined, "Done.", ["ada: refund 2"]]);
});

test("approvals inside two runs of one sub-agent, across a restart and a reload", async () => {
  world.model = ({ messages }) => {
    const isInner = messages[0].content.includes("accounts");
    if (messages.at(-1).role === "tool") return isInner ? `Settled ${messages[1].content}.` : "Both are settled.";
    return isInner ? [refund(Number(messages[1].content))] : ["5", "6"].map((prompt) => call("accountant", { prompt }));
  };
  const first = new Chat();
  await first.say("Settle up.");
  await world.restart();
  const chat = await reloaded(first);
  const inner = chat.parts("tool-refund");
  const parents = inner.map((part) =>
    chat.parts("tool-").find((p) => p.toolCallId === part.toolMetadata.parentToolCallId),
  );
  assert.deepEqual(
    parents.map((part) => Number(part.input.prompt)),
    inner.map((part) => part.input.eur),
  );
  await chat.decide(...inner.map((part) => ({ approved: part.input.eur === 6 })));
  assert.deepEqual([chat.text, await world.effects()], ["Both are settled.", ["ada: refund 6"]]);
  assert.deepEqual(
    chat.parts("tool-accountant").map((part) => part.output),
    ["Settled 5.", "Settled 6."],
  );
});

test("a question of a tool, and one of a workflow that is a tool", async () => {
  world.script([call("book"), call("advertise", { product: "tea" })], "a", "b", "Tea.", "Arranged.");
  const chat = new Chat();
  await chat.say("Arrange it.");
  const asked = chat.parts("tool-").filter((part) => part.state === "approval-requested");
  assert.deepEqual(
    asked.map((part) => part.approval.requestReason),
    ["How many guests?", "How many copies?"],
  );
  await chat.decide({ approved: true, reason: "4" }, { approved: true, reason: "500" });
  assert.deepEqual(world.seen().slice(-2), ["tool: Booked for 4.", "tool: 500"]);
  assert.ok(chat.parts("tool-").every((part) => part.state === "output-available"));
});

test("regenerating and editing follow the right turn", async () => {
  world.script("a1", "a2", "a2 again", "a1 edited", "a3");
  const chat = new Chat();
  await chat.say("u1");
  await chat.say("u2");
  await chat.regenerate();
  assert.deepEqual(world.seen().slice(1), ["user: u1", "assistant: a1", "user: u2"]);
  await chat.say("u1 edited", { messageId: chat.messages[0].id });
  await chat.say("u3");
  assert.deepEqual(world.seen().slice(1), ["user: u1 edited", "assistant: a1 edited", "user: u3"]);
  const ids = ({ messages }) => messages.map(({ id }) => id);
  assert.deepEqual(ids(await reloaded(chat)), ids(chat));
});

test("two tabs each go on from what they show, and a stale approval is refused", async () => {
  world.script("a1", [refund(1)], [refund(999)], "a4");
  const one = new Chat();
  await one.say("u1");
  const other = await reloaded(one);
  await one.say("Refund a little.");
  await other.say("Refund a lot.");
  assert.deepEqual(world.seen().slice(1), ["user: u1", "assistant: a1", "user: Refund a lot."]);
  await assert.rejects(one.decide({ approved: true }), /No such call waits/);
  await one.say("Never mind.");
  assert.deepEqual([world.seen()[3], await world.effects()], ["user: Refund a little.", []]);
});

test("a client that sends only its last message", async () => {
  world.script("a1", [refund(3)], "a2");
  const prepareSendMessagesRequest = ({ id, messages }) => ({ body: { id, message: messages.at(-1) } });
  const chat = new Chat({ transport: { prepareSendMessagesRequest } });
  await chat.say("u1");
  await chat.say("u2");
  await chat.decide({ approved: true });
  assert.deepEqual(world.seen().slice(1, 4), ["user: u1", "assistant: a1", "user: u2"]);
});

test("Stop cancels a tool, and the next message goes on", async () => {
  world.script([call("wait")], "Here again.");
  const chat = new Chat();
  const saying = chat.say("Wait.");
  await world.effect("ada: waiting");
  await chat.stop();
  await saying;
  await chat.say("Hello?");
  assert.deepEqual([chat.text, await world.effects()], ["Here again.", ["ada: cancelled"]]);
  assert.match(world.seen().at(-2), /may or may not have taken effect/);
  assert.match((await reloaded(chat)).messages[1].parts.at(-1).errorText, /interrupted/);
});

test("text that was stopped half way is there after a reload", async () => {
  world.script({ text: "Once upon a time", hangs: true });
  const chat = new Chat();
  chat.say("Tell a story.");
  await eventually(() => chat.lastMessage?.role === "assistant" && chat.text === "Once upon a time");
  await chat.stop();
  assert.equal((await reloaded(chat)).text, "Once upon a time");
});

test("typed output grows, and starts over when it is sent back", async () => {
  const report = { title: "The third quarter", findings: ["Sales rose", "Costs fell"] };
  world.script([call("final_result", { title: "Wrong" })], [call("final_result", report)]);
  const seen = [];
  const chat = new Chat({ agent: "analyst", onData: ({ data }) => seen.push(data.value) });
  await chat.say("Report.");
  assert.deepEqual(
    chat.parts("data-output").map((part) => part.data),
    [{ value: report, final: true }],
  );
  const titles = seen.slice(seen.lastIndexOf(null)).map((value) => value?.title);
  assert.ok(
    titles.some((title) => title && title !== report.title && report.title.startsWith(title)),
    `${titles}`,
  );
});

test("text that a validator refuses or changes is replaced, also after a reload", async () => {
  world.script("A rude remark.", "Your card is 4111.");
  const chat = new Chat({ agent: "diplomat" });
  await chat.say("Which card?");
  assert.deepEqual([chat.text, (await reloaded(chat, "diplomat")).text], ["Your card is ****.", "Your card is ****."]);
});

test("attachments go both ways, and no link is fetched", async () => {
  world.script([call("photograph")], "Alike.", "Fine.");
  const chat = new Chat();
  const url = `data:image/png;base64,${PNG}`;
  await chat.say("", { files: [{ type: "file", mediaType: "image/png", url }] });
  assert.equal(world.requests[0].messages[1].content[0].image_url.url, url);
  assert.equal(chat.parts("file")[0].url, `data:image/png;base64,${btoa("png")}`);
  const link = { type: "file", mediaType: "image/png", url: `${world.url}/effects` };
  await assert.rejects(chat.say("And this?", { files: [link] }), /No link is fetched/);
  await chat.say("Forget the file.");
  assert.deepEqual(world.seen().slice(-2), ["user: And this?", "user: Forget the file."]);
});

test("an internal error stays on the server, and the chat goes on", async () => {
  world.script([call("crash")], "Better now.");
  const chat = new Chat();
  await assert.rejects(chat.say("Break."), /^Error: The agent failed\. Reference: \w+$/);
  await chat.say("And now?");
  assert.equal(chat.text, "Better now.");
  assert.doesNotMatch(JSON.stringify([chat.messages, (await reloaded(chat)).messages]), /hunter2/);
});
