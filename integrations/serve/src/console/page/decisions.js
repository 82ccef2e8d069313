// Asks the developer about the calls that a run waits on.

import { button, code, fold, indent, json, make } from "./dom.js";

/** @typedef {(answers: Answer[]) => void} Resume */

const DENY = "Deny the call";
const HEADINGS = {
  approval: "needs your approval",
  result: "waits for its result",
  interrupted: "was interrupted, and may have taken effect",
  input: "has a question",
};

/**
 * Shows a form for each call. The run goes on once all are decided.
 * @type {(place: HTMLElement, calls: OpenCall[], resume: Resume) => void}
 */
export const ask = (place, calls, resume) => {
  const waiting = calls.filter((call) => call.waiting);
  /** @type {Answer[]} */
  const answers = [];
  const forms = waiting.map((call) =>
    form(call, (decision) => {
      answers.push({ id: call.id, decision });
      if (answers.length === waiting.length) resume(answers);
      else focus(place);
    }),
  );
  place.replaceChildren(...forms);
};

/**
 * Focuses the form and not its first button, so that a key meant for the chat approves nothing.
 * @type {(place: HTMLElement) => void}
 */
export const focus = (place) => {
  const next = place.querySelector("fieldset:enabled");
  if (next instanceof HTMLElement) next.focus();
};

/** @type {(open: OpenCall, decide: (decision: Decision) => void) => HTMLElement} */
const form = ({ agents, call, waiting, question }, decide) => {
  // A code step waits as a call of its own name.
  const name = [...new Set([...agents.map((agent) => agent.name), call.name])].join(" › ");
  const legend = make("legend", "", make("span", "name", name), ` ${HEADINGS[waiting ?? "approval"]}`);
  const body = make("div", "body");
  const actions = make("div", "actions");
  const element = make("fieldset", "decision", legend, body, actions);
  element.tabIndex = -1;

  /** @type {(label: string, decision: Decision) => void} */
  const finish = (label, decision) => {
    element.disabled = true;
    if (body.querySelector("textarea")?.value === "") offer();
    actions.replaceChildren(make("span", "muted", label));
    decide(decision);
  };
  /** @type {(label: string, text: string, submit: string, decision: (text: string) => Decision) => void} */
  const write = (label, text, submit, decision) => {
    const field = Object.assign(make("textarea", "code"), { value: text, spellcheck: false });
    field.rows = Math.min(12, text.split("\n").length + 1);
    body.replaceChildren(make("label", "body", label, field));
    const back = () => {
      offer();
      element.focus();
    };
    actions.replaceChildren(
      button(submit, "primary", () => finish(submit === DENY ? "Denied." : "Decided.", decision(field.value))),
      button("Back", "quiet", back),
    );
    field.focus();
  };
  const offer = () => {
    const pretty = indent(call.arguments);
    const approve = button(waiting === "approval" ? "Approve" : "Run again", "primary", () =>
      finish("Approved.", "approve"),
    );
    const edit = button("Edit", "", () => write("Arguments, as JSON", pretty, "Run with these", (edit) => ({ edit })));
    const supply = button(question ? "Answer" : "Give a result", waiting === "interrupted" ? "" : "primary", () =>
      write(question?.text ?? "The result that the model reads", "", "Submit", (supply) => ({ supply })),
    );
    const deny = button("Deny", "danger", () =>
      write("The reason, which the model reads", "", DENY, (text) => ({
        deny: text || "The user declined.",
      })),
    );
    const buttons = { approval: [approve, edit], interrupted: [approve, supply], result: [supply], input: [supply] };
    actions.replaceChildren(...buttons[waiting ?? "approval"], deny);
    if (!question) return body.replaceChildren(code(pretty));
    const schema = fold("The answer's schema", () => json(question.schema));
    body.replaceChildren(make("p", "plain", question.text), make("p", "problem", question.problem ?? ""), schema);
  };
  offer();
  return element;
};
