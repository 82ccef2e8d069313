//! Customer support on a SQLite database: `cargo run --release --example support -- "Where is order
//! A-1002?"`
//!
//! The customer comes from the deps, not from the model, so no prompt can reach another's order.

use std::sync::Mutex;

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::{ModelRetry, RunContext, ToolError, agent, tool};
use typed_agent_examples::{model, prompt, watch};

struct Deps {
    database: Mutex<Connection>,
    customer: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct OrderStatus {
    order_id: String,
    status: String,
    total_eur: u32,
}

/// Looks up an order by its id.
#[tool]
fn get_order(ctx: RunContext<Deps>, order_id: &str) -> Result<OrderStatus, ToolError> {
    let database = ctx.deps.database.lock().map_err(|_| "the database is poisoned")?;
    let order = database
        .query_row(
            "SELECT id, status, total_eur FROM orders WHERE id = ?1 AND customer = ?2",
            [order_id, &ctx.deps.customer],
            |row| {
                Ok(OrderStatus {
                    order_id: row.get(0)?,
                    status: row.get(1)?,
                    total_eur: row.get(2)?,
                })
            },
        )
        .optional()?;
    Ok(order.ok_or(ModelRetry::new(
        "This customer has no such order. Use the id from their message.",
    ))?)
}

/// Models choose and write; code checks. An answer must be a row that this customer may see.
fn matches_the_database(
    ctx: &RunContext<Deps>,
    answer: OrderStatus,
) -> Result<OrderStatus, ToolError> {
    if get_order(ctx.clone(), &answer.order_id)? != answer {
        return Err(ModelRetry::new(
            "Report the status and total exactly as get_order gives them.",
        )
        .into());
    }
    Ok(answer)
}

#[agent(
    deps = Deps,
    output = OrderStatus,
    tools = [get_order],
    required_tools = [get_order],
    validators = [matches_the_database],
    temperature = 0.0,
    instructions = "You are a support assistant for {customer}. Call get_order, then report the order's status.",
)]
struct Support;

fn signed_in_as(customer: &str) -> rusqlite::Result<Deps> {
    let database = Connection::open_in_memory()?;
    database.execute_batch(
        "CREATE TABLE orders (id TEXT PRIMARY KEY, customer TEXT, status TEXT, total_eur INTEGER);
         INSERT INTO orders VALUES
             ('A-1001', 'Ada', 'shipped', 149), ('A-1002', 'Ada', 'delayed', 62), ('B-2001', 'Ben', 'delivered', 880);",
    )?;
    Ok(Deps { database: Mutex::new(database), customer: customer.to_owned() })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agent = Support::builder().model(model().await?).build()?;
    let run =
        watch(agent.run_with(prompt("Where is my order A-1001?"), signed_in_as("Ada")?)).await?;
    println!("{:?}", run.output);
    Ok(())
}

#[cfg(test)]
mod tests {
    use typed_agent::model::Response;
    use typed_agent::testing::ScriptedModel;

    use super::*;

    #[test]
    fn a_customer_sees_only_their_own_orders() {
        let ask = |customer, id| get_order(RunContext::new(signed_in_as(customer).unwrap()), id);
        assert_eq!(ask("Ben", "B-2001").unwrap().total_eur, 880);
        for id in ["B-2001", "x' OR '1'='1"] {
            assert!(ask("Ada", id).unwrap_err().retry_message().is_some());
        }
    }

    #[tokio::test]
    async fn an_invented_status_is_sent_back() {
        let answer = |status| {
            Response::output(
                serde_json::json!({"order_id": "A-1002", "status": status, "total_eur": 62}),
            )
        };
        let model = ScriptedModel::new([
            Response::call("get_order", r#"{"order_id": "A-1002"}"#),
            answer("shipped"),
            answer("delayed"),
        ]);
        let agent = Support::builder().model(model).build().unwrap();
        let run = agent.run_with("Where is A-1002?", signed_in_as("Ada").unwrap()).await.unwrap();
        assert_eq!((run.output.status.as_str(), run.usage.requests), ("delayed", 3));
    }
}
