//! The rows for agents that work together, and for many runs.

use serde_json::{Map, Value, json};
use typed_agent::model::{RateLimit, Request, Response};
use typed_agent::{Agent, Error, Model, RunContext, Tool, Toolset, agent};

use crate::measure::Interface::{Awaited, Streamed};
use crate::measure::{block_on, row};
use crate::{Canned, CountEach, Ledger, awaited, built_tool, reader};

/// Makes this many calls, one in a turn, and then answers.
struct Caller(usize, fn(&Request<'_>) -> Response);

impl Model for Caller {
    fn name(&self) -> &str {
        "caller"
    }

    async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
        let is_done = request.messages().len() / 2 >= self.0;
        Ok(if is_done { Response::text("ok") } else { self.1(&request) })
    }
}

#[agent(handoffs = [Pong], request_limit = 1000)]
struct Ping;

#[agent(handoffs = [Ping])]
struct Pong;

fn calling(tool: Tool, arguments: Value) -> typed_agent::AgentBuilder {
    let model = Canned(Response::call(tool.spec().name(), arguments), Response::text("ok"));
    Agent::builder().model(model).tool(tool).request_limit(1000)
}

fn delegating(inner: &Agent) -> typed_agent::AgentBuilder {
    calling(inner.as_tool("helper", "Helps."), json!({"prompt": "go"}))
}

fn nested() {
    let read = |_: &Request<'_>| Response::call("read", "{}");
    for interface in [Awaited, Streamed] {
        row(&format!("{interface:?}: turns of 2 KiB in a sub-agent"), 20, |turns| {
            let inner = reader(2048).model(Caller(turns, read)).build().unwrap();
            interface.runs(delegating(&inner), "go".into())
        });
        row(&format!("{interface:?}: map items of a workflow that is a tool"), 100, |count| {
            let state = Ledger { entries: vec![2; count], ..Ledger::default() };
            let start = move |_: Map<String, Value>| (String::new(), state.clone());
            let tool = CountEach::build().unwrap().as_tool("count", "Counts.", start, |_| "ok");
            interface.runs(calling(tool, json!({})), "go".into())
        });
    }
    row("hand-offs", 20, |count| {
        let transfer = |request: &Request<'_>| Response::call(request.tools()[0].name(), "{}");
        awaited(Ping::builder().model(Caller(count, transfer)))
    });
}

fn large() {
    row("deferred tools, with one search", 200, |count| {
        let tools = (0..count).map(|number| built_tool(&format!("tool_{number}"), 1));
        let search = Response::call("search_tools", json!({"query": "tool 7"}));
        let all = tools.fold(Toolset::new(), Toolset::with);
        awaited::<String>(
            Agent::builder().model(Canned(search, Response::text("ok"))).tool(all.deferred()),
        )
    });
    row("KiB of a result that is kept aside", 100, |kib| {
        awaited(calling(built_tool("read", kib << 10), json!({})).result_limit(2000))
    });
    row("questions in one turn, each answered", 10, |count| {
        let ask = async |ctx: RunContext, _: Map<String, Value>| ctx.ask::<u32>("How many?");
        let calls = (0..count).fold(Response::default(), |reply, _| reply.and_call("ask", "{}"));
        let model = Canned(calls, Response::text("ok"));
        let agent: Agent =
            Agent::builder().model(model).tool(Tool::new("ask", "Asks.", ask)).build().unwrap();
        move || {
            let mut state = block_on(agent.run("go")).unwrap_err().into_state().unwrap();
            for pending in state.pending() {
                state.supply(&pending.call.id, 7).unwrap();
            }
            block_on(agent.resume(state, ())).unwrap();
        }
    });
    row("inputs of a batch, under a rate limit", 1000, |count| {
        let agent = calling(built_tool("read", 1), json!({})).build().unwrap();
        move || {
            let limit = RateLimit::per_minute().requests(1_000_000);
            block_on(agent.run_many(vec!["go"; count]).rate_limit(&limit).all());
        }
    });
}

pub fn rows() {
    nested();
    large();
}
