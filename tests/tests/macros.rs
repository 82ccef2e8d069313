//! What the code that `#[tool]`, `#[toolset]` and `#[agent]` generate does at run time.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::testing::{AutoModel, ScriptedModel};
use typed_agent::{
    Agent, AgentBuilder, Error, ErrorKind, IntoToolset, Message, ModelRetry, Provides, RunContext, agent, tool, toolset,
};

fn builder(tools: impl IntoToolset<()>, model: &ScriptedModel) -> AgentBuilder {
    Agent::builder().model(model.clone()).tool(tools)
}

fn results(messages: &[Message]) -> Vec<String> {
    messages.iter().flat_map(Message::results).map(|result| result.content.to_string()).collect()
}

/// What the model is told after one call.
async fn call(tools: impl IntoToolset<()>, name: &str, arguments: Value) -> Result<String, Error> {
    let model = ScriptedModel::new([Response::call(name, arguments), Response::text("Done.")]);
    let run = builder(tools, &model).build()?.run("Go").await?;
    Ok(results(&run.messages).remove(0))
}

/// The description and the schema that the model sees.
async fn offered(tools: impl IntoToolset<()>) -> (String, Value) {
    let model = ScriptedModel::new([Response::text("Done.")]);
    builder(tools, &model).build().unwrap().run("Go").await.unwrap();
    let spec = &model.requests()[0].tools[0];
    (spec.description().to_owned(), spec.schema().clone())
}

type MaybeText = Option<String>;

#[derive(Debug, Deserialize, JsonSchema)]
enum Order {
    Newest,
    Oldest,
}

/// Searches.
///
/// Slowly.
///
/// # Arguments
///
/// * `pages` - Which pages,
///   from 1.
#[tool]
fn search(
    /// What to look for.
    r#type: &str,
    pages: &[u32],
    /// The order.
    order: Order,
    language: MaybeText,
) -> String {
    format!("{type} {pages:?} {order:?} {language:?}")
}

/// The same, through the derives.
#[tool(name = "search")]
fn search_derived(
    /// What to look for.
    #[serde(rename = "type")]
    kind: &str,
    /// Which pages, from 1.
    pages: &[u32],
    /// The order.
    order: Order,
    language: MaybeText,
) -> String {
    search(kind, pages, order, language)
}

#[tokio::test]
async fn docs_become_descriptions() {
    let (description, schema) = offered(search {}).await;

    assert_eq!(description, "Searches.\n\nSlowly.");
    assert_eq!(schema["properties"]["type"]["description"], "What to look for.");
    assert_eq!(schema["properties"]["pages"]["description"], "Which pages, from 1.");
    assert_eq!(schema["required"], json!(["type", "pages", "order"]));
}

#[tokio::test]
async fn parameters_behave_the_same_with_and_without_the_derives() {
    assert_eq!(offered(search {}).await.1.to_string(), offered(search_derived {}).await.1.to_string());
    for (arguments, expected) in [
        (json!({"type": "tea", "pages": [1], "order": "Newest"}), "tea [1] Newest None"),
        (json!({"language": "pt", "order": "oldest", "pages": ["2"], "type": "tea"}), r#"tea [2] Oldest Some("pt")"#),
        (json!({"type": "tea", "order": "Newest"}), "pages"),
        (json!({"type": "tea", "pages": [-1], "order": "Newest"}), "pages[0]"),
        (json!({"type": "tea", "pages": [], "order": "Newest", "lang": "pt"}), "lang"),
    ] {
        let listed = call(search {}, "search", arguments.clone()).await.unwrap();
        assert!(listed.contains(expected), "{listed}");
        assert_eq!(listed, call(search_derived {}, "search", arguments).await.unwrap());
    }
}

#[tokio::test]
async fn serde_and_schemars_attributes_apply() {
    fn ten() -> u32 {
        10
    }

    /// Pages.
    #[tool]
    async fn page(
        #[serde(default = "ten")]
        #[schemars(range(max = 50))]
        size: u32,
    ) -> u32 {
        size
    }

    assert_eq!(call(page {}, "page", json!({})).await.unwrap(), "10");
    assert!(call(page {}, "page", json!({"size": 51})).await.unwrap().contains("invalid"));
}

#[tokio::test]
async fn a_tool_without_parameters_has_an_empty_object_and_hides_its_context() {
    /// Pings.
    #[tool]
    fn ping(_ctx: RunContext) {}

    assert_eq!(offered(ping {}).await.1, json!({"type": "object", "properties": {}}));
}

#[tokio::test]
async fn a_retry_inside_anyhow_goes_to_the_model_and_other_errors_end_the_run() {
    /// Parses.
    #[tool]
    async fn parse(text: &str) -> anyhow::Result<u8> {
        anyhow::ensure!(!text.is_empty(), ModelRetry::new("Write something."));
        Ok(text.parse()?)
    }

    assert!(call(parse {}, "parse", json!({"text": ""})).await.unwrap().contains("Write something."));
    let error = call(parse {}, "parse", json!({"text": "x"})).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Tool);
}

#[tokio::test]
async fn tool_options_reach_the_run() {
    /// Never ends.
    #[tool(timeout = "10ms", retries = 0)]
    async fn hang() {
        std::future::pending().await
    }

    fn is_large(_: &RunContext, _: &str, amount: &u32) -> bool {
        *amount > 100
    }

    /// Refunds.
    #[tool(approval = is_large)]
    fn refund(_ctx: RunContext, order: &str, amount: u32) -> String {
        format!("{order}: {amount}")
    }

    /// Wipes.
    #[tool(approval)]
    fn wipe() {}

    assert_eq!(call(hang {}, "hang", json!({})).await.unwrap_err().kind(), ErrorKind::RetriesExhausted);
    assert_eq!(call(wipe {}, "wipe", json!({})).await.unwrap_err().kind(), ErrorKind::Paused);
    assert_eq!(call(refund {}, "refund", json!({"order": "a", "amount": 100})).await.unwrap(), "a: 100");
    let paused = call(refund {}, "refund", json!({"order": "a", "amount": 101})).await.unwrap_err();
    assert_eq!(paused.kind(), ErrorKind::Paused);
}

#[derive(Default)]
struct Counter(AtomicU32);

#[toolset(prefix = "counter")]
impl Counter {
    /// Adds one.
    #[tool(sequential)]
    fn bump(&self) -> u32 {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Reads the count, with its owner.
    #[tool]
    async fn read(&self, ctx: RunContext<String>) -> String {
        format!("{} for {}", self.0.load(Ordering::Relaxed), *ctx.deps)
    }
}

#[derive(Serialize)]
struct Address {
    city: &'static str,
}

#[derive(Provides)]
struct Deps {
    #[provides]
    user: String,
    nickname: Option<&'static str>,
    address: Address,
}

fn deps(user: &str) -> Deps {
    Deps { user: user.to_owned(), nickname: None, address: Address { city: "Porto" } }
}

#[tokio::test]
async fn toolsets_keep_their_own_state_and_compose() {
    #[agent(deps = Deps, tools = [
        Counter::default(),
        Counter(7.into()).into_toolset().filtered(|_, tool| tool.name() == "counter_read").prefixed("other"),
    ])]
    struct Counting;

    let model = AutoModel::new();
    let run = Counting::builder().model(model).build().unwrap().run_with("Go", deps("Ada")).await.unwrap();

    let expected = json!({"counter_bump": "1", "counter_read": "1 for Ada", "other_counter_read": "7 for Ada"});
    assert_eq!(run.output, expected.to_string());
}

#[test]
fn the_builder_refuses_a_name_that_the_macro_could_not_see() {
    #[agent(tools = [search])]
    struct Searcher;

    let error = Searcher::builder().model(AutoModel::new()).tool(search_derived {}).build().unwrap_err();
    assert!(error.to_string().contains("`search`"), "{error}");
}

async fn instructions_of(builder: AgentBuilder<Deps>, deps: Deps) -> String {
    let model = AutoModel::new();
    builder.model(model.clone()).build().unwrap().run_with("Go", deps).await.unwrap();
    model.requests().remove(0).instructions
}

#[tokio::test]
async fn templates_show_text_options_and_structures() {
    #[agent(deps = Deps, instructions = "{user} ({nickname?}) of {address.city}: {address}")]
    struct Greeter;

    assert_eq!(instructions_of(Greeter::builder(), deps("Ada")).await, r#"Ada () of Porto: {"city":"Porto"}"#);
    let known = Deps { nickname: Some("A"), ..deps("Ada") };
    assert!(instructions_of(Greeter::builder(), known).await.starts_with("Ada (A)"));
}

#[tokio::test]
async fn w1_literal_braces_stay_and_inserted_text_is_not_scanned() {
    #[agent(deps = Deps, instructions = r#"{"a": {"b": 1}} {} {x: 1} {{user}} {{{user}}} {"who": {user}}"#)]
    struct Braces;

    let expected = r#"{"a": {"b": 1}} {} {x: 1} {user} {{address}} {"who": {address}}"#;
    assert_eq!(instructions_of(Braces::builder(), deps("{address}")).await, expected);
}

#[tokio::test]
async fn instruction_functions_and_validators_run_in_order() {
    async fn greet(ctx: &RunContext<Deps>) -> String {
        format!("Greet {}.", ctx.deps.user)
    }

    fn trim(_: &RunContext<Deps>, text: String) -> Result<String, ModelRetry> {
        Ok(text.trim().to_owned())
    }

    async fn short(_: RunContext<Deps>, text: String) -> anyhow::Result<String> {
        anyhow::ensure!(text.len() <= 2, ModelRetry::new("Shorter."));
        Ok(text)
    }

    #[agent(deps = Deps, instructions = greet, validators = [trim, short], temperature = 0.5)]
    struct Brief;

    let model = ScriptedModel::new([Response::text("Hello"), Response::text(" Hi ")]);
    let run = Brief::builder().model(model.clone()).build().unwrap().run_with("Go", deps("Ada")).await.unwrap();

    assert_eq!(run.output, "Hi");
    assert_eq!(model.requests()[1].instructions, "Greet Ada.");
    assert_eq!(model.requests()[1].settings.temperature, Some(0.5));
}

#[test]
fn the_macro_and_the_core_know_the_same_providers() {
    // The macro lists its providers in its message about an unknown one.
    let message = include_str!("../ui/fail/agent_unheard_of_provider.stderr").lines().next().unwrap();
    let listed = message.split_once("one of ").unwrap().1.split(", ").map(|name| name.trim_matches('`'));

    assert_eq!(BTreeSet::from_iter(listed), BTreeSet::from_iter(typed_agent::providers::prefixes()));
}
