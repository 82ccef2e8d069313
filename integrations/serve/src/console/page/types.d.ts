// What the server sends. `update.rs` and `console/encoder.rs` define it.

type Media = { media_type: string; base64: string; name?: string };
type Content = { text?: string; image?: Media; document?: Media; link?: { url: string } };
type Delegate = { id: string; call: string; name: string };
type Call = { id: string; name: string; arguments: string };
type Tool = { name: string; description: string; schema: Schema };
type Schema = {
  properties?: Record<string, Schema>;
  required?: string[];
  type?: string | string[];
  description?: string;
};
type Token = string | { tag: keyof HTMLElementTagNameMap; href?: string; start?: number } | null;
type Outcome = { type: "returned" | "failed" | "denied"; text: string; attachments?: Content[] };
type Usage = { requests: number; input_tokens: number; output_tokens: number; cost: number | null };
type OpenCall = {
  id: string;
  agents: Delegate[];
  call: Call;
  waiting: "approval" | "result" | "interrupted" | "input" | null;
  question?: { text: string; schema: Schema; problem: string | null };
};

type Update =
  | { type: "message"; data: { content: Content[] } }
  | { type: "request_started"; data: { model: string } }
  | { type: "request"; data: { tools: Tool[] } }
  | { type: "request_body" | "text" | "thinking" | "correction" | "handed_off"; data: string }
  | { type: "markdown"; data: Token[] }
  | { type: "source"; data: { url: string | null; title: string | null; quote: string | null } }
  | { type: "hosted"; data: { tool: string; stage: "called" | "returned" | "failed"; text: string } }
  | { type: "draft" | "state"; data: unknown }
  | { type: "voided" | "stopped" }
  | { type: "request_ended"; data: { model: string; usage: Usage } }
  | { type: "call_started"; data: { id: string; name: string } }
  | { type: "call_arguments"; data: { id: string; json: string } }
  | { type: "call_ready"; data: Call }
  | { type: "call_running"; data: { id: string } }
  | { type: "progress"; data: { id: string; message: string } }
  | { type: "call_ended"; data: { id: string; outcome: Outcome } }
  | { type: "step_started"; data: { path: string; name: string } }
  | { type: "step_ended"; data: { path: string; name: string; content: string | null; change: object } }
  | { type: "finished"; data: { output: unknown; usage: Usage } }
  | { type: "paused"; data: { calls: OpenCall[]; usage: Usage } }
  | { type: "failed"; data: { detail: string } };

type Entry = { agents?: Delegate[]; at: number; update: Update };

type Outline = {
  type: string;
  name?: string;
  reads?: string[];
  writes?: string[];
  steps?: Outline[];
  body?: Outline;
  max?: number | null;
  over?: string;
  into?: string;
};

type About = {
  kind: "agent" | "workflow";
  name: string;
  model?: string;
  tools: Tool[];
  outline?: Outline;
  state?: string;
};
type Listing = { id: string; title: string | null; updated: number };
type Decision = "approve" | { edit: string } | { deny: string } | { supply: string };
type Answer = { id: string; decision: Decision };
type Message = { say: { text: string; files: string[]; state?: string } } | { resume: Answer[] };
