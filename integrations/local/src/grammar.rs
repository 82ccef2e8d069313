//! Holds a reply to a JSON Schema.

use std::sync::Arc;

use anyhow::{Context, Result};
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{SimpleVob, TokEnv, TokenizerEnv};
use llguidance::{JsonCompileOptions, Matcher, ParserFactory};
use serde_json::{Value, json};

use crate::text::Vocabulary;

pub(crate) struct GrammarCompiler {
    factory: ParserFactory,
    vocabulary: Arc<Vocabulary>,
}

impl GrammarCompiler {
    pub(crate) fn new(vocabulary: Arc<Vocabulary>) -> Result<Self> {
        let mut factory = ParserFactory::new_simple(&(vocabulary.clone() as TokEnv))?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self { factory, vocabulary })
    }

    pub(crate) fn compile(&self, schema: &Value) -> Result<Constraint<'_>> {
        let mut schema = if schema.is_object() { schema.clone() } else { json!({"allOf": [schema]}) };
        let options = JsonCompileOptions {
            // One fixed layout, the commonest in training data, lets the grammar force the most.
            item_separator: ", ".into(),
            key_separator: ": ".into(),
            whitespace_flexible: false,
            // The agent validates the reply, so a grammar that allows too much is still of use.
            coerce_one_of: true,
            lenient: true,
            ..JsonCompileOptions::default()
        };
        options.apply_to(&mut schema);
        let parser = self.factory.create_parser(TopLevelGrammar::from_json_schema(schema));
        let parser = parser.context("the schema cannot be turned into a grammar")?;
        Ok(Constraint { matcher: Matcher::new(Ok(parser)), vocabulary: &self.vocabulary })
    }
}

/// The state of one reply under a grammar.
pub(crate) struct Constraint<'a> {
    matcher: Matcher,
    vocabulary: &'a Vocabulary,
}

impl Constraint<'_> {
    /// The next tokens, where the grammar leaves no choice. They stop short of a token that could
    /// merge with what the model writes next.
    pub(crate) fn forced(&mut self) -> Vec<u32> {
        self.matcher.compute_ff_tokens()
    }

    pub(crate) fn allowed(&mut self) -> Result<SimpleVob> {
        let pending = self.matcher.compute_ff_bytes();
        let mut allowed = self.matcher.compute_mask()?;
        // A model that wants a number where a string must open would take the bare space of ` "`.
        // The quote would then stand where the model has only seen it as part of a token such as
        // `".`, which damages the value. So required text is never split finer than usual.
        if let Some(&usual) = self.vocabulary.tokenize_bytes(&pending).first()
            && allowed.is_allowed(usual)
        {
            let spelling = self.vocabulary.spelling(usual);
            for len in 1..spelling.len() {
                if let Some(fragment) = self.vocabulary.tok_trie().token_id(&spelling[..len]) {
                    allowed.disallow_token(fragment);
                }
            }
        }
        Ok(allowed)
    }

    pub(crate) fn accept(&mut self, token: u32) -> Result<()> {
        self.matcher.consume_token(token)
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.matcher.is_stopped() && !self.matcher.is_error()
    }
}
