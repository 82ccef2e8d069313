// The conversation, as its user would see it.

import { code, content, indent, json, link, make, markdown } from "./dom.js";

/** What one agent is writing, and where. */
class Lane {
  /** @type {HTMLElement | undefined} */ block;
  /** @type {HTMLElement | undefined} */ draft;
  /** What its current request has shown. @type {HTMLElement[]} */
  shown = [];

  constructor(/** @type {HTMLElement} */ element) {
    this.element = element;
  }

  add(/** @type {HTMLElement} */ element) {
    this.element.append(element);
    this.shown.push(element);
    this.block = undefined;
  }

  text() {
    if (this.block?.className !== "prose") {
      const block = make("div", "prose");
      this.add(block);
      this.block = block;
    }
    return this.block;
  }

  reasoning() {
    if (this.block?.className !== "plain") {
      const block = make("div", "plain");
      this.add(make("details", "fold reasoning", make("summary", "", "Reasoning"), block));
      this.block = block;
    }
    return this.block;
  }

  output(/** @type {unknown} */ value, /** @type {string} */ label) {
    this.draft?.remove();
    if (value === null) return;
    this.draft = make("figure", "output", make("figcaption", "", label), json(value));
    this.element.append(this.draft);
  }
}

/** A tool's call, or a workflow's step. */
class Card {
  preview = make("span", "preview");
  badge = make("span", "badge");
  arguments = code("");
  body = make("div", "body", this.arguments);
  inner = new Lane(make("div", "inner"));

  constructor(/** @type {string} */ name) {
    const summary = make("summary", "", make("span", "name", name), this.preview, this.badge);
    this.element = make("div", "card", make("details", "", summary, this.body), this.inner.element);
  }

  status(/** @type {string} */ state, label = state) {
    this.element.dataset.state = state;
    this.badge.textContent = label;
  }
}

export class Chat {
  /** @type {Map<string, Card>} */ #cards = new Map();
  #lane = new Lane(make("div"));

  constructor(/** @type {HTMLElement} */ element, /** @type {string} */ outputLabel) {
    this.element = element;
    this.outputLabel = outputLabel;
    element.replaceChildren();
  }

  add(/** @type {Entry} */ { agents, update }) {
    const lane = this.#laneOf(agents?.at(-1));
    // The server, too, ends a block of text at any other update.
    if (!["text", "markdown", "thinking"].includes(update.type)) lane.block = undefined;
    switch (update.type) {
      case "message":
        this.#cards.clear();
        this.#lane = new Lane(make("div", "reply"));
        return this.element.append(make("div", "said", ...update.data.content.map(content)), this.#lane.element);
      case "request_started":
        lane.shown = [];
        return;
      case "text":
        return lastText(lane.text()).append(update.data);
      case "markdown":
        return lane.text().replaceChildren(...markdown(update.data));
      case "thinking":
        return lane.reasoning().append(update.data);
      case "source": {
        const { url, title } = update.data;
        return lane.add(make("div", "source", link(url ?? "", title ?? url ?? "A source")));
      }
      case "hosted": {
        const { tool, stage, text } = update.data;
        const card = new Card(tool);
        card.preview.textContent = text;
        card.arguments.textContent = text;
        card.status({ called: "waiting", returned: "done", failed: "failed" }[stage], `${stage} at the provider`);
        return lane.add(card.element);
      }
      case "voided":
        for (const element of lane.shown.splice(0)) element.remove();
        return;
      case "draft":
        return lane.output(update.data, "Output so far");
      case "handed_off":
        return lane.element.append(make("p", "notice", `${update.data} has taken over.`));
      case "finished":
        return lane.output(update.data.output, this.outputLabel);
      case "failed":
        this.#settle("failed");
        return lane.element.append(make("p", "problem", update.data.detail));
      case "stopped":
        this.#settle("stopped");
        return lane.element.append(make("p", "notice", "Stopped."));
      default:
        return this.#updateCard(update, lane);
    }
  }

  /** The steps of a workflow that is a tool each get a card inside that of its call. */
  #laneOf(/** @type {Delegate | undefined} */ agent) {
    const outer = this.#cards.get(agent?.call ?? "")?.inner ?? this.#lane;
    return agent ? this.#open(agent.id, agent.name, outer).inner : outer;
  }

  #updateCard(/** @type {Update} */ update, /** @type {Lane} */ lane) {
    switch (update.type) {
      case "call_started":
        return this.#open(update.data.id, update.data.name, lane).status("waiting", "writing");
      case "call_arguments":
        return this.#cards.get(update.data.id)?.preview.append(update.data.json);
      case "call_ready": {
        const card = this.#open(update.data.id, update.data.name, lane);
        card.preview.textContent = update.data.arguments;
        card.arguments.textContent = indent(update.data.arguments);
        return card.status("waiting");
      }
      case "call_running":
        return this.#cards.get(update.data.id)?.status("running");
      case "progress":
        return this.#cards.get(update.data.id)?.status("running", update.data.message);
      case "call_ended": {
        const { type, text, attachments = [] } = update.data.outcome;
        const card = this.#cards.get(update.data.id);
        card?.body.append(code(indent(text)));
        card?.inner.element.append(...attachments.map(content));
        return card?.status(type === "returned" ? "done" : type);
      }
      case "step_started":
        return this.#open(update.data.path, update.data.name, lane).status("running");
      case "step_ended": {
        const card = this.#open(update.data.path, update.data.name, lane);
        card.preview.textContent = JSON.stringify(update.data.change).slice(1, -1);
        if (update.data.content && !card.inner.element.hasChildNodes()) card.inner.text().append(update.data.content);
        card.arguments.textContent = JSON.stringify(update.data.change, null, 2);
        return card.status("done");
      }
      case "paused":
        this.#settle("waiting");
        for (const { call, waiting } of update.data.calls) {
          if (waiting) this.#cards.get(call.id)?.status("paused", "your turn");
        }
    }
  }

  #open(/** @type {string} */ id, /** @type {string} */ name, /** @type {Lane} */ lane) {
    const known = this.#cards.get(id);
    if (known?.element.isConnected) return known;
    const card = new Card(name);
    this.#cards.set(id, card);
    lane.add(card.element);
    return card;
  }

  /** Nothing runs any more. */
  #settle(/** @type {string} */ state) {
    for (const card of this.#cards.values()) {
      if (card.element.dataset.state === "running") card.status(state);
    }
  }
}

/** Where text goes until the server has parsed it. @type {(element: Element) => Element} */
const lastText = (element) =>
  element.lastChild instanceof Element && element.lastChild.matches("p, ul, ol, li, pre, blockquote")
    ? lastText(element.lastChild)
    : element;
