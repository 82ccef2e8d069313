//! Stock-keeping for any program that can give it a [`Backend`].
//!
//! | To | Use |
//! |---|---|
//! | Give your own agent the stock | The tool [`list_stock()`] and the toolset [`Reservations`] |
//! | Ask about the stock, for an answer of your type | The agent [`Storekeeper`] |
//! | Find what runs low, and get advice of your type | The workflow [`Restock`] |
//!
//! Each needs a [`Stock`] in the deps, or as the deps. None declares a model, which is yours to
//! choose.
//!
//! ```
//! use stockroom::{InMemory, Restock, Review, Stock};
//! # use typed_agent::{model::Response, testing::ScriptedModel};
//! # let model = ScriptedModel::new([Response::output(r#"{"value": ["assam"]}"#)]);
//!
//! let stock = Stock { backend: InMemory::new([("sencha", 12), ("assam", 3)]), unit: "tins".into() };
//! let restock = Restock::<InMemory, Vec<String>>::builder().model(model.clone()).build()?;
//! let done = restock.run_with("Which teas should we order?", Review::below(5), stock).blocking()?;
//!
//! assert_eq!(done.state.advice.unwrap(), ["assam"]);
//! # assert!(model.requests()[0].instructions.contains(r#"{"assam":3}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod restock;
mod storekeeper;
mod tools;

pub use backend::{Backend, Counts, InMemory, Stock};
pub use restock::*;
pub use storekeeper::Storekeeper;
pub use tools::*;
