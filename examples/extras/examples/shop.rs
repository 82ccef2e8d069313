//! Uses the tools and the agent of a library, `stockroom`, with deps that the library has never
//! heard of.

use stockroom::{InMemory, Reservations, Stock, Storekeeper, list_stock};
use typed_agent::{Agent, AnyModel, Error, Provides, RunContext, agent, tool};

#[derive(Provides)]
struct Shop {
    #[provides]
    stock: Stock<InMemory>,
    customer: String,
    closing_hour: u8,
}

/// Tells when the shop closes today.
#[tool]
fn closing_time(ctx: &RunContext<Shop>) -> String {
    format!("{}:00", ctx.deps.closing_hour)
}

#[agent(
    deps = Shop,
    tools = [list_stock, Reservations { largest: 5 }, closing_time],
    instructions = "You serve {customer} in a tea shop. Use the tools, and answer in one sentence.",
)]
struct Assistant;

fn assistant(model: AnyModel) -> Result<Agent<Shop>, Error> {
    // The library's agent gets a model and more instructions, and becomes a tool of this one.
    let storekeeper = Storekeeper::<InMemory>::builder()
        .model(model.clone())
        .instructions("Be brief.")
        .build()?;
    let ask =
        storekeeper.as_tool("ask_storekeeper", "Asks the storekeeper for advice on the stock.");
    Assistant::builder().model(model).tool(ask).build()
}

fn shop() -> Shop {
    let backend = InMemory::new([("sencha", 12), ("assam", 3)]);
    Shop {
        stock: Stock { backend, unit: "tins".to_owned() },
        customer: "Ada".to_owned(),
        closing_hour: 18,
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let assistant = assistant(typed_agent_examples::model().await?)?;
    let prompt = typed_agent_examples::prompt("Please reserve 2 of sencha.");
    let run = typed_agent_examples::watch(assistant.run_with(prompt, shop())).await?;
    println!("{}", typed_agent::printable(&run.output));
    Ok(())
}

#[cfg(test)]
mod tests {
    use typed_agent::Message;
    use typed_agent::model::Response;
    use typed_agent::testing::ScriptedModel;

    use super::*;

    #[tokio::test]
    async fn library_tools_and_agent_share_the_shops_stock_and_usage() {
        let model = ScriptedModel::new([
            Response::call("reserve", r#"{"product": "sencha", "quantity": 2}"#),
            Response::call("ask_storekeeper", r#"{"prompt": "What is left?"}"#),
            Response::call("list_stock", "{}"),
            Response::text("Ten sencha."),
            Response::text("Done."),
        ]);
        let run =
            assistant(model.clone().into()).unwrap().run_with("Two sencha", shop()).await.unwrap();

        let storekeeper_saw = &model.requests()[3].messages;
        let listed = storekeeper_saw.iter().flat_map(Message::results).next().unwrap();
        assert_eq!(&*listed.content, r#"{"assam":3,"sencha":10}"#);
        assert_eq!(run.usage.requests, 5);
    }
}
