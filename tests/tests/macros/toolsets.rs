//! The `impl` blocks that `#[toolset]` goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use typed_agent::{Agent, RunContext, agent, toolset};

use crate::support::{call, offered, returned};

#[tokio::test]
async fn a_set_behind_an_arc_shares_its_state() {
    const PREFIX: &str = "tally";

    #[derive(Default)]
    struct Tally(AtomicU32);

    #[toolset(prefix = PREFIX)]
    impl Tally {
        /// Adds one.
        #[tool]
        async fn bump(self: Arc<Self>) -> u32 {
            self.0.fetch_add(1, Ordering::Relaxed) + 1
        }
    }

    #[agent(tools = [Arc::new(Tally(5.into()))], required_tools = [Tally::bump])]
    struct Counting;

    let tally = Arc::new(Tally::default());
    returned(Agent::builder().tool(Arc::clone(&tally)), ()).await;
    assert_eq!(tally.0.load(Ordering::Relaxed), 1);
    assert_eq!(returned(Counting::builder(), ()).await, json!({"tally_bump": "6"}));
}

#[async_trait::async_trait]
trait Calendar: Send + Sync {
    async fn events(&self, day: &str) -> Vec<String>;
}

struct Local;

// In this order, the toolset sees what `async_trait` has made of the method.
#[async_trait::async_trait]
#[toolset]
impl Calendar for Local {
    /// Lists a day's events.
    #[tool]
    async fn events(&self, day: &str) -> Vec<String> {
        vec![format!("tea on {day}")]
    }
}

#[toolset]
impl dyn Calendar {
    /// Counts a day's events.
    #[tool]
    async fn count(&self, day: &str) -> usize {
        self.events(day).await.len()
    }
}

#[tokio::test]
async fn a_set_may_be_a_trait_impl_or_a_trait_object() {
    trait Store {
        type Key;

        fn get(&self, key: Self::Key) -> impl Future<Output = u32> + Send;
    }

    struct Doubles;

    impl Doubles {
        #[expect(dead_code, reason = "the tool must call the trait's method, not this one")]
        fn get(&self) {}
    }

    #[toolset]
    impl Store for Doubles {
        type Key = u32;

        /// Looks a key up.
        #[tool]
        async fn get(&self, #[serde(default)] key: Self::Key) -> u32 {
            key * 2
        }
    }

    let day = || json!({"day": "Monday"});
    assert_eq!(call(Local, "events", day()).await.unwrap(), r#"["tea on Monday"]"#);
    assert_eq!(call(Arc::new(Local) as Arc<dyn Calendar>, "count", day()).await.unwrap(), "1");
    assert_eq!(call(Doubles, "get", json!({"key": 4})).await.unwrap(), "8");
}

#[tokio::test]
async fn cfg_attr_decides_which_methods_are_tools() {
    struct Client<T>(T);

    // `test` stands for a feature that is on.
    #[cfg_attr(test, toolset)]
    impl<T: ToString> Client<T> {
        /// Pages.
        #[cfg_attr(test, must_use, typed_agent::tool(name = "page"))]
        fn list(
            &self,
            #[cfg_attr(test, doc = "How many.", schemars(range(max = 9)))] size: u8,
        ) -> String {
            self.0.to_string().repeat(size.into())
        }

        /// Needs deps that no agent here has.
        #[cfg_attr(not(test), tool)]
        #[expect(dead_code, reason = "it is no tool")]
        fn delete(&self, _ctx: &RunContext<Vec<T>>) {}

        /// Takes a context.
        #[cfg_attr(test, cfg_attr(test, tool))]
        fn retries<D: Default>(&self, ctx: &RunContext<D>) -> u32 {
            ctx.retry()
        }
    }

    let size = &offered(Client("a")).await.1["properties"]["size"];
    assert_eq!((&size["description"], &size["maximum"]), (&json!("How many."), &json!(9)));
    let tools = returned(Agent::builder().tool(Client("")), ()).await;
    assert_eq!(Vec::from_iter(tools.as_object().unwrap().keys()), ["page", "retries"]);
}

#[tokio::test]
async fn an_approval_closure_sees_its_set() {
    struct Till {
        limit: u32,
    }

    #[toolset]
    impl Till {
        /// Refunds.
        #[tool(approval = |amount| *amount > self.limit)]
        fn refund(&self, amount: u32) -> u32 {
            amount
        }
    }

    let refund = |limit| call(Till { limit }, "refund", json!({"amount": 5}));
    assert_eq!(refund(5).await.unwrap(), "5");
    assert_eq!(refund(4).await.unwrap_err().kind(), typed_agent::ErrorKind::Paused);
}
