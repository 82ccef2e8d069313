// Connects the page's parts. Each part is a fold of the same entries, whether streamed or stored.

import * as api from "./api.js";
import { Chat } from "./chat.js";
import * as decisions from "./decisions.js";
import { button, find, make } from "./dom.js";
import { Graph } from "./graph.js";
import { pastConversation, tabs } from "./panels.js";
import { Timeline } from "./timeline.js";
import { Tools } from "./tools.js";

const element = (/** @type {string} */ id) => find(id, HTMLElement);
const prompt = find("prompt", HTMLTextAreaElement);
const firstState = find("state", HTMLTextAreaElement);
const picker = find("picker", HTMLInputElement);
const composer = find("composer", HTMLFormElement);

const selectView = tabs(element("views"), (view, isSelected) => {
  if (isSelected) element("app").dataset.view = view;
});
const selectPanel = tabs(element("panels"), (panel, isSelected) => {
  element(panel).hidden = !isSelected;
});

/** @type {About} */ let about;
/** @type {Conversation} */ let current;
/** @type {{ name: string, url: string }[]} */ let files = [];

class Conversation {
  #timeline = new Timeline(element("timeline"));
  #parts = [
    new Chat(element("messages"), about.outline ? "Final state" : "Output"),
    new Tools(element("tools"), about.tools),
    new Graph(element("graph"), about.outline),
    this.#timeline,
  ];
  /** @type {Update | undefined} */ #last;
  /** @type {Promise<void> | undefined} */ #loading;
  /** @type {AbortController | undefined} */ running;

  constructor(/** @type {string} */ id) {
    this.id = id;
    element("total").textContent = "";
    element("decisions").replaceChildren();
    showRunning(false);
  }

  get hasBegun() {
    return this.#last !== undefined;
  }

  load() {
    const show = (/** @type {Entry[]} */ entries) => {
      if (current !== this) return;
      this.#show(entries);
      this.#offerNext();
    };
    this.#loading = api.load(this.id).then(show).catch(report);
    return this.#loading;
  }

  /** @type {(message: Message, onAccepted?: () => void) => Promise<void>} */
  send = async (message, onAccepted) => {
    if (this.running) return;
    const running = new AbortController();
    this.running = running;
    showRunning(true);
    report();
    try {
      await this.#loading;
      const batches = await api.send(this.id, message, running.signal);
      onAccepted?.();
      element("decisions").replaceChildren();
      history.replaceState(null, "", `#chat=${encodeURIComponent(this.id)}`);
      for await (const entries of batches) this.#show(entries);
    } catch (error) {
      if (!running.signal.aborted) report(error);
    }
    if (current === this) await this.#afterRun(running.signal.aborted);
    await listConversations();
  };

  async #afterRun(/** @type {boolean} */ wasStopped) {
    this.running = undefined;
    showRunning(false);
    if (!this.#last && !wasStopped) return;
    // Only the server knows where a run that was cut short has ended, or what another tab did.
    if (wasStopped || element("problem").textContent || !/paused|finished|failed/.test(this.#last?.type ?? "")) {
      current = new Conversation(this.id);
      return current.load();
    }
    this.#offerNext();
  }

  #show(/** @type {Entry[]} */ entries) {
    if (current !== this) return;
    const scroller = element("scroller");
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    for (const entry of entries) {
      for (const part of this.#parts) part.add(entry);
      this.#last = entry.update;
    }
    this.#timeline.draw();
    element("total").textContent = this.#timeline.total();
    if (isAtEnd || entries[0]?.update.type === "message") scroller.scrollTop = scroller.scrollHeight;
  }

  #offerNext() {
    const place = element("decisions");
    const isIdle = !prompt.value && [prompt, document.body].some((idle) => idle === document.activeElement);
    if (this.#last?.type === "paused") {
      decisions.ask(place, this.#last.data.calls, (resume) => this.send({ resume }));
      place.scrollIntoView({ block: "end" });
      if (isIdle) decisions.focus(place);
    } else if (this.#last?.type === "stopped" || this.#last?.type === "failed") {
      place.replaceChildren(button("Go on with this run", "", () => this.send({ resume: [] })));
    }
  }
}

/** Shows an error, or with none clears the last. */
function report(/** @type {unknown} */ error = "") {
  if (error instanceof api.SignedOut) return askForToken(error.message);
  element("problem").textContent = error instanceof Error ? error.message : String(error);
}

function askForToken(/** @type {string} */ problem) {
  element("app").hidden = true;
  element("sign-in").hidden = false;
  element("sign-in-problem").textContent = problem;
  element("token").focus();
}

function showRunning(/** @type {boolean} */ isRunning) {
  if (isRunning || document.activeElement === element("stop")) prompt.focus();
  element("send").hidden = isRunning;
  element("stop").hidden = !isRunning;
  element("messages").ariaBusy = String(isRunning);
}

function showFiles(/** @type {typeof files} */ attached) {
  files = attached;
  const chip = (/** @type {(typeof files)[0]} */ file) =>
    button(`${file.name} ×`, "chip", () => showFiles(files.filter((other) => other !== file)));
  element("files").replaceChildren(...files.map(chip));
}

async function listConversations() {
  const remove = (/** @type {string} */ id) =>
    api
      .remove(id)
      .then(() => (id === current.id ? startNew() : listConversations()))
      .catch(report);
  const listings = await api.list().catch(report);
  if (!listings) return;
  const items = listings.map((past) => pastConversation(past, past.id === current.id, () => remove(past.id)));
  element("conversations").replaceChildren(...(items.length > 0 ? items : [make("li", "muted", "None yet.")]));
}

/** Leaves the conversation, which stops its run. */
async function open(/** @type {string | null} */ id) {
  current?.running?.abort();
  current = new Conversation(id ?? crypto.randomUUID());
  report();
  selectView("chat");
  prompt.focus();
  await Promise.all([id && current.load(), listConversations()]);
}

function startNew() {
  history.pushState(null, "", location.pathname);
  return open(null);
}

async function start() {
  // The fragment is sent to no server, and is cleared so that no bookmark keeps the token.
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    api.signIn(decodeURIComponent(token));
    history.replaceState(null, "", location.pathname);
  }
  about = await api.about();
  const isWorkflow = about.kind === "workflow";
  document.title = `${about.name} · typed-agent console`;
  element("name").textContent = about.name;
  element("model").textContent = about.model ?? about.kind;
  element("new").textContent = isWorkflow ? "New run" : "New conversation";
  element("first-state").hidden = !isWorkflow;
  element("attach").hidden = isWorkflow;
  element("panels").querySelector("button")?.toggleAttribute("hidden", !isWorkflow);
  firstState.value ||= about.state ?? "";
  element("sign-in").hidden = true;
  element("app").hidden = false;
  selectPanel(isWorkflow ? "graph" : "timeline");
  await open(new URLSearchParams(location.hash.slice(1)).get("chat"));
}

const startOrAsk = () => start().catch((error) => askForToken(error.message));

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const isWorkflow = about.kind === "workflow";
  if (current.running || !(isWorkflow || prompt.value.trim() || files.length > 0)) return;
  if (isWorkflow && current.hasBegun) startNew();
  const text = prompt.value;
  // A state that is left alone is not sent, so that it keeps what JSON cannot hold.
  const state = isWorkflow && firstState.value !== about.state ? firstState.value : undefined;
  current.send({ say: { text, files: files.map((file) => file.url), state } }, () => {
    if (prompt.value === text) prompt.value = "";
    showFiles([]);
  });
});

prompt.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

picker.addEventListener("change", () => {
  for (const file of picker.files ?? []) {
    const reader = new FileReader();
    reader.addEventListener("load", () => showFiles([...files, { name: file.name, url: String(reader.result) }]));
    reader.addEventListener("error", () => report(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  }
  picker.value = "";
});

element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  api.signIn(find("token", HTMLInputElement).value);
  startOrAsk();
});
element("attach").addEventListener("click", () => picker.click());
element("conversations").addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")) selectView("chat");
});
element("new").addEventListener("click", startNew);
element("stop").addEventListener("click", () => current.running?.abort());
addEventListener("keydown", ({ key }) => key === "Escape" && current?.running?.abort());
addEventListener("hashchange", startOrAsk);
startOrAsk();
