// Talks to the server.

import { parse } from "./dom.js";

/** The server wants a token, or another one. */
export class SignedOut extends Error {}

/** Keeps the token for this tab. A cookie would also go to every other port of this machine. */
export const signIn = (/** @type {string} */ token) => sessionStorage.setItem("token", token.trim());

/** @type {(path: string, init?: RequestInit) => Promise<Response>} */
const request = async (path, init) => {
  const headers = new Headers({ "content-type": "application/json" });
  const token = sessionStorage.getItem("token");
  if (token && /^[!-~]+$/.test(token)) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(`/console/api/${path}`, { ...init, headers });
  if (response.status === 401) throw new SignedOut(token ? "That is not this server's token." : "");
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
};

const conversation = (/** @type {string} */ id) => `conversations/${encodeURIComponent(id)}`;

/** @type {() => Promise<About>} */
export const about = async () => (await request("about")).json();

/** @type {() => Promise<Listing[]>} */
export const list = async () => (await request("conversations")).json();

/** @type {(id: string) => Promise<Entry[]>} */
export const load = async (id) => parse(await (await request(conversation(id))).text());

/** @type {(id: string) => Promise<Response>} */
export const remove = (id) => request(conversation(id), { method: "DELETE" });

/**
 * Resolves once the server has accepted the message.
 * @type {(id: string, message: Message, signal: AbortSignal) => Promise<AsyncIterable<Entry[]>>}
 */
export const send = async (id, message, signal) =>
  batches(await request(conversation(id), { method: "POST", body: JSON.stringify(message), signal }));

/**
 * @param {Response} response
 * @returns {AsyncIterable<Entry[]>}
 */
async function* batches(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.filter((line) => line.startsWith("data: ")).map((line) => parse(line.slice(6)));
  }
}
