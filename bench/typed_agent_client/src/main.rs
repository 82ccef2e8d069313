//! The scenarios through typed-agent's macros, with its defaults except the request limit.

use std::hint::black_box;

use common::{Cli, PROMPT, Result, Work, tool_result};
use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::providers::HttpModel;
use typed_agent::{Event, Preview, RunContext, agent, tool};

struct Scenario(&'static str);

macro_rules! search_tools {
    ($($name:ident)*) => {$(
        /// Search the knowledge base and return matching passages.
        #[tool]
        async fn $name(
            ctx: RunContext<Scenario>,
            /// What to search for.
            query: String,
            /// Most results to return.
            limit: i64,
            /// Match the whole phrase.
            exact: bool,
            /// Tags to filter by.
            tags: Vec<String>,
        ) -> String {
            black_box((query, limit, exact, tags));
            tool_result(ctx.deps.0)
        }
    )*};
}

search_tools!(tool_00 tool_01 tool_02 tool_03 tool_04 tool_05 tool_06 tool_07 tool_08 tool_09);
search_tools!(tool_10 tool_11 tool_12 tool_13 tool_14 tool_15 tool_16 tool_17 tool_18 tool_19);

#[derive(Deserialize, JsonSchema, Preview)]
struct Report {
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema, Preview)]
#[expect(dead_code, reason = "the fields exist to be decoded")]
struct Item {
    id: i64,
    name: String,
    done: bool,
}

#[agent(deps = Scenario, tools = [tool_00, tool_01, tool_02, tool_03, tool_04], instructions = "You are a helpful assistant.")]
struct FiveTools;

#[agent(
    deps = Scenario,
    tools = [
        tool_00, tool_01, tool_02, tool_03, tool_04, tool_05, tool_06, tool_07, tool_08, tool_09,
        tool_10, tool_11, tool_12, tool_13, tool_14, tool_15, tool_16, tool_17, tool_18, tool_19,
    ],
    request_limit = 1000,
    instructions = "You are a helpful assistant.",
)]
struct TwentyTools;

#[agent(instructions = "You are a helpful assistant.")]
struct Writer;

#[agent(output = Report, instructions = "You are a helpful assistant.")]
struct Reporter;

fn main() -> Result<()> {
    let cli = Cli::parse()?;
    let model = HttpModel::builder(format!("openai-chat:{}", cli.scenario))
        .base_url(cli.base_url)
        .api_key("mock")
        .build()?;
    match cli.work {
        Work::Tools { tools, .. } => {
            let agent = if tools == 5 { FiveTools::builder() } else { TwentyTools::builder() }
                .model(model)
                .build()?;
            cli.measure(async move || {
                cli.work.check(&agent.run_with(PROMPT, Scenario(cli.scenario)).await?.output)
            })
        }
        Work::Text { .. } => {
            let agent = Writer::builder().model(model).build()?;
            cli.measure(async move || {
                let mut events = agent.run(PROMPT).stream();
                while let Some(event) = events.next().await {
                    if let Event::Done(run) = black_box(event?) {
                        return cli.work.check(&run.output);
                    }
                }
                Err("no result".into())
            })
        }
        Work::Partial { items } => {
            let agent = Reporter::builder().model(model).build()?;
            let every_delta = std::env::var("DEBOUNCE").is_ok_and(|value| value == "none");
            cli.measure(async move || {
                let (mut events, mut previewed) = (agent.run(PROMPT).stream(), 0);
                while let Some(event) = events.next().await {
                    match event? {
                        Event::Output(_) if every_delta => {
                            previewed = black_box(events.preview()).items.len()
                        }
                        Event::Done(run)
                            if run.output.items.len() == items
                                && (!every_delta || previewed == items) =>
                        {
                            return Ok(());
                        }
                        _ => {}
                    }
                }
                Err("wrong answer".into())
            })
        }
    }
}
