//! Ids that no two runs share.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

pub(crate) fn new_id() -> Arc<str> {
    // The system seeds these keys, and no other code can seed them again.
    let keys = RandomState::new();
    let [high, low] = [0_u8, 1].map(|half| u128::from(keys.hash_one(half)));
    format!("{:032x}", high << 64 | low).into()
}
