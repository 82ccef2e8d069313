//! More tools, and longer results, than a context holds.

use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::{RunContext, Tool, Toolset, tool};

use crate::support::{assert_mentions, results, scripted};

#[tokio::test]
async fn deferred_tools_are_offered_once_a_search_has_found_them() {
    let named = |name: String, description: &str| {
        Tool::from_schema(
            name,
            description,
            json!({"type": "object"}),
            async |_: RunContext, _: Value| Ok("ran"),
        )
    };
    let others =
        (0..200).map(|number| named(format!("report_{number}"), "Prints a report of sales."));
    let all = others
        .fold(Toolset::new(), Toolset::with)
        .with(named("getForecast".into(), "Gives the weather of a city."));
    let search = Response::call("search_tools", json!({"query": "weather forecasts in Oslo"}));
    let call = || Response::call("getForecast", "{}");
    let (builder, model) = scripted::<String>([
        call(),
        search,
        call(),
        Response::text("Sunny."),
        Response::text("Yes."),
    ]);
    let agent = builder.tool(all.deferred()).build().unwrap();
    let run = agent.run("go").await.unwrap();
    assert_mentions(results(&run.messages)[0], &["no tool named"]);
    assert_eq!(results(&run.messages)[1..], ["You can now call: getForecast.", "ran"]);
    agent.run("Sure?").history(run.messages).await.unwrap();
    assert!(model.requests().iter().map(|request| request.tools.len()).eq([1, 1, 2, 2, 2]));
}

#[tokio::test]
async fn a_long_result_is_read_and_searched_in_parts() {
    /// Reads the log.
    #[tool]
    fn log() -> String {
        format!("{}Disk FULL{}end", "é".repeat(5000), "x".repeat(5000))
    }
    let read = |arguments| Response::call("read_result", arguments);
    let replies = [
        Response::call("log", "{}"),
        read(json!({"id": "call_1", "search": "disk full"})),
        read(json!({"id": "call_1", "from": 15_005})),
        read(json!({"id": "call_1", "from": 1})),
        Response::text("Full."),
    ];
    let (builder, model) = scripted::<String>(replies);
    let run = builder.tool(log {}).result_limit(501).build().unwrap().run("go").await.unwrap();
    let told = results(&run.messages);
    assert!(told.iter().all(|text| text.len() < 700), "{told:?}");
    assert_mentions(told[0], &["of 15012", "read_result", "call_1"]);
    assert_mentions(told[1], &["Byte 9880", "éDisk FULLx"]);
    assert_eq!((told[2], told[3]), ("xxxxend", told[0]));
    assert_eq!((model.requests()[0].tools.len(), model.requests()[1].tools.len()), (1, 2));
}

#[tokio::test]
async fn a_long_failure_and_a_long_supplied_result_are_cut_too() {
    /// Builds the program.
    #[tool]
    fn build() -> Result<(), typed_agent::ToolError> {
        Err(typed_agent::ToolError::failed("warning ".repeat(1000) + "the cause"))
    }
    /// Fetches the report.
    #[tool(approval)]
    fn fetch() {}

    let search = Response::call("read_result", json!({"id": "call_1", "search": "cause"}));
    let calls = Response::call("build", "{}").and_call("fetch", "{}");
    let (builder, _) = scripted::<String>([calls, search, Response::text("Found.")]);
    let agent = builder.tool(build {}).tool(fetch {}).result_limit(300).build().unwrap();
    let mut state = agent.run("go").await.unwrap_err().into_state().unwrap();
    state.supply(&state.pending()[0].call.id, "row ".repeat(1000)).unwrap();
    let run = agent.resume(state, ()).await.unwrap();
    let told = results(&run.messages);
    assert!(told.iter().all(|text| text.len() < 500), "{told:?}");
    assert_mentions(told[2], &["the cause"]);
}

#[test]
fn a_deferred_tool_is_checked_when_its_agent_is_built() {
    let schema = json!({"type": "object"});
    let tool = Tool::from_schema("no name", "Is wrong.", schema, async |_, _: Value| Ok(()));
    let built = scripted::<String>([]).0.tool(Toolset::new().with(tool).deferred()).build();
    assert_mentions(built.unwrap_err(), &["`no name`"]);
}
