//! The agents that the real clients are tested against: `fixture MODEL_URL PORT`.
//!
//! A bearer token is its caller's name. Consoles listen on ports of their own.

use std::sync::{Arc, Mutex};

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::model::{Price, Priced};
use typed_agent::providers::HttpModel;
use typed_agent::workflow::Outcome;
use typed_agent::{
    Agent, AnyModel, ModelRetry, RunContext, ToolError, ToolOutput, agent, step, tool, workflow,
};
use typed_agent_serve::{Caller, Console, Server};

#[derive(Clone, Default)]
struct Customer {
    name: String,
    effects: Arc<Mutex<Vec<String>>>,
}

impl Customer {
    fn note(&self, effect: &str) {
        self.effects.lock().unwrap().push(format!("{}: {effect}", self.name));
    }
}

/// Looks up an order.
#[tool]
fn get_order(
    ctx: RunContext<Customer>,
    /// Such as A-17.
    order_id: &str,
) -> serde_json::Value {
    ctx.progress("searching");
    serde_json::json!({"order": order_id, "customer": ctx.deps.name, "status": "delivered"})
}

/// Pays money back.
#[tool(approval)]
fn refund(ctx: RunContext<Customer>, order_id: &str, eur: u32) -> String {
    ctx.deps.note(&format!("refund {eur}"));
    format!("Refunded {eur} EUR on {order_id}.")
}

/// Books a table.
#[tool]
fn book(ctx: RunContext<Customer>) -> Result<String, ToolError> {
    Ok(format!("Booked for {}.", ctx.ask::<u8>("How many guests?")?))
}

/// Pays out, and then never returns.
#[tool(approval)]
async fn transfer(ctx: RunContext<Customer>) {
    ctx.deps.note("transfer");
    std::future::pending().await
}

/// Takes a picture.
#[tool]
fn photograph() -> ToolOutput {
    ToolOutput::text("A parcel.").image("image/png", b"png")
}

/// Never returns.
#[tool]
async fn wait(ctx: RunContext<Customer>) {
    struct Cancelled(Customer);
    impl Drop for Cancelled {
        fn drop(&mut self) {
            self.0.note("cancelled");
        }
    }
    let _cancelled = Cancelled(Customer::clone(&ctx.deps));
    ctx.deps.note("waiting");
    std::future::pending().await
}

/// Fails.
#[tool]
fn crash() -> anyhow::Result<()> {
    anyhow::bail!("postgres://admin:hunter2@db is down")
}

#[agent(deps = Customer, tools = [get_order, refund, book, transfer, photograph, wait, crash], instructions = "You help {name}.")]
struct Support;

#[agent(deps = Customer, tools = [refund], instructions = "You do the accounts.")]
struct Accountant;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Report {
    title: String,
    findings: Vec<String>,
}

#[agent(deps = Customer, output = Report)]
struct Analyst;

fn be_discreet(answer: String) -> Result<String, ModelRetry> {
    if answer.contains("rude") {
        return Err(ModelRetry::new("Be polite."));
    }
    Ok(answer.replace("4111", "****"))
}

#[agent(deps = Customer, validators = [be_discreet])]
struct Diplomat;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Ad {
    product: String,
    audience: Option<String>,
    tone: Option<String>,
    slogan: Option<String>,
    advice: Option<String>,
    copies: Option<u32>,
}

#[agent(state = Ad, output_key = audience, instructions = "Who buys {product}?")]
struct Audience;

#[agent(state = Ad, output_key = tone, instructions = "What tone suits {product}?")]
struct Tone;

#[agent(state = Ad, output_key = slogan, instructions = "Write a {tone} slogan for {audience}. {advice?}")]
struct Writer;

#[step(state = Ad, writes = [advice?])]
fn measure(slogan: &str) -> Outcome<Option<String>> {
    match slogan.len() {
        ..=20 => Outcome::new(None).exit_loop(),
        _ => Outcome::new(Some("Shorter.".to_owned())),
    }
}

#[step(state = Ad, writes = [copies])]
fn print(ctx: &RunContext) -> Result<u32, ToolError> {
    ctx.ask("How many copies?")
}

#[workflow(state = Ad, steps = [parallel(Audience, Tone), repeat(max = 3, steps = [Writer, measure]), print])]
struct Campaign;

#[derive(Deserialize, JsonSchema)]
struct Brief {
    product: String,
}

async fn routes<O: Serialize + Send + 'static>(
    agent: Agent<Customer, O>,
    shop: &Customer,
) -> anyhow::Result<Router> {
    let shop = shop.clone();
    let identify = move |request: Parts| {
        let token =
            request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let caller = token
            .and_then(|token| token.strip_prefix("Bearer "))
            .map(|name| Caller::new(name, Customer { name: name.to_owned(), ..shop.clone() }));
        std::future::ready(caller.ok_or(StatusCode::UNAUTHORIZED))
    };
    Ok(Server::builder(agent, identify).build().await?.router())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let model =
        HttpModel::builder("openai-chat:mock").base_url(&arguments[1]).api_key("key").build()?;
    let model = AnyModel::from(Priced::new(model, Price::per_million(3.0, 15.0))?);
    let shop = Customer { name: "Ada".into(), ..Customer::default() };

    let campaign = Campaign::builder().model(model.clone()).build()?;
    let start = |Brief { product }| (String::from("An ad"), Ad { product, ..Ad::default() });
    let advertise = campaign.as_tool("advertise", "Makes an ad.", start, |ad| ad.copies);
    let accountant = Accountant::builder().model(model.clone()).build()?;
    let support = Support::builder()
        .model(model.clone())
        .tool(accountant.as_tool("accountant", "Settles a matter of money."))
        .tool(advertise.project(|_: &Customer| &()))
        .build()?;

    let effects = shop.effects.clone();
    let app = Router::new()
        .nest("/support", routes(support.clone(), &shop).await?)
        .nest("/analyst", routes(Analyst::builder().model(model.clone()).build()?, &shop).await?)
        .nest("/diplomat", routes(Diplomat::builder().model(model).build()?, &shop).await?)
        .route("/effects", get(async move || Json(std::mem::take(&mut *effects.lock().unwrap()))));

    let ad = Ad { product: "tea".into(), ..Ad::default() };
    tokio::spawn(Console::agent(support, shop).serve(0));
    tokio::spawn(Console::workflow(campaign, ad, ()).token("workflow").serve(0));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", arguments[2].parse()?)).await?;
    eprintln!("Server: http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
