//! A library's generic workflow, on a field of the program's state and a part of its deps.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::FunctionModel;
use typed_agent::workflow::State;
use typed_agent::{Provides, RunContext, agent, step, workflow};

struct Rate(u32);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Quote<T> {
    goods: Vec<T>,
    total: Option<u32>,
    words: Option<String>,
}

#[step(state = Quote<T>, writes = [total])]
fn total<T: State>(ctx: &RunContext<Rate>, goods: &[T]) -> u32 {
    ctx.deps.0 * goods.len() as u32
}

#[agent(state = Quote<T>, output_key = words, prompt = "It is {total}.")]
struct Teller<T: State>(PhantomData<T>);

#[workflow(state = Quote<T>, deps = Rate, steps = [total, Teller::<T>])]
struct Quoting<T: State>(PhantomData<T>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Pair<T> {
    own: Quote<T>,
    other: Quote<u8>,
}

#[derive(Provides)]
struct Shop {
    #[provides]
    rate: Rate,
}

#[workflow(state = Pair<T>, deps = Shop, steps = [parallel(
    on(field = own, step = Quoting::<T>),
    on(field = other, step = Quoting::<u8>),
)])]
struct Both<T: State>(PhantomData<T>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Visit {
    pair: Pair<String>,
}

#[workflow(state = Visit, deps = Shop, steps = [on(field = pair, step = Both::<String>)])]
struct Serve;

#[tokio::test]
async fn it_runs_twice_at_once_two_fields_deep() {
    let echo = FunctionModel::new(|request| Ok(Response::text(request.messages()[0].text())));
    let mut visit = Visit::default();
    (visit.pair.own.goods, visit.pair.other.goods) = (vec!["tea".into()], vec![1, 2]);
    let serve = Serve::builder().model(echo).build().unwrap();
    let Pair { own, other } =
        serve.run_with("", visit, Shop { rate: Rate(3) }).await.unwrap().state.pair;
    assert_eq!([own.words.unwrap(), other.words.unwrap()], ["It is 3.", "It is 6."]);
}
