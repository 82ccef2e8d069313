//! Whatever takes a context asks only for its part of the deps.

use std::sync::{Arc, Mutex};

use serde_json::json;
use typed_agent::history::KeepTokens;
use typed_agent::model::Response;
use typed_agent::testing::{AutoModel, FunctionModel};
use typed_agent::{Agent, Hook, Provides, RunContext, Tool, ToolCall, ToolError, agent, tool};

use crate::support::{instructions_of, returned};

trait Clock: Send + Sync {
    fn hour(&self) -> u8;
}

impl Clock for u8 {
    fn hour(&self) -> u8 {
        *self
    }
}

#[derive(Default)]
struct Log(Mutex<Vec<String>>);

#[derive(Provides)]
struct Deps {
    #[provides]
    log: Arc<Log>,
    #[provides]
    clock: Box<dyn Clock>,
}

fn deps(log: &Arc<Log>) -> Deps {
    Deps { log: Arc::clone(log), clock: Box::new(9) }
}

/// Tells the hour.
#[tool]
fn hour(ctx: &RunContext<dyn Clock>) -> u8 {
    ctx.deps.hour()
}

struct Audit;

impl Hook<Log> for Audit {
    async fn before_tool(&self, ctx: &RunContext<Log>, call: &ToolCall) -> Result<(), ToolError> {
        ctx.deps.0.lock().unwrap().push(call.name.to_string());
        Ok(())
    }
}

struct Exclaim;

impl Hook for Exclaim {
    async fn after_tool(
        &self,
        _: &RunContext,
        _: &ToolCall,
        result: &mut String,
    ) -> Result<(), ToolError> {
        result.push('!');
        Ok(())
    }
}

#[tokio::test]
async fn a_pointer_provides_its_content() {
    #[agent(deps = Arc<dyn Clock>, tools = [hour])]
    struct Shared;

    assert_eq!(
        returned(Shared::builder(), Arc::new(7_u8) as Arc<dyn Clock>).await,
        json!({"hour": "7"})
    );
}

#[tokio::test]
async fn instructions_and_validators_take_a_part() {
    async fn greeting(ctx: &RunContext<dyn Clock>) -> String {
        format!("It is {}.", ctx.deps.hour())
    }

    fn note(ctx: RunContext<Log>, text: String) -> Result<String, ToolError> {
        ctx.deps.0.lock().unwrap().push("part".into());
        Ok(text)
    }

    fn any_deps<D: Provides<Log>>(ctx: &RunContext<D>, text: String) -> Result<String, ToolError> {
        D::provide(&ctx.deps).0.lock().unwrap().push("generic".into());
        Ok(text)
    }

    fn no_deps(_: &RunContext, text: String) -> Result<String, ToolError> {
        Ok(text)
    }

    #[agent(deps = Deps, instructions = greeting, validators = [note, any_deps, no_deps])]
    struct Greeter;

    let log = Arc::default();
    assert_eq!(instructions_of(Greeter::builder(), deps(&log)).await, "It is 9.");
    assert_eq!(*log.0.lock().unwrap(), ["part", "generic"]);
}

#[tokio::test]
async fn hooks_take_a_part() {
    #[agent(deps = Deps, tools = [hour], hooks = [Audit, Exclaim, KeepTokens(10_000)])]
    struct Declared;

    let built = Agent::builder()
        .tool(hour {})
        .hook_on_part(Audit)
        .hook_on_part(Exclaim)
        .hook(KeepTokens(10_000));
    for builder in [Declared::builder(), built] {
        let log = Arc::default();
        assert_eq!(returned(builder, deps(&log)).await, json!({"hour": "9!"}));
        assert_eq!(*log.0.lock().unwrap(), ["hour"]);
    }
}

#[tokio::test]
async fn an_agent_as_a_tool_takes_a_part() {
    #[agent(model = AutoModel::new(), deps = Box<dyn Clock>, tools = [hour])]
    struct Timekeeper;

    #[agent(model = FunctionModel::new(|_| Ok(Response::text("Hello"))))]
    struct Greeter;

    #[agent(deps = Deps, tools = [Timekeeper::build()?.as_tool("time", "Asks."), Greeter::build()?.as_tool("greet", "Asks.")])]
    struct Declared;

    let time: Tool<Box<dyn Clock>> = Timekeeper::build().unwrap().as_tool("time", "Asks.");
    let greet = Greeter::build().unwrap().as_tool("greet", "Asks.");
    let built = Agent::builder().tool(time).tool(greet.project(|_: &Deps| &()));
    for builder in [Declared::builder(), built] {
        assert_eq!(
            returned(builder, deps(&Arc::default())).await,
            json!({"time": r#"{"hour":"9"}"#, "greet": "Hello"})
        );
    }
}
