//! A tutorial, and a short guide for each of the main jobs.

#[doc = include_str!("../guide/tutorial.md")]
pub mod tutorial {}

#[doc = include_str!("../guide/extracting.md")]
pub mod extracting {}

#[doc = include_str!("../guide/conversations.md")]
pub mod conversations {}

#[doc = include_str!("../guide/delegating.md")]
pub mod delegating {}

#[doc = include_str!("../guide/models.md")]
pub mod models {}
