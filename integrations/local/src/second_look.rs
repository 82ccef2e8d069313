//! A second look at a pick from a list, where the model wavers between tools or labels.
//!
//! A small model leans to some names whatever it has read. It is better at the reverse question:
//! if the answer were `billing`, how likely is "I was charged twice"? So both chances count.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use llguidance::toktrie::TokenizerEnv;
use serde_json::Value;

use crate::guide::log_likelihood;
use crate::passes::{Passes, Reader};
use crate::text::{CallSyntax, Vocabulary};

/// How likely a label must be to get a second look, beside the favourite.
const LABEL_ODDS: f32 = 0.02;
/// The bar is higher for a tool, since a message can speak of an action that it does not ask for.
const TOOL_ODDS: f32 = 0.1;
/// The favourite's head start, as a natural logarithm.
const HEAD_START: f32 = 1.0;
/// The message is read once more for each item, so both have a limit.
const MOST_ITEMS: usize = 8;
const MOST_TOKENS: usize = 128;
/// A pick and what leads up to it are among this many of a reply's last tokens.
const LONGEST_PICK: usize = 48;

/// The lists that one reply may pick from, and the message that it answers.
pub(crate) struct SecondLook {
    /// The first paragraph of the instructions.
    task: String,
    message: String,
    lists: Vec<List>,
}

struct List {
    /// What a reply has just before the item, such as `"team": "`.
    opening: String,
    items: Vec<Item>,
    least_odds: f32,
}

struct Item {
    name: String,
    /// As a heading over the message: `team: technical support`.
    heading: String,
}

impl SecondLook {
    pub(crate) fn new(instructions: &str, message: &str) -> Self {
        let task = instructions.split("\n\n").next().unwrap_or_default();
        Self { task: task.into(), message: message.into(), lists: Vec::new() }
    }

    /// Adds the tools, in the form that chat templates take.
    pub(crate) fn add_tools(&mut self, tools: &[Value], syntax: &CallSyntax) {
        let item = |tool: &Value| {
            let name = tool["function"]["name"].as_str()?;
            let description = tool["function"]["description"].as_str()?.trim_end_matches('.');
            let heading = format!("intent: {} ({description})", name.replace('_', " "));
            Some(Item { name: name.into(), heading })
        };
        let items = tools.iter().filter_map(item).collect();
        self.lists.push(List { opening: syntax.before_name.clone(), items, least_odds: TOOL_ODDS });
    }

    /// Adds each field of the schema that takes one of several labels. Those in a list are left
    /// out, since each is about only a part of the message.
    pub(crate) fn add_labels(&mut self, schema: &Value) {
        for variant in variants(schema) {
            for (key, field) in variant["properties"].as_object().into_iter().flatten() {
                let labels = variants(field).filter_map(|field| field["enum"].as_array()).flatten();
                let item = |label: &str| Item {
                    name: label.into(),
                    heading: format!("{key}: {label}").replace('_', " "),
                };
                let items: Vec<_> = labels.filter_map(Value::as_str).map(item).collect();
                if items.len() > 1 {
                    let opening = format!("\"{key}\": \"");
                    self.lists.push(List { opening, items, least_odds: LABEL_ODDS });
                }
                self.add_labels(field);
            }
        }
    }

    /// If `reply` is in the middle of a close pick, gives the top score to the token that leads to
    /// the best item.
    pub(crate) async fn settle(
        &self,
        logits: &mut [f32],
        reply: &[u32],
        vocabulary: &Vocabulary,
        passes: &Passes,
    ) -> Result<()> {
        let Some((list, begun)) = self.open_list(reply, vocabulary) else { return Ok(()) };
        let rivals = list.rivals(&begun, logits, vocabulary);
        let items: BTreeSet<usize> = rivals.iter().flat_map(|(_, items)| items).copied().collect();
        // A message that lists the items says nothing about which of them fits.
        let are_all_named = items.iter().all(|item| self.message.contains(&list.items[*item].name));
        if rivals.len() < 2 || !(2..=MOST_ITEMS).contains(&items.len()) || are_all_named {
            return Ok(());
        }
        let message = vocabulary.tokenize(&format!(" {}", self.message));
        if message.len() > MOST_TOKENS {
            return Ok(());
        }
        let (mut fits, mut reader) = (BTreeMap::new(), Reader::default());
        for item in items {
            let heading = format!("{}\n\n{}\nText:", self.task, list.items[item].heading);
            let heading = vocabulary.tokenize(&heading);
            if heading.len() > 2 * MOST_TOKENS {
                return Ok(());
            }
            fits.insert(item, fit(&heading, &message, passes, &mut reader).await?);
        }
        let favourite = rivals[0].0;
        let score = |(token, items): &(usize, Vec<usize>)| {
            let fit = items.iter().map(|item| fits[item]).fold(f32::MIN, f32::max);
            logits[*token] + fit + if *token == favourite { HEAD_START } else { 0.0 }
        };
        let best = rivals.iter().max_by(|a, b| score(a).total_cmp(&score(b)));
        logits.swap(favourite, best.map_or(favourite, |(token, _)| *token));
        Ok(())
    }

    /// The list that the reply is picking from, and as much of the item as it has written.
    fn open_list(&self, reply: &[u32], vocabulary: &Vocabulary) -> Option<(&List, String)> {
        let end = &reply[reply.len().saturating_sub(LONGEST_PICK)..];
        let end = vocabulary.tok_trie().decode_str(end);
        let mut open = self.lists.iter().filter_map(|list| {
            let (_, begun) = end.rsplit_once(&list.opening).filter(|_| !list.opening.is_empty())?;
            let is_open = list.items.iter().any(|item| item.name.starts_with(begun));
            is_open.then(|| (list, begun.to_owned()))
        });
        // Two fields may have one name.
        open.next().filter(|_| open.next().is_none())
    }
}

impl List {
    /// The likely tokens, the favourite first, each with the items that it can lead to. None if the
    /// favourite leads out of the list.
    fn rivals(
        &self,
        begun: &str,
        logits: &[f32],
        vocabulary: &Vocabulary,
    ) -> Vec<(usize, Vec<usize>)> {
        let least = logits.iter().copied().fold(f32::MIN, f32::max) + self.least_odds.ln();
        let mut likely: Vec<_> = (0..logits.len()).filter(|at| logits[*at] >= least).collect();
        likely.sort_by(|a, b| logits[*b].total_cmp(&logits[*a]));
        let leads_to = |token: usize| {
            let written = [begun.as_bytes(), vocabulary.spelling(token as u32)].concat();
            let fits = |item: &usize| {
                let whole = self.items[*item].name.bytes().chain(*b"\"");
                written.len() > begun.len() && whole.zip(&written).all(|(one, other)| one == *other)
            };
            (token, (0..self.items.len()).filter(fits).collect::<Vec<_>>())
        };
        let mut rivals: Vec<_> = likely.into_iter().map(leads_to).collect();
        let has_favourite = rivals.first().is_some_and(|(_, items)| !items.is_empty());
        rivals.retain(|(_, items)| has_favourite && !items.is_empty());
        rivals
    }
}

/// The schema itself, and those of which it takes any.
fn variants(schema: &Value) -> impl Iterator<Item = &Value> {
    std::iter::once(schema).chain(schema["anyOf"].as_array().into_iter().flatten())
}

/// The logarithm of the chance that `message` follows `heading`.
pub(crate) async fn fit(
    heading: &[u32],
    message: &[u32],
    passes: &Passes,
    reader: &mut Reader,
) -> Result<f32> {
    let all = [heading, message].concat();
    reader.expect(&all[..all.len() - 1]);
    let mut sum = 0.0;
    for next in heading.len()..all.len() {
        sum += log_likelihood(&passes.logits_after(&all[..next], reader).await?, all[next]);
    }
    Ok(sum)
}
