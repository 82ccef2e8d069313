//! The summaries that have been written, under a hash of the text that each stands for.

use std::collections::HashMap;
use std::hash::{BuildHasher, DefaultHasher, RandomState};
use std::sync::Mutex;

use crate::lock;

const GENERATION_BYTES: usize = 16 << 20;
/// About what the map needs for an entry, besides its text.
const ENTRY_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Memory {
    /// Random, so that nobody can write a text that hashes like another.
    seed: RandomState,
    generations: Mutex<Generations>,
}

/// Once `young` is full, it replaces `old`. So a summary is forgotten only if it was not used for a
/// whole generation.
#[derive(Default)]
struct Generations {
    young: HashMap<u64, String>,
    young_bytes: usize,
    old: HashMap<u64, String>,
}

impl Memory {
    pub fn hasher(&self) -> DefaultHasher {
        self.seed.build_hasher()
    }

    pub fn get(&self, hash: u64) -> Option<String> {
        let mut generations = lock(&self.generations);
        if let Some(summary) = generations.old.remove(&hash) {
            generations.insert(hash, summary);
        }
        generations.young.get(&hash).cloned()
    }

    pub fn insert(&self, hash: u64, summary: &str) {
        lock(&self.generations).insert(hash, summary.to_owned());
    }
}

impl Generations {
    fn insert(&mut self, hash: u64, summary: String) {
        if self.young_bytes > GENERATION_BYTES {
            *self = Self { old: std::mem::take(&mut self.young), ..Self::default() };
        }
        self.young_bytes += ENTRY_BYTES + summary.len();
        self.young.insert(hash, summary);
    }
}
