//! A digest of everything that a value tells serde, to compare values that are not `PartialEq`.
//!
//! It sees what JSON drops, such as an infinite number or the `Some` of `Some(None)`. It is a sum,
//! so the order of a `HashMap` or a `HashSet` does not change it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use crate::walk::{Observer, walk};

pub(super) fn tally(value: &impl Serialize) -> Option<u64> {
    walk(value, Tally(0)).ok().map(|tally| tally.0)
}

struct Tally(u64);

impl Observer for Tally {
    fn token(&mut self, token: impl Hash) {
        let mut hasher = DefaultHasher::new();
        token.hash(&mut hasher);
        self.0 = self.0.wrapping_add(hasher.finish());
    }
}
