//! The parameters, options and forms of `#[tool]` functions.

use std::pin::Pin;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use typed_agent::model::Response;
use typed_agent::testing::{AutoModel, ScriptedModel};
use typed_agent::{Agent, ErrorKind, ModelRetry, RunContext, agent, tool};

use crate::support::{call, offered};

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
    assert_eq!(
        offered(search {}).await.1.to_string(),
        offered(search_derived {}).await.1.to_string()
    );
    for (arguments, expected) in [
        (json!({"type": "tea", "pages": [1], "order": "Newest"}), "tea [1] Newest None"),
        (
            json!({"language": "pt", "order": "oldest", "pages": ["2"], "type": "tea"}),
            r#"tea [2] Oldest Some("pt")"#,
        ),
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

    assert!(
        call(parse {}, "parse", json!({"text": ""})).await.unwrap().contains("Write something.")
    );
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

    assert_eq!(call(hang {}, "hang", json!({})).await.unwrap_err().kind(), ErrorKind::Paused);
    assert_eq!(call(wipe {}, "wipe", json!({})).await.unwrap_err().kind(), ErrorKind::Paused);
    assert_eq!(
        call(refund {}, "refund", json!({"order": "a", "amount": 100})).await.unwrap(),
        "a: 100"
    );
    let paused = call(refund {}, "refund", json!({"order": "a", "amount": 101})).await.unwrap_err();
    assert_eq!(paused.kind(), ErrorKind::Paused);
}

#[test]
fn the_builder_refuses_a_name_that_the_macro_could_not_see() {
    #[agent(tools = [search])]
    struct Searcher;

    let error =
        Searcher::builder().model(AutoModel::new()).tool(search_derived {}).build().unwrap_err();
    assert!(error.to_string().contains("`search`"), "{error}");
}

#[tokio::test]
async fn a_leading_underscore_is_not_part_of_a_name() {
    /// Listed.
    ///
    /// # Arguments
    ///
    /// * `_city` - Where.
    #[tool]
    fn plain(_city: &str) -> String {
        _city.to_owned()
    }

    /// Derived.
    #[tool]
    fn derived(#[serde(default)] _days: u8, #[serde(rename = "_id")] _key: u8) -> u8 {
        _days + _key
    }

    assert_eq!(offered(plain {}).await.1["properties"]["city"]["description"], "Where.");
    assert_eq!(call(plain {}, "plain", json!({"city": "Porto"})).await.unwrap(), "Porto");
    assert_eq!(call(derived {}, "derived", json!({"days": 2, "_id": 3})).await.unwrap(), "5");
}

#[tokio::test]
async fn a_constraint_on_a_newtype_holds_or_is_refused() {
    #[derive(Deserialize, JsonSchema)]
    struct Age(u8);

    #[derive(Deserialize, JsonSchema)]
    struct Tree(Vec<Tree>);

    /// Admits.
    #[tool]
    fn admit(#[schemars(range(min = 18))] age: Option<Age>, family: Option<Tree>) -> usize {
        age.map_or(0, |age| usize::from(age.0)) + family.map_or(0, |tree| tree.0.len())
    }

    /// Sorts.
    #[tool]
    fn sort(#[schemars(range(max = 3))] _order: Order) {}

    assert_eq!(call(admit {}, "admit", json!({"age": 18, "family": [[[]]]})).await.unwrap(), "19");
    assert!(call(admit {}, "admit", json!({"age": 17})).await.unwrap().contains("invalid"));
    let error = call(sort {}, "sort", json!({})).await.unwrap_err();
    assert!(error.to_string().contains("`range` would have no effect on `order`"), "{error}");
}

type Later<'a> = BoxFuture<'a, Result<String, ModelRetry>>;

#[tokio::test]
async fn a_returned_future_is_awaited_however_it_is_spelt() {
    /// Opaque.
    #[tool]
    fn opaque(text: &str) -> impl Future<Output = usize> + Send {
        std::future::ready(text.len())
    }

    /// Boxed.
    #[tool]
    fn boxed<'a>(text: &'a str) -> Pin<Box<dyn Future<Output = &'a str> + Send + 'a>> {
        Box::pin(async move { text })
    }

    /// Behind an alias.
    #[tool]
    fn aliased(text: &str) -> Later<'_> {
        Box::pin(async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            Err(ModelRetry::new(format!("Not {text}.")))
        })
    }

    let arguments = || json!({"text": "tea"});
    assert_eq!(call(opaque {}, "opaque", arguments()).await.unwrap(), "3");
    assert_eq!(call(boxed {}, "boxed", arguments()).await.unwrap(), "tea");
    assert!(call(aliased {}, "aliased", arguments()).await.unwrap().contains("Not tea."));
}

#[tokio::test]
async fn a_future_behind_an_alias_is_dropped_with_its_run() {
    type Signals = std::sync::Mutex<Vec<oneshot::Sender<()>>>;

    /// Never ends.
    #[tool]
    fn hang(ctx: &RunContext<Signals>) -> Later<'static> {
        let mut signals = ctx.deps.lock().unwrap();
        let (started, alive) = (signals.remove(0), signals.remove(0));
        Box::pin(async move {
            let _alive = alive;
            started.send(()).unwrap();
            std::future::pending().await
        })
    }

    let ((started, has_started), (alive, was_dropped)) = (oneshot::channel(), oneshot::channel());
    let model = ScriptedModel::new([Response::call("hang", "{}")]);
    let agent = Agent::<Signals>::builder().model(model).tool(hang {}).build().unwrap();
    tokio::select! {
        _ = agent.run_with("Go", Signals::new(vec![started, alive])).into_future() => panic!("the tool never ends"),
        _ = has_started => {}
    }
    assert!(tokio::time::timeout(Duration::from_secs(30), was_dropped).await.unwrap().is_err());
}

#[tokio::test]
async fn keys_take_constants_and_closures() {
    const NAME: &str = "pay_back";
    const BRIEF: Duration = Duration::from_millis(5);
    const LIMIT: u32 = 100;

    /// Never ends.
    #[tool(timeout = BRIEF * 2, retries = 0)]
    async fn hang() {
        std::future::pending().await
    }

    /// Picks a parameter by its name.
    #[tool(name = NAME, approval = |amount| *amount > LIMIT)]
    fn by_name(_ctx: &RunContext, _order: &str, amount: u32) -> u32 {
        amount
    }

    /// Takes them in order.
    #[tool(name = NAME, approval = |id, &sum| id.is_empty() || sum > LIMIT)]
    fn in_order(_ctx: &RunContext, _order: &str, amount: u32) -> u32 {
        amount
    }

    assert_eq!(call(hang {}, "hang", json!({})).await.unwrap_err().kind(), ErrorKind::Paused);
    let (small, large) =
        (json!({"order": "a", "amount": 100}), json!({"order": "a", "amount": 101}));
    assert_eq!(call(by_name {}, NAME, small.clone()).await.unwrap(), "100");
    assert_eq!(call(in_order {}, NAME, small).await.unwrap(), "100");
    assert_eq!(call(by_name {}, NAME, large.clone()).await.unwrap_err().kind(), ErrorKind::Paused);
    assert_eq!(call(in_order {}, NAME, large).await.unwrap_err().kind(), ErrorKind::Paused);
}
