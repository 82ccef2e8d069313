//! Decides which tokens may come next in a reply.
//!
//! A reply under a schema is held to it from its first token. Any other is free, until the model
//! itself begins a call and names a tool. That tool's grammar then keeps the arguments valid, but
//! never overrules the model: a name or a value that it has no room for is written as the model
//! wants it, and the run sends the call back.

use std::collections::VecDeque;

use anyhow::Result;
use llguidance::toktrie::{SimpleVob, TokenizerEnv};
use serde_json::Value;

use crate::grammar::{Constraint, GrammarCompiler};
use crate::text::{CallSyntax, Vocabulary};

/// A call leaves its grammar once the model finds all that the grammar allows less likely than
/// this.
const LEAST_AGREEMENT: f32 = 0.01;

pub(crate) struct Guide<'a> {
    grammars: &'a GrammarCompiler,
    vocabulary: &'a Vocabulary,
    /// `None` if the request has no tools.
    syntax: Option<&'a CallSyntax>,
    /// Each tool's name and schema.
    tools: &'a [(String, Value)],
    state: State<'a>,
    forced: VecDeque<u32>,
    has_whole_call: bool,
}

enum State<'a> {
    Free,
    Schema(Constraint<'a>),
    /// With the tokens since the call's opening.
    Name(Vec<u32>),
    Arguments(Constraint<'a>),
}

impl<'a> Guide<'a> {
    pub(crate) fn new(
        grammars: &'a GrammarCompiler,
        vocabulary: &'a Vocabulary,
        syntax: Option<&'a CallSyntax>,
        tools: &'a [(String, Value)],
        schema: Option<&Value>,
    ) -> Result<Self> {
        let state = schema
            .map(|schema| grammars.compile(schema))
            .transpose()?
            .map_or(State::Free, State::Schema);
        Ok(Self {
            grammars,
            vocabulary,
            syntax,
            tools,
            state,
            forced: VecDeque::new(),
            has_whole_call: false,
        })
    }

    /// Whether a call has kept to its tool's grammar to the end.
    pub(crate) fn has_whole_call(&self) -> bool {
        self.has_whole_call
    }

    pub(crate) fn is_free(&self) -> bool {
        matches!(self.state, State::Free)
    }

    /// The next token, if the model has no choice.
    pub(crate) fn forced(&mut self) -> Option<u32> {
        if let (State::Schema(constraint) | State::Arguments(constraint), true) =
            (&mut self.state, self.forced.is_empty())
        {
            self.forced = constraint.forced().into();
        }
        self.forced.pop_front()
    }

    /// Takes out of `logits` the tokens that may not come next.
    pub(crate) fn restrict(&mut self, logits: &mut [f32]) -> Result<()> {
        match &mut self.state {
            State::Schema(constraint) => keep_only(&constraint.allowed()?, logits),
            State::Arguments(constraint) => {
                let allowed = constraint.allowed()?;
                if likelihood(logits, |token| allowed.is_allowed(token)) < LEAST_AGREEMENT {
                    self.state = State::Free;
                } else {
                    keep_only(&allowed, logits);
                }
            }
            State::Free | State::Name(_) => {}
        }
        Ok(())
    }

    /// Returns whether the reply is whole.
    pub(crate) fn accept(&mut self, token: u32) -> Result<bool> {
        match (&mut self.state, self.syntax) {
            (State::Schema(constraint), _) => {
                return constraint.accept(token).map(|()| constraint.is_complete());
            }
            (State::Arguments(constraint), _) => {
                constraint.accept(token)?;
                if constraint.is_complete() {
                    self.has_whole_call = true;
                    self.state = State::Free;
                }
            }
            (State::Free, Some(syntax)) if token == syntax.opening => {
                self.state = State::Name(Vec::new());
                // The last token may merge with the name.
                self.forced = self.vocabulary.tokenize(&syntax.before_name).into();
                self.forced.pop_back();
            }
            (State::Name(tokens), Some(syntax)) => {
                tokens.push(token);
                let tokens = std::mem::take(tokens);
                self.state = self.after_name(tokens, syntax);
            }
            _ => {}
        }
        Ok(false)
    }

    fn after_name(&self, tokens: Vec<u32>, syntax: &CallSyntax) -> State<'a> {
        let written = self.vocabulary.tok_trie().decode(&tokens);
        let starts = self.tools.iter().map(|(name, schema)| {
            (
                format!("{}{name}{}", syntax.before_name, syntax.before_arguments),
                syntax.before_name.len() + name.len(),
                schema,
            )
        });
        let mut is_undecided = false;
        for (start, name_end, schema) in starts {
            let is_compatible =
                start.as_bytes().iter().zip(&written).all(|(expected, found)| expected == found);
            is_undecided |= is_compatible;
            if is_compatible && written.len() > name_end {
                let constraint = self
                    .grammars
                    .compile_call(&start, schema, &syntax.after_arguments)
                    .and_then(|mut constraint| {
                        tokens
                            .iter()
                            .try_for_each(|token| constraint.accept(*token))
                            .map(|()| constraint)
                    });
                // The run still checks the arguments of a tool whose schema has no grammar.
                return constraint.map_or(State::Free, State::Arguments);
            }
        }
        if is_undecided { State::Name(tokens) } else { State::Free }
    }
}

fn keep_only(allowed: &SimpleVob, logits: &mut [f32]) {
    for (token, logit) in (0..).zip(logits) {
        if !allowed.is_allowed(token) {
            *logit = f32::NEG_INFINITY;
        }
    }
}

/// The probability that the model gives to these tokens together.
pub(crate) fn likelihood(logits: &[f32], is_counted: impl Fn(u32) -> bool) -> f32 {
    let (_, weights) = weights(logits);
    let (mut counted, mut all) = (0.0, 0.0);
    for (token, weight) in weights {
        all += weight;
        counted += if is_counted(token) { weight } else { 0.0 };
    }
    counted / all
}

/// The logarithm of one token's probability, however small that is.
pub(crate) fn log_likelihood(logits: &[f32], token: u32) -> f32 {
    let (highest, weights) = weights(logits);
    logits[token as usize] - highest - weights.map(|(_, weight)| weight).sum::<f32>().ln()
}

/// The highest score, and how likely each token is beside the one that has it.
fn weights(logits: &[f32]) -> (f32, impl Iterator<Item = (u32, f32)>) {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    // The rest weigh too little to be worth an exponential each.
    let likely = (0..).zip(logits).filter(move |(_, logit)| **logit > highest - 12.0);
    (highest, likely.map(move |(token, logit)| (token, (logit - highest).exp())))
}
