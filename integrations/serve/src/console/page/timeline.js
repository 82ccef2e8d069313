// Each run's requests, calls and corrections, with their times, tokens and costs.

import { code, duration, fold, indent, json, make, spending } from "./dom.js";

/** A request, a call or a step. */
class Row {
  time = make("span", "time");
  note = make("span", "note");
  bar = make("span", "bar");
  body = make("div", "body");
  hasBegun = false;

  /**
   * @param {string} kind
   * @param {string} name
   * @param {number} start
   */
  constructor(kind, name, start) {
    this.start = start;
    this.end = start;
    this.name = make("span", "name", name);
    const summary = make("summary", "", make("span", "kind", kind), this.name, this.time, this.note);
    summary.append(make("span", "track", this.bar));
    this.element = make("details", "row", summary, this.body);
    this.element.dataset.kind = kind;
  }

  /** A call that is resumed keeps its first start. */
  begin(/** @type {number} */ start) {
    if (!this.hasBegun) Object.assign(this, { start, end: start, hasBegun: true });
  }

  finish(/** @type {number} */ end) {
    this.end = end;
    this.time.textContent = duration(end - this.start);
  }

  attach(/** @type {string} */ label, /** @type {Node} */ content) {
    this.body.append(make("h3", "", label), content);
  }
}

class Run {
  /** @type {Row[]} */ rows = [];
  /** @type {Usage} */ usage = { requests: 0, input_tokens: 0, output_tokens: 0, cost: 0 };
  summary = make("p", "muted");
  /** How long it has waited for a person, which the clock leaves out. */
  waited = 0;
  /** @type {number | undefined} */ pausedAt;

  constructor(/** @type {string} */ title, /** @type {number} */ start) {
    this.start = start;
    this.element = make("section", "run", make("h2", "", title), this.summary);
  }

  /** Milliseconds since its start. */
  clock(/** @type {number} */ at) {
    this.waited += at - (this.pausedAt ?? at);
    this.pausedAt = undefined;
    return at - this.start - this.waited;
  }

  draw(/** @type {number} */ now) {
    this.summary.textContent = `${duration(now)} · ${spending(this.usage)}`;
    for (const { bar, start, end } of this.rows) {
      bar.style.marginLeft = `${(99 * start) / (now || 1)}%`;
      bar.style.width = `${Math.max(1, (99 * (end - start)) / (now || 1))}%`;
    }
  }
}

/** @type {(one: Usage, other: Usage) => Usage} */
const sum = (one, other) => ({
  requests: one.requests + other.requests,
  input_tokens: one.input_tokens + other.input_tokens,
  output_tokens: one.output_tokens + other.output_tokens,
  cost: one.cost === null || other.cost === null ? null : one.cost + other.cost,
});

export class Timeline {
  /** @type {Run[]} */ #runs = [];
  /** Each agent's last request, by the id of its call or step. @type {Map<string, Row>} */
  #requests = new Map();
  /** Calls and steps. @type {Map<string, Row>} */
  #rows = new Map();
  /** @type {Map<Run, number>} */ #undrawn = new Map();

  constructor(/** @type {HTMLElement} */ element) {
    this.element = element;
    element.replaceChildren();
  }

  /** What the whole conversation has spent. */
  total() {
    const spent = this.#runs.map((run) => run.usage).filter((usage) => usage.requests > 0);
    return spent.length > 0 ? spending(spent.reduce(sum)) : "";
  }

  add(/** @type {Entry} */ entry) {
    const { update, at } = entry;
    if (update.type === "message") {
      const run = new Run(update.data.content[0]?.text || "A run", at);
      this.#runs.push(run);
      this.#rows.clear();
      this.element.append(run.element);
    }
    const run = this.#runs.at(-1);
    if (!run) return;
    const now = run.clock(at);
    this.#apply(entry, run, now);
    if (["paused", "stopped", "failed"].includes(update.type)) run.pausedAt = at;
    if (run.pausedAt || /ended|finished/.test(update.type)) this.#undrawn.set(run, now);
  }

  /** Scales the bars, once for a batch of entries. */
  draw() {
    for (const [run, now] of this.#undrawn) run.draw(now);
    this.#undrawn.clear();
  }

  #apply(/** @type {Entry} */ { agents = [], update }, /** @type {Run} */ run, /** @type {number} */ now) {
    const agent = agents.at(-1)?.id ?? "";
    const request = this.#requests.get(agent);
    /** @type {(kind: string, name: string) => Row} */
    const open = (kind, name) => {
      const row = new Row(kind, name, now);
      row.element.style.setProperty("--depth", String(agents.length));
      run.rows.push(row);
      run.element.append(row.element);
      return row;
    };
    switch (update.type) {
      case "request_started":
        return this.#requests.set(agent, open("request", update.data.model));
      case "request":
        return request?.body.append(fold("What the agent asked", () => json(update.data)));
      case "request_body":
        return request?.body.append(fold("The body as it was sent", () => code(indent(update.data))));
      case "request_ended":
        run.usage = sum(run.usage, update.data.usage);
        request?.name.replaceChildren(update.data.model);
        request?.note.append(spending(update.data.usage));
        return request?.finish(now);
      case "call_ready": {
        const known = this.#rows.get(update.data.id);
        const row = known ?? open("call", update.data.name);
        this.#rows.set(update.data.id, row);
        return row.attach(known ? "Arguments, as changed" : "Arguments", code(indent(update.data.arguments)));
      }
      case "call_running":
        return this.#rows.get(update.data.id)?.begin(now);
      case "call_ended": {
        const { type, text } = update.data.outcome;
        const row = this.#rows.get(update.data.id);
        row?.note.replaceChildren(type === "returned" ? text : `${type}: ${text}`);
        row?.element.classList.toggle("bad", type !== "returned");
        row?.attach("Result", code(indent(text)));
        return row?.finish(now);
      }
      case "step_started":
        return this.#rows.set(update.data.path, this.#rows.get(update.data.path) ?? open("step", update.data.name));
      case "step_ended": {
        const row = this.#rows.get(update.data.path) ?? open("step", update.data.name);
        row.attach("Change", json(update.data.change));
        return row.finish(now);
      }
      case "correction":
        return open("correction", update.data).attach("Why the answer was sent back", code(update.data));
      case "hosted":
        return open("hosted", `${update.data.tool} ${update.data.stage}`).attach("Text", code(update.data.text));
      case "handed_off":
        return open("hand-off", update.data);
      case "failed":
        return open("error", update.data.detail).attach("Error", code(update.data.detail));
      case "finished":
      case "paused":
        // The run's own count has what its tools spent too.
        run.usage = update.data.usage;
    }
  }
}
