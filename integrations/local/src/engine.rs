//! Generates one reply at a time.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::grammar::{Constraint, GrammarCompiler};
use crate::network::{Network, Sequence};
use crate::prefix_cache::PrefixCache;
use crate::sampler::Sampler;
use crate::text::{ChatTemplate, ReplyText, Turn, Vocabulary};

/// The tokens that go through the network together. A dropped run is noticed between batches.
const BATCH: usize = 64;

pub(crate) struct Job {
    pub turns: Vec<Turn>,
    pub schema: Option<Value>,
    pub max_tokens: usize,
    pub stop_sequences: Vec<String>,
    pub sampler: Sampler,
}

/// Receives a reply as it is written.
pub(crate) trait Listener {
    fn text(&mut self, piece: String);
    fn is_gone(&self) -> bool;
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub cut_off: bool,
    pub input_tokens: usize,
    pub cached_tokens: usize,
    pub output_tokens: usize,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the conversation has reached {tokens} tokens, which fills the model's context of {context}; shorten the prompt or the history"
)]
pub(crate) struct ContextFull {
    tokens: usize,
    context: usize,
}

pub(crate) struct Engine {
    network: Network,
    vocabulary: Arc<Vocabulary>,
    template: ChatTemplate,
    grammars: GrammarCompiler,
    cache: PrefixCache,
}

impl Engine {
    pub(crate) fn new(network: Network, vocabulary: Vocabulary, template: ChatTemplate) -> Result<Self> {
        let vocabulary = Arc::new(vocabulary);
        Ok(Self {
            network,
            grammars: GrammarCompiler::new(vocabulary.clone())?,
            vocabulary,
            template,
            cache: PrefixCache::default(),
        })
    }

    pub(crate) fn generate(&mut self, mut job: Job, listener: &mut impl Listener) -> Result<Outcome> {
        let prompt = self.template.prompt(&job.turns, &self.vocabulary)?;
        ensure!(!prompt.is_empty(), "the chat template gave an empty prompt");
        let constraint = job.schema.as_ref().map(|schema| self.grammars.compile(schema)).transpose()?;
        // The last token is always computed, since its state is not in the cache.
        let mut sequence = self.cache.longest_prefix(&prompt[..prompt.len() - 1]);
        let (input_tokens, cached_tokens) = (prompt.len(), sequence.tokens().len());
        let mut tokens = prompt;
        let ending = self.write_reply(&mut job, constraint, &mut tokens, &mut sequence, listener)?;
        self.cache.insert(sequence);
        Ok(Outcome {
            cut_off: ending == Ending::CutOff,
            input_tokens,
            cached_tokens,
            output_tokens: tokens.len() - input_tokens,
        })
    }

    /// Extends `tokens`. `sequence` lags behind them until the model has a choice to make.
    fn write_reply(
        &self,
        job: &mut Job,
        mut constraint: Option<Constraint<'_>>,
        tokens: &mut Vec<u32>,
        sequence: &mut Sequence,
        listener: &mut impl Listener,
    ) -> Result<Ending> {
        let context = self.network.config().context;
        let mut text = ReplyText::new(&job.stop_sequences);
        let mut forced = Vec::new().into_iter();
        let mut ending = Ending::CutOff;
        for _ in 0..job.max_tokens {
            ensure!(tokens.len() < context, ContextFull { tokens: tokens.len(), context });
            if let (Some(constraint), []) = (&mut constraint, forced.as_slice()) {
                forced = constraint.forced().into_iter();
            }
            let token = match forced.next() {
                Some(token) => token,
                None => {
                    let Some(logits) = self.logits_after(tokens, sequence, listener)? else {
                        break;
                    };
                    let allowed = constraint.as_mut().map(Constraint::allowed).transpose()?;
                    job.sampler.pick(logits, tokens, allowed.as_ref())?
                }
            };
            tokens.push(token);
            if self.vocabulary.is_end(token) {
                ending = Ending::Finished;
                break;
            }
            if let Some(constraint) = &mut constraint {
                constraint.accept(token)?;
            }
            listener.text(text.push(self.vocabulary.spelling(token)));
            if text.met_stop_sequence() || constraint.as_ref().is_some_and(Constraint::is_complete) {
                ending = Ending::Finished;
                break;
            }
        }
        listener.text(text.flush());
        Ok(ending)
    }

    /// Brings `sequence` up to `tokens`. Returns `None` if the listener leaves first.
    fn logits_after(
        &self,
        tokens: &[u32],
        sequence: &mut Sequence,
        listener: &impl Listener,
    ) -> Result<Option<Vec<f32>>> {
        let mut state = Vec::new();
        for batch in tokens[sequence.tokens().len()..].chunks(BATCH) {
            if listener.is_gone() {
                return Ok(None);
            }
            state = self.network.read(sequence, batch)?;
        }
        self.network.logits(&state).map(Some)
    }
}

#[derive(PartialEq)]
enum Ending {
    Finished,
    CutOff,
}
