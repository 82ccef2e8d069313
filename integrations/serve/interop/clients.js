// The real clients, set up as an application would.

import { HttpAgent } from "@ag-ui/client";
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import OpenAI from "openai";
import { eventually, world } from "./support.js";

const bearer = (user) => ({ authorization: `Bearer ${user}` });

/** The class behind `useChat`, with plain state in place of React's. */
export class Chat extends AbstractChat {
  constructor({ agent = "support", user = "ada", id = crypto.randomUUID(), messages = [], transport, ...rest } = {}) {
    const state = {
      status: "ready",
      messages: structuredClone(messages),
      snapshot: (value) => structuredClone(value),
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (index, message) => state.messages.splice(index, 1, structuredClone(message)),
    };
    super({
      id,
      state,
      transport: new DefaultChatTransport({ api: `${world.url}/${agent}/vercel`, headers: bearer(user), ...transport }),
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
      onFinish: () => this.responses++,
      ...rest,
    });
    this.responses = 0;
  }

  async say(text, options) {
    await this.sendMessage({ text, ...options });
    if (this.error) throw this.error;
  }

  parts(type) {
    return this.lastMessage.parts.filter((part) => part.type.startsWith(type));
  }

  get text() {
    return this.parts("text").reduce((all, part) => all + part.text, "");
  }

  /** Answers each approval request in turn, and waits for the response that the client then asks for. */
  async decide(...answers) {
    const earlier = this.responses;
    const asked = this.parts("tool-").filter((part) => part.state === "approval-requested");
    for (const [index, answer] of answers.entries()) {
      await this.addToolApprovalResponse({ id: asked[index].approval.id, ...answer });
    }
    await eventually(() => this.responses > earlier && /ready|error/.test(this.status));
    if (this.error) throw this.error;
  }
}

export class Thread extends HttpAgent {
  events = [];

  constructor({ agent = "support", user = "ada", ...rest } = {}) {
    super({ url: `${world.url}/${agent}/ag-ui`, headers: bearer(user), ...rest });
    this.subscribe({ onEvent: ({ event }) => void this.events.push(event) });
  }

  say(content, parameters) {
    this.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return this.runAgent(parameters);
  }

  decide(...payloads) {
    const entry = ({ id }, index) => ({ interruptId: id, status: "resolved", payload: payloads[index] });
    return this.runAgent({ resume: this.pendingInterrupts.map(entry) });
  }

  contents(role) {
    return this.messages.filter((message) => message.role === role && message.content).map(({ content }) => content);
  }

  all(type) {
    return this.events.filter((event) => event.type === type);
  }
}

export const openai = (agent = "support", user = "ada") =>
  new OpenAI({ baseURL: `${world.url}/${agent}/v1`, apiKey: user });
