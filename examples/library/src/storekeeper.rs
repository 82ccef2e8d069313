//! An agent whose backend and output are its user's choice.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use typed_agent::agent;

use crate::{Backend, Stock, list_stock};

/// Answers a question about the stock with a `T`, after it has looked at the shelves.
#[agent(
    deps = Stock<B>,
    output = T,
    tools = [list_stock],
    required_tools = [list_stock],
    instructions = include_str!("storekeeper.md"),
)]
#[derive(Debug)]
pub struct Storekeeper<B: Backend, T: DeserializeOwned + JsonSchema = String>(PhantomData<(B, T)>);
