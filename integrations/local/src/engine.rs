//! Generates a reply. Its future waits only for passes through the network, which replies share.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::grammar::GrammarCompiler;
use crate::guide::{Guide, likelihood};
use crate::network::Network;
use crate::passes::{Passes, Reader};
use crate::sampler::Sampler;
use crate::second_look::SecondLook;
use crate::text::{CallSyntax, ChatTemplate, Conversation, ReplyText, Vocabulary, takes_tools};

/// How likely a model finds the opening of a call when it is in two minds. Most such calls are ones
/// that nobody asked for.
const DOUBT: Range<f32> = 0.2..0.7;
/// How likely it must then find the whole call. A call that was asked for has one obvious name and
/// obvious arguments.
const SURE_OF_CALL: f32 = 0.9;

pub(crate) struct Job {
    pub conversation: Conversation,
    /// The name of each tool, and the schema of its grammar.
    pub tools: Vec<(String, Value)>,
    pub schema: Option<Value>,
    /// `None` unless the conversation is one plain message.
    pub second_look: Option<SecondLook>,
    pub max_tokens: usize,
    pub stop_sequences: Vec<String>,
    pub sampler: Sampler,
}

/// Receives a reply as it is written.
pub(crate) trait Listener {
    fn text(&mut self, piece: String);
    /// The text from here on is markup.
    fn calls_begin(&mut self) {}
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
    syntax: Option<CallSyntax>,
    grammars: GrammarCompiler,
    pub passes: Passes,
}

impl Engine {
    pub(crate) fn new(
        network: Network,
        vocabulary: Vocabulary,
        template: ChatTemplate,
    ) -> Result<Self> {
        let vocabulary = Arc::new(vocabulary);
        Ok(Self {
            network,
            grammars: GrammarCompiler::new(vocabulary.clone())?,
            syntax: CallSyntax::of(&template, &vocabulary),
            vocabulary,
            template,
            passes: Passes::default(),
        })
    }

    pub(crate) fn takes_tools(&self) -> bool {
        takes_tools(&self.template)
    }

    pub(crate) fn prompt(&self, conversation: &Conversation) -> Result<Vec<u32>> {
        self.template.prompt(conversation, &self.vocabulary)
    }

    /// Moves on the replies that wait.
    pub(crate) fn pass(&self) -> Result<()> {
        self.passes.run(&self.network)
    }

    pub(crate) async fn generate(
        &self,
        mut job: Job,
        listener: &mut impl Listener,
    ) -> Result<Outcome> {
        let prompt = self.prompt(&job.conversation)?;
        ensure!(!prompt.is_empty(), "the chat template gave an empty prompt");
        let input_tokens = prompt.len();
        let mut tokens = prompt;
        let mut reader = Reader::default();
        let ending = self.write_reply(&mut job, &mut tokens, &mut reader, listener).await?;
        let cached_tokens = reader.cached_tokens.min(input_tokens - 1);
        self.passes.keep(reader);
        Ok(Outcome {
            cut_off: ending == Ending::CutOff,
            input_tokens,
            cached_tokens,
            output_tokens: tokens.len() - input_tokens,
        })
    }

    /// Extends `tokens`. `reader` lags behind them until the model has a choice to make.
    async fn write_reply(
        &self,
        job: &mut Job,
        tokens: &mut Vec<u32>,
        reader: &mut Reader,
        listener: &mut impl Listener,
    ) -> Result<Ending> {
        let context = self.network.config().context;
        let mut text = ReplyText::new(&job.stop_sequences);
        let syntax = self.syntax.as_ref().filter(|_| !job.tools.is_empty());
        let mut guide =
            Guide::new(&self.grammars, &self.vocabulary, syntax, &job.tools, job.schema.as_ref())?;
        if let Some(look) = &mut job.second_look {
            syntax.inspect(|syntax| look.add_tools(&job.conversation.tools, syntax));
            job.schema.as_ref().inspect(|schema| look.add_labels(schema));
        }
        let start = tokens.len();
        let mut has_called = false;
        let mut ending = Ending::CutOff;
        for _ in 0..job.max_tokens {
            ensure!(tokens.len() < context, ContextFull { tokens: tokens.len(), context });
            let token = match guide.forced() {
                Some(token) => token,
                None => {
                    let mut logits = self.passes.logits_after(tokens, reader).await?;
                    if let Some(syntax) = syntax.filter(|_| !has_called && guide.is_free()) {
                        self.settle_doubt(&mut logits, syntax, job, tokens, reader).await?;
                    }
                    guide.restrict(&mut logits)?;
                    // A further call answers only a part of the message.
                    if let Some(look) = &job.second_look
                        && !guide.is_free()
                        && !guide.has_whole_call()
                    {
                        let reply = &tokens[start..];
                        look.settle(&mut logits, reply, &self.vocabulary, &self.passes).await?;
                    }
                    job.sampler.pick(logits, tokens)?
                }
            };
            tokens.push(token);
            if self.vocabulary.is_end(token) {
                ending = Ending::Finished;
                break;
            }
            let is_whole = guide.accept(token)?;
            let mut spelling = self.vocabulary.spelling(token);
            if let Some(syntax) = syntax.filter(|syntax| syntax.opening == token) {
                listener.text(text.flush());
                listener.calls_begin();
                has_called = true;
                spelling = syntax.opening_text.as_bytes();
            }
            listener.text(text.push(spelling));
            if is_whole || text.met_stop_sequence() {
                ending = Ending::Finished;
                break;
            }
        }
        listener.text(text.flush());
        Ok(ending)
    }

    /// Keeps a first call that the model is in two minds about only if it knows exactly which call
    /// it would make.
    async fn settle_doubt(
        &self,
        logits: &mut [f32],
        syntax: &CallSyntax,
        job: &Job,
        tokens: &[u32],
        reader: &Reader,
    ) -> Result<()> {
        let opening = syntax.opening as usize;
        let chance = likelihood(logits, |token| token == syntax.opening);
        if chance >= DOUBT.end {
            return Ok(());
        }
        // After a result, the obvious call is the same one again.
        let follows_prompt =
            job.conversation.messages.last().is_some_and(|message| message["role"] == "user");
        if follows_prompt
            && DOUBT.contains(&chance)
            && self.is_sure_of_call(syntax, job, tokens, reader.fork()).await?
        {
            logits.fill(f32::NEG_INFINITY);
            logits[opening] = 0.0;
        } else {
            logits[opening] = f32::NEG_INFINITY;
        }
        Ok(())
    }

    /// Drafts the call that would follow `start`, and gives up as soon as the model wavers.
    async fn is_sure_of_call(
        &self,
        syntax: &CallSyntax,
        job: &Job,
        start: &[u32],
        mut reader: Reader,
    ) -> Result<bool> {
        let mut tokens = [start, &[syntax.opening]].concat();
        let mut guide =
            Guide::new(&self.grammars, &self.vocabulary, Some(syntax), &job.tools, None)?;
        guide.accept(syntax.opening)?;
        let mut chance = 1.0;
        while chance >= SURE_OF_CALL && tokens.len() < self.network.config().context {
            if guide.has_whole_call() {
                return Ok(true);
            }
            let token = match guide.forced() {
                Some(token) => token,
                None if guide.is_free() || tokens.len() - start.len() > job.max_tokens => {
                    break;
                }
                None => {
                    let logits = self.passes.logits_after(&tokens, &mut reader).await?;
                    let mut allowed = logits.clone();
                    guide.restrict(&mut allowed)?;
                    let best = Sampler::new(&Default::default()).pick(allowed, &[])?;
                    chance *= likelihood(&logits, |token| token == best);
                    best
                }
            };
            tokens.push(token);
            guide.accept(token)?;
        }
        Ok(false)
    }
}

#[derive(PartialEq)]
enum Ending {
    Finished,
    CutOff,
}
