//! Generic steps and workflows, and the other ways to write one.

use std::marker::PhantomData;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::{LoopEnd, Outcome, State};
use typed_agent::{Provides, RunContext, agent, step, workflow};

trait Backend {
    type Row: State;

    fn load(&self) -> Vec<Self::Row>;
}

struct Numbers;

impl Backend for Numbers {
    type Row = u8;

    fn load(&self) -> Vec<u8> {
        vec![1, 2]
    }
}

struct Sql<B>(B);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Job<R, T> {
    rows: Option<Vec<R>>,
    row: Option<R>,
    answer: Option<T>,
    answers: Vec<T>,
    count: Option<usize>,
}

#[derive(Provides)]
struct App {
    #[provides]
    sql: Sql<Numbers>,
    #[provides]
    name: String,
}

#[tokio::test]
async fn steps_agents_and_workflows_may_be_generic() {
    #[step(state = Job<B::Row, T>, writes = [rows])]
    fn load<B: Backend, T>(ctx: &RunContext<Sql<B>>) -> Vec<B::Row> {
        ctx.deps.0.load()
    }

    #[agent(state = Job<R, T>, output = T, output_key = answer, instructions = "Judge {row}.")]
    struct Judge<R: Serialize, T: State + JsonSchema>(PhantomData<(R, T)>);

    #[workflow(state = Job<B::Row, T>, deps = Sql<B>, steps = [
        load,
        map(over = rows, item = row, result = answer, into = answers, limit = 1, steps = Judge),
    ])]
    struct Review<B: Backend, T: State + JsonSchema>(PhantomData<(B, T)>);

    #[step(state = Job<u8, bool>, writes = [count])]
    async fn count<D: Provides<String>>(ctx: RunContext<D>, answers: &[bool]) -> usize {
        D::provide(&ctx.deps).len() + answers.len()
    }

    #[workflow(state = Job<u8, bool>, deps = App, steps = [load::<Numbers, bool>, Review<Numbers, bool>, count])]
    struct Program;

    let model = ScriptedModel::new(
        [true, false].map(|value| Response::output(serde_json::json!({"value": value}))),
    );
    let builder = Program::builder().model(model.clone());
    let builder =
        builder.agent(PhantomData::<Judge<u8, bool>>, |judge| judge.instructions("Be fair."));
    let app = App { sql: Sql(Numbers), name: "Ada".into() };
    let state = builder.build().unwrap().run_with("Go", Job::default(), app).await.unwrap().state;

    assert_eq!((state.answers, state.count), (vec![true, false], Some(5)));
    assert_eq!(model.requests()[1].instructions, "Judge 2.\n\nBe fair.");
}

#[tokio::test]
async fn a_workflow_without_bounds_takes_over_those_of_its_steps() {
    #[step(state = Job<u8, u8>, writes = [count])]
    fn measure<B: Backend>(ctx: &RunContext<Sql<B>>) -> usize {
        ctx.deps.0.load().len()
    }

    #[step(state = Job<u8, u8>, writes = [count])]
    fn double(count: usize) -> usize {
        count * 2
    }

    #[workflow(state = Job<u8, u8>, deps = Sql<B>, steps = [repeat(max = 2, steps = [measure, double]), double])]
    struct Measure<B>(PhantomData<B>);

    let done =
        Measure::build().unwrap().run_with("Go", Job::default(), Sql(Numbers)).await.unwrap();
    assert_eq!(done.state.count, Some(8));
}

#[tokio::test]
async fn keys_take_constants_and_closures_and_steps_may_return_futures() {
    type Count = Job<(), ()>;
    type Verdict = Outcome<usize>;
    type Later<T> = BoxFuture<'static, std::io::Result<T>>;
    const NAME: &str = "grow";
    const PASSES: u32 = 5;

    #[step(state = Count, writes = [count])]
    fn start() -> impl Future<Output = usize> {
        std::future::ready(1)
    }

    #[step(state = Count, writes = [count])]
    fn grow(count: usize) -> Later<Verdict> {
        let grown = Outcome::new(count * 3);
        Box::pin(async move { Ok(if count > 1 { grown.exit_loop() } else { grown }) })
    }

    #[workflow(state = Count, steps = [
        start,
        repeat(name = NAME, max = PASSES, steps = grow),
        branch(when = |state| state.count == Some(9), then = grow, otherwise = start),
    ])]
    struct Grow;

    let done = Grow::build().unwrap().run("Go", Count::default()).await.unwrap();
    assert_eq!(done.state.count, Some(27));
    assert_eq!(
        (&*done.loops[0].name, done.loops[0].passes, done.loops[0].end),
        (NAME, 2, LoopEnd::Exited)
    );
}
