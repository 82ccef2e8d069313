//! The key-value cache of one sequence of tokens.

use std::ops::Range;
use std::sync::Arc;

use super::Config;

/// The positions in a page, and the width of the rows that attention sums.
pub(super) const LANES: usize = 32;

pub(super) type Row = [f32; LANES];

/// The keys and values of `LANES` positions, in `head_width` rows for each layer and key head.
#[derive(Clone)]
struct Page {
    /// A row holds one dimension at every position.
    keys: Vec<Row>,
    /// A row holds `LANES` dimensions at one position; the rows for those dimensions are adjacent.
    values: Vec<Row>,
}

/// Sequences with a common prefix share its pages, and copy one only to write to it.
#[derive(Clone, Default)]
pub(crate) struct Sequence {
    tokens: Vec<u32>,
    pages: Vec<Arc<Page>>,
}

impl Sequence {
    pub(crate) fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub(crate) fn prefix(&self, len: usize) -> Self {
        Self {
            tokens: self.tokens[..len].to_vec(),
            pages: self.pages[..len.div_ceil(LANES)].to_vec(),
        }
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.tokens.truncate(len);
        self.pages.truncate(len.div_ceil(LANES));
    }

    /// Makes room for `tokens`, whose keys and values each layer must then `store`.
    pub(super) fn extend(&mut self, config: &Config, tokens: &[u32]) {
        self.tokens.extend(tokens);
        let rows = || vec![[0.0; LANES]; config.layers * config.key_heads * config.head_width];
        self.pages.resize_with(self.tokens.len().div_ceil(LANES), || {
            Arc::new(Page { keys: rows(), values: rows() })
        });
    }

    pub(super) fn store(
        &mut self,
        config: &Config,
        layer: usize,
        start: usize,
        keys: &[f32],
        values: &[f32],
    ) {
        let width = config.key_heads * config.head_width;
        for (position, (keys, values)) in
            (start..).zip(keys.chunks(width).zip(values.chunks(width)))
        {
            let page = Arc::make_mut(&mut self.pages[position / LANES]);
            let (rows, lane) = (span(layer, width), position % LANES);
            for (row, key) in page.keys[rows.clone()].iter_mut().zip(keys) {
                row[lane] = *key;
            }
            for (rows, values) in page.values[rows].chunks_mut(LANES).zip(values.as_chunks().0) {
                rows[lane] = *values;
            }
        }
    }

    /// The key rows and value rows of one head, page by page.
    pub(super) fn head(
        &self,
        config: &Config,
        layer: usize,
        key_head: usize,
    ) -> impl Iterator<Item = (&[Row], &[Row])> + Clone {
        let rows = span(layer * config.key_heads + key_head, config.head_width);
        self.pages.iter().map(move |page| (&page.keys[rows.clone()], &page.values[rows.clone()]))
    }
}

fn span(index: usize, len: usize) -> Range<usize> {
    index * len..(index + 1) * len
}
