//! Holds a reply, or a call in it, to a JSON Schema.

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
        self.constraint(TopLevelGrammar::from_json_schema(with_layout(schema.clone())))
    }

    /// A call's arguments between two texts. Keys may come in any order or be left out, since a
    /// model has an order of its own, and an argument that it is made to write is one that it makes
    /// up.
    pub(crate) fn compile_call(
        &self,
        before: &str,
        schema: &Value,
        after: &str,
    ) -> Result<Constraint<'_>> {
        let literal = |text: &str| Value::from(text).to_string();
        let mut lark = format!("start: {} arguments {}\n", literal(before), literal(after));
        match schema["properties"]
            .as_object()
            .filter(|fields| !fields.is_empty() && schema["additionalProperties"] == false)
        {
            None => lark += &format!("arguments: %json {}\n", with_layout(schema.clone())),
            Some(fields) => {
                let key = |(index, name): (usize, &String)| {
                    format!("{} value{index}", literal(&format!("{}: ", literal(name))))
                };
                let entries: Vec<_> = fields.keys().enumerate().map(key).collect();
                lark += &format!(
                    "arguments: \"{{\" (entry (\", \" entry)*)? \"}}\"\nentry: {}\n",
                    entries.join(" | ")
                );
                for (index, field) in fields.values().enumerate() {
                    let mut field = with_layout(field.clone());
                    if let Some(definitions) = schema.get("$defs") {
                        field["$defs"] = definitions.clone();
                    }
                    lark += &format!("value{index}: %json {field}\n");
                }
            }
        }
        self.constraint(TopLevelGrammar::from_lark(lark))
    }

    fn constraint(&self, grammar: TopLevelGrammar) -> Result<Constraint<'_>> {
        let parser = self
            .factory
            .create_parser(grammar)
            .context("the schema cannot be turned into a grammar")?;
        Ok(Constraint { matcher: Matcher::new(Ok(parser)), vocabulary: &self.vocabulary })
    }
}

fn with_layout(schema: Value) -> Value {
    let mut schema = if schema.is_object() { schema } else { json!({"allOf": [schema]}) };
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
    schema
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
