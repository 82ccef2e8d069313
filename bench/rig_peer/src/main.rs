//! The scenarios through rig, with its defaults except the turn limit.
//!
//! rig has no typed partial values. `DEBOUNCE=none` makes one on every delta the way its
//! documentation suggests: `parse_partial_arguments` on the text so far, then serde.

use common::*;
use futures_util::StreamExt;
use rig::agent::OutputMode;
use rig::prelude::*;
use rig::providers::openai::OpenAIConfig;
use rig::streaming::{Item, StreamEvent, parse_partial_arguments};
use rig::tool::{Tool, ToolContext};
use serde_json::Value;
use std::hint::black_box;

/// A typed rig tool is named by a constant, so each one needs its own type.
struct Search<const N: u8>(&'static str, Value);

impl<const N: u8> Tool for Search<N> {
    const NAME: &'static str =
        match str::from_utf8(&[b't', b'o', b'o', b'l', b'_', b'0' + N / 10, b'0' + N % 10]) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        };
    type Args = Args;
    type Output = String;
    type Error = std::convert::Infallible;

    fn description(&self) -> String {
        DESCRIPTION.to_owned()
    }

    fn parameters(&self) -> Value {
        self.1.clone()
    }

    async fn call(&self, _: &mut ToolContext, _: Args) -> Result<String, Self::Error> {
        Ok(tool_result(self.0))
    }
}

fn main() -> Result<()> {
    let cli = Cli::parse()?;
    let client = OpenAIConfig::new("mock").with_base_url(cli.base_url).client();
    let mut builder = AgentBuilder::new(client.chat(cli.scenario)).preamble(SYSTEM);
    // `forever` shows the default limit, which is too low for the other tool scenarios.
    if let Work::Tools { turns, .. } = cli.work
        && cli.scenario != "forever"
    {
        builder = builder.default_max_turns(turns + 1);
    }
    macro_rules! with_tools {
        ($($n:literal)*) => { builder$(.tool(Search::<$n>(cli.scenario, args_schema())))*.build() };
    }
    let agent = match cli.work {
        Work::Tools { tools: 5, .. } => with_tools!(0 1 2 3 4),
        Work::Tools { .. } => with_tools!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19),
        Work::Text { .. } => builder.build(),
        Work::Partial { .. } => builder
            .output_schema_raw(report_schema().try_into()?)
            .output_mode(OutputMode::Tool)
            .build(),
    };
    let every_delta = std::env::var("DEBOUNCE").is_ok_and(|value| value == "none");
    cli.measure(async move || {
        if let Work::Tools { .. } = cli.work {
            return cli.work.check(&agent.prompt(PROMPT).await?.output());
        }
        let mut stream = agent.prompt(PROMPT).stream();
        let (mut so_far, mut last) = (String::new(), None);
        while let Some(item) = stream.next().await {
            match item? {
                MultiTurnStreamItem::StreamAssistantItem(Item::Event(StreamEvent::Arguments {
                    json,
                    ..
                })) if every_delta => {
                    so_far += &json;
                    let value = Value::Object(parse_partial_arguments(&so_far));
                    drop(black_box(serde_json::from_value::<Report>(value)));
                }
                MultiTurnStreamItem::FinalResponse(response) => last = Some(response),
                other => drop(black_box(other)),
            }
        }
        if every_delta {
            cli.work.check(&so_far)?;
        }
        cli.work.check(&last.ok_or("no final response")?.output())
    })
}
