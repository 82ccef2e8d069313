// A workflow's steps, where its run stands, and the state after each step.

import { button, make } from "./dom.js";

/** @typedef {{ label: string, place: string, state: unknown, changed: string[] }} Moment */

/** A step's place in the outline: its path without the pass of a loop or the item of a map. */
const placeOf = (/** @type {string} */ path) => path.replace(/#\d+|\[\d+\]/g, "").replace(/^\//, "");

export class Graph {
  /** @type {Map<string, HTMLElement>} */ #nodes = new Map();
  /** @type {Moment[]} */ #moments = [];
  #next = { label: "At the start", place: "start", changed: /** @type {string[]} */ ([]) };
  #select = make("select");
  #state = make("dl", "state");

  constructor(/** @type {HTMLElement} */ element, /** @type {Outline | undefined} */ outline) {
    if (!outline) return;
    this.#select.addEventListener("change", () => this.#show(this.#select.selectedIndex));
    const picker = make("label", "moment", "State", this.#select);
    element.replaceChildren(make("div", "diagram", this.#draw(outline, "")), picker, this.#state);
  }

  add(/** @type {Entry} */ { update }) {
    switch (update.type) {
      case "step_started":
        return this.#mark(placeOf(update.data.path), "running");
      case "step_ended": {
        const { path, name, change } = update.data;
        const pass = [...path.matchAll(/#(\d+)/g)].map(([, number]) => `, pass ${number}`).join("");
        this.#next = { label: `After ${name}${pass}`, place: placeOf(path), changed: Object.keys(change) };
        // The server sends the state only if it has changed.
        if (this.#next.changed.length === 0) this.#addMoment(this.#moments.at(-1)?.state);
        return this.#mark(placeOf(path), "done");
      }
      case "state":
        return this.#addMoment(update.data);
      case "paused":
      case "failed":
      case "stopped":
        for (const node of this.#nodes.values()) {
          if (node.dataset.state === "running") node.dataset.state = update.type;
        }
    }
  }

  #addMoment(/** @type {unknown} */ state) {
    this.#select.append(make("option", "", `${this.#moments.length}. ${this.#next.label}`));
    this.#moments.push({ ...this.#next, state });
    this.#show(this.#moments.length - 1);
  }

  #mark(/** @type {string} */ place, /** @type {string} */ state) {
    this.#nodes.get(place)?.setAttribute("data-state", state);
  }

  #show(/** @type {number} */ index) {
    const moment = this.#moments[index];
    if (!moment) return;
    this.#select.selectedIndex = index;
    for (const [place, node] of this.#nodes) node.ariaPressed = String(place === moment.place);
    const rows = Object.entries(moment.state ?? {}).flatMap(([key, value]) => [
      make("dt", moment.changed.includes(key) ? "name changed" : "name", key),
      make("dd", "code", JSON.stringify(value, null, 2)),
    ]);
    this.#state.replaceChildren(...rows);
  }

  /** @type {(outline: Outline, place: string) => HTMLElement} */
  #draw = (outline, place) => {
    const { type, name = "", reads = [], writes = [], steps = [], body } = outline;
    const parts = steps.map((step, index) => this.#draw(step, place ? `${place}/${index}` : `${index}`));
    if (type === "step") {
      const flow = [reads.join(", "), writes.length > 0 ? `→ ${writes.join(", ")}` : ""];
      return this.#node(place, name, flow.join(" "));
    }
    if (type === "branch") {
      const arms = parts.map((arm, index) => make("div", "sequence", make("span", "chip", index ? "no" : "yes"), arm));
      return make("div", "sequence", this.#node(place, `${name}?`, ""), make("div", "parallel", ...arms));
    }
    if (!body) return make("div", type, ...parts);
    const captions = /** @type {Record<string, string>} */ ({
      repeat: outline.max ? `↻ ${name}, at most ${outline.max} times` : `↻ ${name}`,
      map: `each of ${outline.over} → ${outline.into}`,
    });
    return make("div", "group", make("span", "muted", captions[type] ?? type), this.#draw(body, place));
  };

  #node(/** @type {string} */ place, /** @type {string} */ name, /** @type {string} */ keys) {
    const node = button("", "node", () => this.#show(this.#moments.findLastIndex((moment) => moment.place === place)));
    node.append(make("span", "name", name), make("span", "muted", keys));
    this.#nodes.set(place, node);
    return node;
  }
}
