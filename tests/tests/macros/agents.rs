//! The keys of `#[agent]`, and changes to a declared agent.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::Serialize;
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::{AutoModel, ScriptedModel};
use typed_agent::{
    ErrorKind, IntoToolset, ModelRetry, OutputMode, Provides, RunContext, Tool, Toolset, agent,
    tool, toolset,
};

use crate::support::{instructions_of, returned};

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
    let run = Counting::builder()
        .model(model)
        .build()
        .unwrap()
        .run_with("Go", deps("Ada"))
        .await
        .unwrap();

    let expected = json!({"counter_bump": "1", "counter_read": "1 for Ada", "other_counter_read": "7 for Ada"});
    assert_eq!(run.output, expected.to_string());
}

#[tokio::test]
async fn templates_show_text_options_and_structures() {
    #[agent(deps = Deps, instructions = "{user} ({nickname?}) of {address.city}: {address}")]
    struct Greeter;

    assert_eq!(
        instructions_of(Greeter::builder(), deps("Ada")).await,
        r#"Ada () of Porto: {"city":"Porto"}"#
    );
    let known = Deps { nickname: Some("A"), ..deps("Ada") };
    assert!(instructions_of(Greeter::builder(), known).await.starts_with("Ada (A)"));
}

#[tokio::test]
async fn literal_braces_stay_and_inserted_text_is_not_scanned() {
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
    let run = Brief::builder()
        .model(model.clone())
        .build()
        .unwrap()
        .run_with("Go", deps("Ada"))
        .await
        .unwrap();

    assert_eq!(run.output, "Hi");
    assert_eq!(model.requests()[1].instructions, "Greet Ada.");
    assert_eq!(model.requests()[1].settings.temperature, Some(0.5));
}

#[test]
fn the_macro_and_the_core_know_the_same_providers() {
    // The macro lists its providers in its message about an unknown one.
    let message =
        include_str!("../../ui/fail/agent_unheard_of_provider.stderr").lines().next().unwrap();
    let listed =
        message.split_once("one of ").unwrap().1.split(", ").map(|name| name.trim_matches('`'));

    assert_eq!(
        BTreeSet::from_iter(listed),
        BTreeSet::from_iter(typed_agent::providers::prefixes())
    );
}

#[tokio::test]
async fn a_file_is_a_template() {
    #[agent(deps = Deps, instructions = include_str!("prompt.md"))]
    struct Beside;

    #[agent(deps = Deps, instructions = concat!(
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/macros/prompt.md")), "Use ", 3, " words, {user}.",
    ))]
    struct Joined;

    let expected = "You help Ada.\nAnswer like {\"city\": \"Porto\"}.\n";
    assert_eq!(instructions_of(Beside::builder(), deps("Ada")).await, expected);
    assert_eq!(
        instructions_of(Joined::builder(), deps("Ada")).await,
        format!("{expected}Use 3 words, Ada.")
    );
}

#[tokio::test]
async fn braces_that_are_no_placeholder_are_text() {
    #[agent(deps = Deps, instructions = r#"{yes|no} {a,b} \d{3} {id:string} {n:"x"} {{user:>5}} {{ user }}"#)]
    struct Braces;

    let expected = r#"{yes|no} {a,b} \d{3} {id:string} {n:"x"} {user:>5} { user }"#;
    assert_eq!(instructions_of(Braces::builder(), deps("Ada")).await, expected);
}

#[tokio::test]
async fn instructions_are_any_text_function_or_closure() {
    const JSON: &str = r#"Like {"a": 1}."#;
    const LITERAL: &str = "Write {user}.";

    async fn today() -> std::io::Result<String> {
        Ok("Monday.".into())
    }

    fn name(ctx: &RunContext<Deps>) -> &str {
        &ctx.deps.user
    }

    macro_rules! assert_instructions {
        ($($value:expr => $expected:expr,)*) => {$({
            #[agent(deps = Deps, instructions = $value)]
            struct Declared;

            assert_eq!(instructions_of(Declared::builder(), deps("Ada")).await, $expected);
        })*};
    }
    assert_instructions! {
        JSON => JSON,
        format!("{JSON}!") => format!("{JSON}!"),
        today => "Monday.",
        name => "Ada",
        || LITERAL => LITERAL,
        |ctx| ctx.deps.user.to_uppercase() => "ADA",
        |ctx| Ok(format!("{}", ctx.deps.user.len() + "1".parse::<usize>()?)) => "4",
        async |ctx| ctx.deps.user.clone() => "Ada",
        |ctx| async move { ctx.deps.user.clone() } => "Ada",
        |ctx: &RunContext<String>| ctx.deps.clone().to_string() => "Ada",
    }
}

#[tokio::test]
async fn validators_may_be_closures_and_need_no_context() {
    async fn doubled(number: u32) -> anyhow::Result<u32> {
        Ok(number * 2)
    }

    const MODE: OutputMode = OutputMode::Prompted;

    #[agent(deps = Deps, output = u32, output_mode = MODE, validators = [
        |number| if number == 0 { Err(ModelRetry::new("Not zero.")) } else { Ok(number) },
        |ctx, number| {
            if number.pow(2) == 1 {
                return Err(ModelRetry::new("Not one.").into());
            }
            Ok(number + u32::try_from(ctx.deps.user.len())?)
        },
        doubled,
        async |_, number| Ok(number + 1),
    ])]
    struct Picker;

    let model = ScriptedModel::new(
        [0, 1, 2].map(|number| Response::text(json!({"value": number}).to_string())),
    );
    let run =
        Picker::builder().model(model).build().unwrap().run_with("Go", deps("Ada")).await.unwrap();
    assert_eq!((run.output, run.usage.requests), (11, 3));
}

#[test]
fn a_question_mark_in_a_key_is_an_error_of_build() {
    #[agent]
    struct Modelless;

    #[agent(model = AutoModel::new(), tools = [Modelless::build()?.as_tool("ask", "Asks.")])]
    struct Outer;

    #[agent(model = AutoModel::new(), max_tokens = "many".parse()?)]
    struct Unparsed;

    assert!(Outer::build().unwrap_err().to_string().contains("has no model"));
    assert!(Unparsed::build().unwrap_err().to_string().contains("invalid digit"));
}

#[agent(deps = Deps, tools = [Counter::default()], required_tools = [Counter::read])]
struct Shipped;

/// Reads nothing.
#[tool]
fn stub() -> &'static str {
    "stub"
}

#[tokio::test]
async fn a_required_method_is_the_one_that_must_run() {
    let run = |tool| {
        let model = ScriptedModel::new([Response::call(tool, "{}"), Response::text("Done.")]);
        Shipped::builder().model(model).retries(0).build().unwrap().run_with("Go", deps("Ada"))
    };

    assert!(run("counter_read").await.is_ok());
    assert_eq!(run("counter_bump").await.unwrap_err().kind(), ErrorKind::RetriesExhausted);
}

#[tokio::test]
async fn a_declared_tool_can_be_removed_or_replaced() {
    let removed = Shipped::builder().remove_tool("counter_read");
    assert_eq!(returned(removed, deps("Ada")).await, json!({"counter_bump": "1"}));

    let replaced = || Shipped::builder().replace_tool("counter_read", stub {});
    assert_eq!(
        returned(replaced(), deps("Ada")).await,
        json!({"counter_bump": "1", "counter_read": "stub"})
    );
    let hasty =
        replaced().model(ScriptedModel::new([Response::text("Done.")])).retries(0).build().unwrap();
    assert_eq!(
        hasty.run_with("Go", deps("Ada")).await.unwrap_err().kind(),
        ErrorKind::RetriesExhausted
    );

    for (builder, reason) in [
        (Shipped::builder().remove_tool("read"), "no tool of that name"),
        (Shipped::builder().replace_tool("read", stub {}), "no tool of that name"),
        (Shipped::builder().replace_tool("counter_read", Counter::default()), "a single tool"),
    ] {
        let error = builder.model(AutoModel::new()).build().unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[tokio::test]
async fn a_replacement_stays_behind_its_filter_and_reaches_dynamic_sets() {
    let tool = |name: &'static str| {
        Tool::sync(name, "Names itself.", move |_: RunContext, _: serde_json::Map<_, _>| Ok(name))
    };
    let hidden = tool("hidden").into_toolset().filtered(|_, _| false);
    let dynamic =
        Toolset::dynamic(move |_| async move { Ok(vec![tool("a"), tool("b"), tool("c")]) });
    let builder = typed_agent::Agent::builder().tool(hidden).tool(dynamic);

    let builder =
        builder.replace_tool("hidden", stub {}).remove_tool("a").replace_tool("b", stub {});
    assert_eq!(returned(builder, ()).await, json!({"b": "stub", "c": "c"}));
}
