//! Tools, toolsets and agents with type parameters.

use std::fmt::Display;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Provides, RunContext, ToolError, agent, tool, toolset};

use crate::support::{call, instructions_of, results, returned};

trait Backend {
    type Filter: DeserializeOwned + JsonSchema + Default + Send;
    type Row: Serialize;
    type Error: std::error::Error + Send + Sync + 'static;

    fn rows(
        &self,
        filter: Self::Filter,
    ) -> impl Future<Output = Result<Self::Row, Self::Error>> + Send;
}

/// Answers with its number, plus the filter.
#[derive(Serialize)]
struct Fixed<const NUMBER: u8>;

impl<const NUMBER: u8> Backend for Fixed<NUMBER> {
    type Filter = u8;
    type Row = u8;
    type Error = std::io::Error;

    async fn rows(&self, filter: u8) -> std::io::Result<u8> {
        Ok(NUMBER + filter)
    }
}

struct Sql<B> {
    backend: B,
    most_rows: usize,
}

fn sql<B>(backend: B) -> Sql<B> {
    Sql { backend, most_rows: 5 }
}

/// Runs a query.
#[tool]
async fn query<B: Backend>(
    ctx: &RunContext<Sql<B>>,
    #[serde(default)] filter: B::Filter,
) -> Result<B::Row, B::Error> {
    ctx.deps.backend.rows(filter).await
}

/// Takes the backend as the whole deps.
#[tool]
async fn direct<B>(ctx: RunContext<B>) -> Result<B::Row, B::Error>
where
    B: Backend,
{
    ctx.deps.rows(Default::default()).await
}

/// Repeats a value.
#[tool]
fn echo<T: DeserializeOwned + JsonSchema + Serialize, const TIMES: usize>(
    value: &T,
) -> Result<String, ToolError> {
    Ok(serde_json::to_string(value)?.repeat(TIMES))
}

#[derive(Provides)]
struct Two {
    #[provides]
    first: Sql<Fixed<1>>,
    #[provides]
    second: Sql<Fixed<2>>,
    #[provides]
    bare: Fixed<3>,
}

#[derive(Provides)]
struct One<B> {
    #[provides]
    sql: Sql<B>,
    #[provides]
    user: String,
}

#[tokio::test]
async fn a_generic_agent_has_its_tools_template_and_validators() {
    fn keep<B, T>(_: &RunContext<Sql<B>>, output: T) -> Result<T, ToolError> {
        Ok(output)
    }

    #[agent(
        deps = Sql<B>,
        output = Vec<T>,
        tools = [query, echo::<T, 2>],
        required_tools = [query],
        validators = [keep, |mut rows| { rows.reverse(); Ok(rows) }],
        instructions = "At most {most_rows} rows of {backend}.",
    )]
    struct Analyst<B: Backend + Serialize, T = u8>(PhantomData<(B, T)>)
    where
        T: DeserializeOwned + JsonSchema + Serialize + Sync;

    let model = ScriptedModel::new([
        Response::call("query", json!({"filter": 3})),
        Response::call("echo", json!({"value": true})),
        Response::output(json!({"value": [true, false]})),
    ]);
    let agent = Analyst::<Fixed<4>, bool>::builder().model(model.clone()).build().unwrap();
    let run = agent.run_with("Go", sql(Fixed)).await.unwrap();

    assert_eq!(run.output, [false, true]);
    assert_eq!(results(&run.messages)[..2], ["7", "truetrue"]);
    assert_eq!(model.requests()[0].instructions, "At most 5 rows of null.");
}

#[tokio::test]
async fn a_tools_parameters_come_from_the_deps_or_are_given() {
    #[agent(deps = One<Fixed<1>>, tools = [query])]
    struct Inferred;

    #[agent(deps = Two, tools = [query::<Fixed<2>>, direct::<Fixed<3>>])]
    struct Given;

    let one = || One { sql: sql(Fixed), user: "Ada".into() };
    let two = Two { first: sql(Fixed), second: sql(Fixed), bare: Fixed };
    let rows = |agent: Agent<_>, deps| async move {
        results(&agent.run_with("Go", deps).await.unwrap().messages)
    };
    let model = || ScriptedModel::new([Response::call("query", "{}"), Response::text("Done.")]);

    assert_eq!(rows(Inferred::builder().model(model()).build().unwrap(), one()).await, ["1"]);
    assert_eq!(
        rows(Agent::builder().tool(query {}).model(model()).build().unwrap(), one()).await,
        ["1"]
    );
    let model = ScriptedModel::new([
        Response::call("query", "{}"),
        Response::call("direct", "{}"),
        Response::text("Done."),
    ]);
    let run = Given::builder().model(model).build().unwrap().run_with("Go", two).await.unwrap();
    assert_eq!(results(&run.messages), ["2", "3"]);
    assert_eq!(call(echo::<u8, 3> {}, "echo", json!({"value": 1})).await.unwrap(), "111");
}

#[tokio::test]
async fn an_agent_may_take_any_deps_with_a_bound() {
    /// Names the user.
    #[tool]
    fn user(ctx: &RunContext<String>) -> String {
        ctx.deps.clone().to_string()
    }

    /// Shows the deps.
    #[tool]
    fn show(ctx: &RunContext<impl Display>) -> String {
        ctx.deps.to_string()
    }

    #[agent(deps = D, tools = [user, show], instructions = |ctx| ctx.deps.to_string())]
    struct Host<D: Provides<String> + Display>(PhantomData<D>);

    assert_eq!(
        returned(Host::builder(), "Ada".to_owned()).await,
        json!({"user": "Ada", "show": "Ada"})
    );
    assert_eq!(instructions_of(Host::builder(), "Ada".to_owned()).await, "Ada");
}

#[tokio::test]
async fn a_toolset_is_generic_on_its_block_or_on_its_methods() {
    struct OnBlock<B>(PhantomData<B>);

    #[toolset]
    impl<B: Backend> OnBlock<B> {
        /// Gives the limit.
        #[tool]
        fn limit(&self, ctx: &RunContext<Sql<B>>) -> usize {
            ctx.deps.most_rows
        }
    }

    struct OnMethods;

    #[toolset]
    impl OnMethods {
        /// Gives the rows.
        #[tool]
        async fn all<B: Backend>(&self, ctx: &RunContext<Sql<B>>) -> Result<B::Row, B::Error> {
            ctx.deps.backend.rows(Default::default()).await
        }

        /// Needs nothing.
        #[tool]
        fn ping(&self, _: &RunContext) -> bool {
            true
        }
    }

    #[agent(deps = One<B>, tools = [OnBlock(PhantomData), OnMethods], required_tools = [OnMethods::all, OnBlock::<B>::limit])]
    struct Both<B: Backend>(PhantomData<B>);

    let deps = One { sql: sql(Fixed::<8>), user: String::new() };
    assert_eq!(
        returned(Both::builder(), deps).await,
        json!({"limit": "5", "all": "8", "ping": "true"})
    );
}
