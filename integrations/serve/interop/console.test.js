// Drives the console in Chromium. With SCREENSHOTS set to a folder, it also takes pictures.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { call, PNG, refund, world } from "./support.js";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** Opens a page that must raise no error, and ask for nothing beyond its own server. */
async function open(context, url, options) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 720 }, ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

async function say(page, text) {
  await page.getByRole("button", { name: "Send" }).waitFor();
  await page.getByLabel("Message").fill(text);
  await page.keyboard.press("Enter");
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const shown = (page, text) => page.getByRole("log").getByText(text).first().waitFor();
const picture = (page, name) =>
  process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });

test("a chat, an approval by keyboard, and reloads before and after it", async (context) => {
  world.script(
    { delay: 400, reasoning: "Look it up first.", calls: [call("get_order", { order_id: "A-17" })] },
    { delay: 600, text: "Order **A-17** was delivered:\n\n| Item | Price |\n|---|---|\n| Teapot | 120 EUR |" },
    { delay: 500, text: "I am sorry to hear that. I will refund it.", calls: [refund(120)] },
    "The refund is on its way.",
  );
  const page = await open(context, world.consoles.agent);
  await say(page, "Where is order A-17?");
  await page.getByRole("cell", { name: "Teapot" }).waitFor();
  await say(page, "It came broken. Please refund it.");
  await page.getByText("needs your approval").waitFor();
  assert.doesNotMatch(page.url(), /token/);

  await page.reload();
  await page.getByText("needs your approval").waitFor();
  await picture(page, "approval");
  assert.deepEqual(await world.effects(), []);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await shown(page, "The refund is on its way.");
  assert.deepEqual(await world.effects(), ["Ada: refund 120"]);

  await page.getByRole("button", { name: "Send" }).waitFor();
  const texts = () => Promise.all(["#messages", "#timeline"].map((part) => page.locator(part).innerText()));
  const live = await texts();
  await page.reload();
  await shown(page, "The refund is on its way.");
  assert.deepEqual(await texts(), live);
  assert.match(live[1], /420 in · 38 out · \$0\.00183/);

  const request = page.locator('.row[data-kind="request"]').first();
  await request.locator("summary").first().click();
  await request.getByText("The body as it was sent").click();
  assert.deepEqual(JSON.parse(await request.locator("pre").innerText()), world.requests[0]);
  await picture(page, "request");
  await page.getByRole("tab", { name: "Timeline" }).press("ArrowRight");
  await page.getByRole("tabpanel", { name: "Tools" }).getByText("Such as A-17.").waitFor();
  await picture(page, "tools");

  await press(page, "New conversation");
  assert.equal(await page.getByRole("log").innerText(), "");
  await page.getByRole("link", { name: "Where is order A-17?" }).click();
  await shown(page, "The refund is on its way.");
  page.on("dialog", (dialog) => dialog.accept());
  await press(page, "Delete Where is order A-17?");
  await page.getByText("None yet.").waitFor();
});

test("an edit and a denial inside a sub-agent, on a narrow screen", async (context) => {
  world.script([call("accountant", { prompt: "Refund both items." })], [refund(120), refund(15)], "Settled.", "Done.");
  const page = await open(context, world.consoles.agent, {
    viewport: { width: 360, height: 720 },
    colorScheme: "dark",
  });
  await say(page, `Refund order ${"A".repeat(80)}`);
  await press(page, "Edit");
  await page.getByLabel("Arguments, as JSON").fill('{"order_id": "A-17", "eur": 60}');
  await picture(page, "narrow");
  await press(page, "Run with these");
  await press(page, "Deny");
  await page.keyboard.type("Not that one.");
  await press(page, "Deny the call");
  await shown(page, "Done.");
  assert.deepEqual(await world.effects(), ["Ada: refund 60"]);
  assert.match(JSON.stringify(world.requests[2]), /denied: Not that one/);
  for (const view of ["Inspect", "History", "Chat"]) {
    await page.getByRole("tab", { name: view }).click();
    await picture(page, `narrow-${view}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }
});

test("what a model or a user writes stays text", async (context) => {
  const html = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
  const text = `${html}\n\n[a](javascript:document.title=1) ![b](${world.url}/effects) ${"> ".repeat(500)}end`;
  world.script([call("get_order", { order_id: html })], text);
  const page = await open(context, world.consoles.agent);
  await page
    .locator("#picker")
    .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PNG, "base64") });
  await page.getByText("dot.png").waitFor();
  await say(page, html);
  await shown(page, /end$/);
  assert.equal(await page.locator("body script, img:not([src^='data:image/png']), a[href^=javascript]").count(), 0);
  assert.equal(await page.locator(".prose > :first-child").innerText(), html);
  assert.equal(await page.locator(".said img").count(), 1);
});

test("Esc stops a tool, whose outcome the developer then supplies", async (context) => {
  world.script([call("wait")], "Good.", [call("crash")]);
  const page = await open(context, world.consoles.agent);
  await say(page, "Wait.");
  await world.effect("Ada: waiting");
  await page.keyboard.press("Escape");
  await world.effect("Ada: cancelled");
  await press(page, "Go on with this run");
  await press(page, "Give a result");
  await page.keyboard.type("It worked.");
  await press(page, "Submit");
  await shown(page, "Good.");
  assert.equal(world.seen().at(-1), "tool: It worked.");
  await say(page, "Break.");
  await shown(page, "hunter2@db is down");
  await picture(page, "stopped");
});

test("a run that is stopped before its first event has arrived is shown", async (context) => {
  world.script([call("wait")]);
  const page = await open(context, world.consoles.agent);
  await page.evaluate(() => {
    const real = globalThis.fetch;
    globalThis.fetch = async (url, init) => {
      const response = await real(url, init);
      return new Response(await response.text(), response);
    };
  });
  await say(page, "Wait.");
  await world.effect("Ada: waiting");
  await page.keyboard.press("Escape");
  await world.effect("Ada: cancelled");
  await shown(page, "Stopped.");
});

test("an approval from a stale tab does not run an interrupted call again", async (context) => {
  world.script([call("transfer")]);
  const page = await open(context, world.consoles.agent);
  await say(page, "Transfer it.");
  const stale = await open(context, world.consoles.agent);
  await page.getByText("needs your approval").waitFor();
  await stale.reload();
  await stale.getByRole("link", { name: "Transfer it." }).click();
  await stale.getByText("needs your approval").waitFor();
  await press(page, "Approve");
  await world.effect("Ada: transfer");
  await press(page, "Stop");
  await press(stale, "Approve");
  await stale.getByText("No such call waits").waitFor();
  assert.deepEqual(await world.effects(), []);
});

test("a workflow's graph, its state at each step, and a step's question", async (context) => {
  world.model = ({ messages: [{ content }] }) => {
    if (content.startsWith("Who")) return { delay: 300, text: "early risers" };
    if (content.startsWith("What")) return { delay: 200, text: "warm" };
    return content.includes("Shorter") ? "Coffee, at last" : "The finest coffee in all the land";
  };
  const page = await open(context, world.consoles.workflow, { viewport: { width: 1200, height: 860 } });
  await page.getByText("First state").click();
  await page.getByLabel("First state, as JSON").fill('{"product": 7}');
  await say(page, "A spring campaign");
  await page.getByText("The state does not fit its type").waitFor();
  await page.getByLabel("First state, as JSON").fill('{"product": "coffee"}');
  await page.getByText("First state").click();
  await press(page, "Send");
  await page.getByText("How many copies?").waitFor();
  await page.reload();
  await page.locator('.node[data-state="paused"]').getByText("print").waitFor();
  await picture(page, "workflow");
  await press(page, "Answer");
  await page.keyboard.type("500");
  await press(page, "Submit");
  await shown(page, "Final state");
  assert.equal(await page.locator('.node[data-state="done"]').count(), 5);
  assert.match(await page.locator(".state").innerText(), /"coffee".*"Coffee, at last".*500/s);
  await page.getByRole("combobox").selectOption("3. After Writer, pass 1");
  assert.match(await page.locator(".state").innerText(), /The finest coffee.*copies\s+null/s);
  assert.equal(world.requests.length, 4);
});

test("without its token the page shows nothing of the agent", async (context) => {
  const page = await open(context, new URL(world.consoles.workflow).origin);
  await page.getByLabel("enter its token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("That is not this server's token.").waitFor();
  assert.doesNotMatch(await page.content(), /Campaign/);
  await page.getByLabel("enter its token").fill("workflow");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Campaign" }).waitFor();
});
