//! Joins the results of the keyword search and of the vector search.

use std::collections::{HashMap, HashSet};

use crate::Hit;

/// The usual constant of reciprocal rank fusion. It keeps one first place from outweighing two good
/// ones.
const DAMPING: f64 = 60.0;

/// Only ranks count, because the two searches' scores have nothing in common. Of equals, the
/// earlier one wins.
pub(crate) fn fuse(rankings: &[Vec<Hit>], limit: usize) -> Vec<Hit> {
    let mut scores = HashMap::<&Hit, f64>::new();
    let mut hits = Vec::new();
    for ranking in rankings {
        // A document may say the same thing twice.
        let mut seen = HashSet::new();
        for (rank, hit) in (1..).zip(ranking.iter().filter(|hit| seen.insert(*hit))) {
            let score = scores.entry(hit).or_insert_with(|| {
                hits.push(hit);
                0.0
            });
            *score += 1.0 / (DAMPING + f64::from(rank));
        }
    }
    hits.sort_by(|a, b| scores[b].total_cmp(&scores[a]));
    hits.into_iter().take(limit).cloned().collect()
}
