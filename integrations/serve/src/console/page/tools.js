// The tools that the agent declares, and any others that a request offered.

import { fold, json, make } from "./dom.js";

export class Tools {
  /** @type {Set<string>} */ #shown = new Set();

  constructor(/** @type {HTMLElement} */ element, /** @type {Tool[]} */ declared) {
    this.element = element;
    element.replaceChildren();
    this.#show(declared);
  }

  add(/** @type {Entry} */ { update }) {
    if (update.type === "request") this.#show(update.data.tools);
  }

  #show(/** @type {Tool[]} */ tools) {
    for (const { name, description, schema } of tools) {
      const key = JSON.stringify([name, description, schema]);
      if (this.#shown.has(key)) continue;
      this.#shown.add(key);
      const whole = fold("JSON Schema", () => json(schema));
      const heading = make("h2", "name", name);
      this.element.append(make("section", "tool", heading, make("p", "plain", description), parameters(schema), whole));
    }
  }
}

/** @type {(schema: Schema) => HTMLElement} */
const parameters = ({ properties = {}, required = [] }) => {
  const rows = Object.entries(properties).flatMap(([name, { type = "", description = "" }]) => [
    make("dt", "name", required.includes(name) ? name : `${name}?`),
    make("dd", "", make("span", "muted", [type].flat().join(" or ")), ` ${description}`),
  ]);
  return make("dl", "", ...rows);
};
