//! Takes what all the replies under way need through the network together.
//!
//! A pass is bound by the time to fetch the weights until it has several tokens, so further tokens
//! are nearly free. They come from other replies, or else are guesses at how a reply goes on.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use crate::network::{Network, Reading, Sequence};
use crate::prefix_cache::PrefixCache;

/// The most tokens of one sequence in a pass. A dropped run is noticed between passes.
pub(crate) const BATCH: usize = 128;
/// Guesses fill a pass up to this many tokens.
const NEARLY_FREE: usize = 8;
/// A guess continues the latest place in the sequence that ends like it in up to this many tokens.
const LONGEST_MATCH: usize = 4;

#[derive(Default)]
pub(crate) struct Passes {
    waiting: RefCell<Vec<Wait>>,
    cache: RefCell<PrefixCache>,
    count: Cell<usize>,
}

/// A reply that waits for the scores of its next token.
struct Wait {
    reader: Reader,
    tokens: Vec<u32>,
    done: oneshot::Sender<Reader>,
}

/// How far the network has read one reply with its prompt.
#[derive(Default)]
pub(crate) struct Reader {
    /// It may end in guesses.
    sequence: Sequence,
    /// The scores after each of the sequence's last tokens.
    logits: VecDeque<Vec<f32>>,
    /// The whole sequence, if it is known beforehand and so needs no guessing.
    expected: Vec<u32>,
    /// Set once the prompt has been read.
    has_read: bool,
    /// How much of the prompt came from the cache.
    pub cached_tokens: usize,
}

impl Reader {
    /// It will be asked for the scores along `tokens`, so it works them out together. They take the
    /// turn of a prompt, but no room in the cache.
    pub fn expect(&mut self, tokens: &[u32]) {
        self.expected = tokens.to_vec();
        self.has_read = false;
    }

    /// Another reader of the same tokens.
    pub fn fork(&self) -> Self {
        Self { sequence: self.sequence.clone(), has_read: self.has_read, ..Self::default() }
    }

    /// Forgets the guesses that `tokens` do not bear out. Returns the scores after `tokens` if they
    /// were guessed rightly.
    fn settle(&mut self, tokens: &[u32]) -> Option<Vec<f32>> {
        let read = self.sequence.tokens();
        let shared = read.iter().zip(tokens).take_while(|(read, token)| read == token).count();
        let ahead = read.len() - shared;
        if shared == tokens.len() && ahead < self.logits.len() {
            self.logits.drain(..self.logits.len() - ahead - 1);
            return self.logits.pop_front();
        }
        self.logits.clear();
        self.sequence.truncate(shared.min(tokens.len() - 1));
        None
    }
}

impl Passes {
    /// The scores of the token that follows `tokens`. It is ready after enough calls of
    /// [`run`](Self::run).
    pub async fn logits_after(&self, tokens: &[u32], reader: &mut Reader) -> Result<Vec<f32>> {
        loop {
            if let Some(logits) = reader.settle(tokens) {
                return Ok(logits);
            }
            let (done, is_done) = oneshot::channel();
            let wait = Wait { reader: std::mem::take(reader), tokens: tokens.to_vec(), done };
            self.waiting.borrow_mut().push(wait);
            *reader = is_done.await.ok().context("a pass through the network failed")?;
        }
    }

    /// Keeps what a reply has computed, for a later request that starts the same.
    pub fn keep(&self, reader: Reader) {
        if reader.has_read {
            self.cache.borrow_mut().insert(reader.sequence);
        }
    }

    /// The tokens of the replies that wait.
    pub fn tokens(&self) -> usize {
        self.waiting.borrow().iter().map(|wait| wait.tokens.len()).sum()
    }

    #[cfg(test)]
    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Makes one pass.
    pub fn run(&self, network: &Network) -> Result<()> {
        let (mut chosen, mut later) = (Vec::new(), Vec::new());
        let mut has_prompt = false;
        for mut wait in self.waiting.take().into_iter().filter(|wait| !wait.done.is_closed()) {
            // One prompt at a time, so that the next finds in the cache what the two share.
            let is_prompt = !wait.reader.has_read;
            if is_prompt && std::mem::replace(&mut has_prompt, true) {
                later.push(wait);
                continue;
            }
            if wait.reader.sequence.tokens().is_empty() {
                // The last token is always computed, since its state is not in the cache.
                let start = &wait.tokens[..wait.tokens.len() - 1];
                wait.reader.sequence = self.cache.borrow().longest_prefix(start);
                wait.reader.cached_tokens = wait.reader.sequence.tokens().len();
            }
            chosen.push(wait);
        }
        self.waiting.replace(later);
        if chosen.is_empty() {
            return Ok(());
        }
        self.count.set(self.count.get() + 1);
        let logits = read(network, &mut chosen)?;
        for (mut wait, logits) in chosen.into_iter().zip(logits) {
            if logits.is_empty() {
                // It keeps its turn.
                self.waiting.borrow_mut().insert(0, wait);
                continue;
            }
            let is_prompt = !std::mem::replace(&mut wait.reader.has_read, true);
            if is_prompt && wait.reader.expected.is_empty() {
                self.cache.borrow_mut().insert(wait.reader.sequence.clone());
            }
            wait.reader.logits = logits;
            drop(wait.done.send(wait.reader));
        }
        Ok(())
    }
}

/// For each wait, the scores after its last token and after each guess. None if it has more to read.
fn read(network: &Network, waits: &mut [Wait]) -> Result<Vec<VecDeque<Vec<f32>>>> {
    let unread = |wait: &Wait| wait.tokens.len() - wait.reader.sequence.tokens().len();
    let needed: usize = waits.iter().map(unread).sum();
    let spare = (needed.next_multiple_of(NEARLY_FREE) - needed) / waits.len();
    let pieces = Vec::from_iter(waits.iter().map(|wait| {
        let rest = &wait.tokens[wait.reader.sequence.tokens().len()..];
        if rest.len() > BATCH {
            return (rest[..BATCH].to_vec(), 0);
        }
        let guess = match wait.reader.expected.get(wait.tokens.len()..) {
            Some(known) => &known[..known.len().min(BATCH - rest.len())],
            None => guess(&wait.tokens, spare),
        };
        ([rest, guess].concat(), 1 + guess.len())
    }));
    let mut readings =
        Vec::from_iter(waits.iter_mut().zip(&pieces).map(|(wait, (tokens, wanted))| Reading {
            sequence: &mut wait.reader.sequence,
            tokens,
            wanted: *wanted,
        }));
    let mut logits = network.logits(&network.read(&mut readings)?)?.into_iter();
    Ok(pieces.iter().map(|(_, wanted)| logits.by_ref().take(*wanted).collect()).collect())
}

/// What followed these last tokens earlier. Typed output and calls mostly copy from the prompt.
fn guess(tokens: &[u32], most: usize) -> &[u32] {
    let matching = |end: &usize| {
        let pairs = tokens[..*end].iter().rev().zip(tokens.iter().rev()).take(LONGEST_MATCH);
        pairs.take_while(|(earlier, last)| earlier == last).count()
    };
    match (1..tokens.len()).max_by_key(matching).filter(|end| matching(end) > 0) {
        Some(end) => &tokens[end..tokens.len().min(end + most)],
        None => &[],
    }
}
