use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Context, Result, ensure};
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use serde::Deserialize;
use serde_json::Value;

use super::Tokenizer;
use crate::LoadError;

/// Breaks up the spelling of a control token in a message until the template has been rendered.
/// It is a Unicode noncharacter, and is doubled where a message has one of its own.
const ESCAPE: char = '\u{FDD0}';

#[derive(Deserialize)]
struct ControlToken {
    id: u32,
    content: String,
}

pub(crate) struct Vocabulary {
    /// Knows no control tokens, so whatever it encodes stays text.
    tokenizer: Tokenizer,
    controls: Vec<ControlToken>,
    control_finder: AhoCorasick,
    trie: TokTrie,
}

impl Vocabulary {
    /// `size` is the number of tokens that the network scores, which may include padding.
    pub(crate) fn new(
        mut definition: Value,
        size: usize,
        end_token: Option<&str>,
        mut end_tokens: Vec<u32>,
    ) -> Result<Self> {
        ensure!(definition["decoder"]["type"] == "ByteLevel", Self::unsupported());
        let mut spellings = llguidance::token_bytes_from_tokenizer_json(&definition)?;
        ensure!(spellings.len() <= size, "the tokenizer has more tokens than the model");
        spellings.resize(size, Vec::new());

        let added = std::mem::replace(&mut definition["added_tokens"], Value::Array(Vec::new()));
        let controls: Vec<ControlToken> = serde_json::from_value(added)?;
        let named_end = controls.iter().find(|token| Some(token.content.as_str()) == end_token);
        end_tokens.extend(named_end.map(|token| token.id));
        end_tokens.retain(|&id| (id as usize) < size);
        let first_end = *end_tokens.first().context("the model names no end-of-text token")?;

        let info = TokRxInfo::new(size.try_into()?, first_end);
        Ok(Self {
            tokenizer: Tokenizer::new(&definition)?,
            control_finder: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(controls.iter().map(|token| &token.content))?,
            controls,
            trie: TokTrie::from(&info, &spellings).with_eos_tokens(&end_tokens),
        })
    }

    pub(crate) fn unsupported() -> LoadError {
        LoadError::Unsupported(
            "the model's tokenizer is not supported; only byte-level BPE is".into(),
        )
    }

    pub(crate) fn is_end(&self, token: u32) -> bool {
        self.trie.eos_tokens().contains(&token)
    }

    /// The text of a token; a special token has none.
    pub(crate) fn spelling(&self, token: u32) -> &[u8] {
        if self.trie.is_special_token(token) { &[] } else { self.trie.token(token) }
    }

    /// Marks `text` so that `encode_prompt` finds no control token in it.
    pub(super) fn escape(&self, text: &str) -> String {
        let mut starts = BTreeSet::new();
        let mut from = 0;
        while let Some(found) = self.control_finder.find(&text.as_bytes()[from..]) {
            starts.insert(from + found.start());
            from += found.start() + 1;
        }
        let mut escaped = String::with_capacity(text.len());
        let mut inside_control = false;
        for (index, character) in text.char_indices() {
            if inside_control || character == ESCAPE {
                escaped.push(ESCAPE);
            }
            escaped.push(character);
            inside_control = starts.contains(&index);
        }
        escaped
    }

    /// Each control token in `text`, and where it stands.
    pub(super) fn controls_in(&self, text: &str) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.control_finder
            .find_iter(text)
            .map(|found| (self.controls[found.pattern().as_usize()].id, found.range()))
    }

    pub(super) fn encode_prompt(&self, prompt: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        let mut done = 0;
        for (control, place) in self.controls_in(prompt) {
            tokens.extend(self.tokenizer.encode(&unescape(&prompt[done..place.start]))?);
            tokens.push(control);
            done = place.end;
        }
        tokens.extend(self.tokenizer.encode(&unescape(&prompt[done..]))?);
        Ok(tokens)
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            // A tokenizer that normalises would respell text that the grammar needs exactly.
            let exact = self
                .tokenizer
                .encode(text)
                .ok()
                .filter(|tokens| self.trie.decode(tokens) == text.as_bytes());
            exact.unwrap_or_else(|| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    std::iter::from_fn(|| match characters.next()? {
        ESCAPE => characters.next(),
        character => Some(character),
    })
    .collect()
}
