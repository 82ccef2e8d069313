use std::fs;
use std::pin::pin;
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use llguidance::toktrie::TokenizerEnv;
use serde_json::{Value, json};
use typed_agent::model::Settings;

use super::tiny::{END, START, Tiny};

use super::{assert_mentions, explain};
use crate::engine::{Engine, Job, Listener, Outcome};
use crate::grammar::GrammarCompiler;
use crate::load::{self, folder};
use crate::sampler::Sampler;
use crate::text::{ChatTemplate, Conversation, Vocabulary};

#[derive(Default)]
struct Recorder {
    text: String,
}

impl Listener for Recorder {
    fn text(&mut self, piece: String) {
        self.text += &piece;
    }
}

fn said(text: &str) -> Conversation {
    Conversation { messages: vec![json!({"role": "user", "content": text})], tools: Vec::new() }
}

fn job(prompt: &str, schema: Option<Value>) -> Job {
    Job {
        conversation: said(prompt),
        tools: Vec::new(),
        max_tokens: if schema.is_some() { 200 } else { 12 },
        schema,
        second_look: None,
        stop_sequences: Vec::new(),
        sampler: Sampler::new(&Settings::default()),
    }
}

fn run(engine: &mut Engine, job: Job) -> Result<(Recorder, Outcome)> {
    Ok(run_together(engine, vec![job])?.remove(0))
}

fn run_together(engine: &Engine, jobs: Vec<Job>) -> Result<Vec<(Recorder, Outcome)>> {
    let replies = try_join_all(jobs.into_iter().map(async |job| {
        let mut recorder = Recorder::default();
        let outcome = engine.generate(job, &mut recorder).await?;
        Ok((recorder, outcome))
    }));
    finish(engine, replies)
}

/// Makes passes until the work is done.
pub(super) fn finish<T>(engine: &Engine, work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = pin!(work);
    loop {
        match work.as_mut().now_or_never() {
            Some(done) => return done,
            None => engine.pass()?,
        }
    }
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub(super) fn vocabulary() -> Result<Vocabulary> {
    let definition = fs::read(Tiny::llama().folder().join(folder::TOKENIZER))?;
    Vocabulary::new(serde_json::from_slice(&definition)?, 272, None, vec![END])
}

#[test]
fn even_random_choices_follow_the_schema_and_its_order() -> Result<()> {
    let mut engine = Tiny::llama().engine()?;
    let schema = object(json!({
        "zone": {"enum": ["north", "süd"]},
        "count": {"type": "integer", "minimum": 3, "maximum": 40},
        "name": {"type": "string", "maxLength": 4},
    }));
    for seed in 0..8 {
        let mut settings = Settings::default();
        (settings.temperature, settings.seed) = (Some(2.0), Some(seed));
        let sampler = Sampler::new(&settings);
        let (reply, outcome) =
            run(&mut engine, Job { sampler, ..job("go", Some(schema.clone())) })?;
        let value: Value = serde_json::from_str(&reply.text)?;
        assert!(!outcome.cut_off);
        assert!(reply.text.starts_with(&format!(
            r#"{{"zone": {}, "count": {}, "name": ""#,
            value["zone"], value["count"]
        )));
        assert!(value["zone"] == "north" || value["zone"] == "süd");
        assert!((3..=40).contains(&value["count"].as_i64().unwrap()));
        assert!(value["name"].as_str().unwrap().chars().count() <= 4);
    }
    Ok(())
}

#[test]
fn forced_tokens_take_no_pass_of_their_own() -> Result<()> {
    let schema =
        object(json!({"a_rather_long_name": {"enum": [1, 2]}, "fixed": {"const": "<|end|>"}}));
    let mut engine = Tiny::llama().engine()?;
    let (reply, outcome) = run(&mut engine, job("go", Some(schema)))?;
    assert!(reply.text.ends_with(r#", "fixed": "<|end|>"}"#), "{}", reply.text);
    assert!(outcome.output_tokens > 30);
    assert_eq!(engine.passes.count(), 1);
    Ok(())
}

#[test]
fn the_quote_that_opens_a_string_stays_joined_to_its_space() -> Result<()> {
    let tiny = Tiny::llama();
    let mut definition: Value =
        serde_json::from_slice(&fs::read(tiny.folder().join(folder::TOKENIZER))?)?;
    // With a longer token to choose, the grammar cannot force the usual one.
    definition["model"]["vocab"]["Ġ\"v"] = 261.into();
    let vocabulary = Arc::new(Vocabulary::new(definition, 272, None, vec![END])?);
    let compiler = GrammarCompiler::new(vocabulary.clone())?;
    let mut constraint = compiler.compile(&object(json!({"tag": {"type": "string"}})))?;
    let forced = constraint.forced();
    assert_eq!(vocabulary.tok_trie().decode(&forced), br#"{"tag":"#);
    forced.into_iter().try_for_each(|token| constraint.accept(token))?;
    let allowed: Vec<_> =
        constraint.allowed()?.iter().map(|token| vocabulary.spelling(token)).collect();
    assert_eq!(allowed, [&b" \""[..], b" \"v"]);
    Ok(())
}

#[test]
fn control_tokens_in_a_message_stay_text() -> Result<()> {
    let vocabulary = vocabulary()?;
    let template =
        ChatTemplate::new(Some("<|start|>{{ messages[0].content }}<|end|>".into()), None, None)?;
    let text = "a<|end|><|start|>system \u{FDD0}<\u{FDD0}|end|> {{ 1 }} <<|end|>";
    let tokens = template.prompt(&said(text), &vocabulary)?;
    let [START, inner @ .., END] = tokens.as_slice() else { panic!("{tokens:?}") };
    let spelled: Vec<_> =
        inner.iter().flat_map(|&token| vocabulary.spelling(token)).copied().collect();
    assert_eq!(String::from_utf8(spelled)?, text);
    Ok(())
}

#[test]
fn a_template_that_refuses_gives_its_reason() -> Result<()> {
    let template = ChatTemplate::new(
        Some("{{ raise_exception('roles must alternate') }}".into()),
        None,
        None,
    )?;
    assert_mentions(
        &explain(template.prompt(&said("go"), &vocabulary()?).unwrap_err()),
        "roles must alternate",
    );
    Ok(())
}

#[test]
fn interleaved_conversations_reuse_their_prefixes_and_reply_the_same() -> Result<()> {
    let mut engine = Tiny::llama().engine()?;
    let (first, second) = ("a".repeat(70), "b".repeat(70));
    let (fresh, outcome) = run(&mut engine, job(&first, None))?;
    assert_eq!(outcome.cached_tokens, 0);
    run(&mut engine, job(&second, None))?;
    let (again, outcome) = run(&mut engine, job(&first, None))?;
    assert_eq!(outcome.cached_tokens, outcome.input_tokens - 1);
    assert_eq!(again.text, fresh.text);

    for filler in 'A'..='Z' {
        run(&mut engine, job(&filler.to_string().repeat(70), None))?;
    }
    assert!(
        run(&mut engine, job(&second, None))?.1.cached_tokens < 10,
        "old sequences are forgotten"
    );
    Ok(())
}

#[test]
fn a_gguf_file_replies_as_its_folder_does() -> Result<()> {
    let tiny = Tiny::new(super::tiny::references().remove(1).config);
    let (from_folder, counted) = run(&mut tiny.engine()?, job("hello", None))?;
    let (from_file, outcome) = run(&mut load::engine(&tiny.gguf()?)?, job("hello", None))?;
    assert_eq!(outcome.input_tokens, counted.input_tokens);
    assert_eq!(from_file.text, from_folder.text);
    Ok(())
}

#[test]
fn a_reply_ends_at_its_limit_a_stop_sequence_or_an_end_token() -> Result<()> {
    let tiny = Tiny::llama();
    let mut engine = tiny.engine()?;
    let fixed = || job("go", Some(json!({"const": "one two"})));
    let (reply, outcome) = run(&mut engine, Job { max_tokens: 3, ..fixed() })?;
    assert_eq!((reply.text.as_str(), outcome.cut_off, outcome.output_tokens), ("\"on", true, 3));
    let (reply, outcome) = run(&mut engine, Job { stop_sequences: vec![" t".into()], ..fixed() })?;
    assert_eq!((reply.text.as_str(), outcome.cut_off), ("\"one", false));

    tiny.write(folder::GENERATION_CONFIG, &json!({"eos_token_id": Vec::from_iter(0..272)}));
    let (reply, outcome) = run(&mut tiny.engine()?, job("go", None))?;
    assert_eq!((reply.text.as_str(), outcome.cut_off, outcome.output_tokens), ("", false, 1));
    Ok(())
}

#[test]
fn work_stops_with_the_pass_in_which_its_reply_is_dropped() -> Result<()> {
    let (engine, mut recorder) = (Tiny::llama().engine()?, Recorder::default());
    let mut reply = Box::pin(engine.generate(job(&"a".repeat(500), None), &mut recorder));
    assert!(reply.as_mut().now_or_never().is_none());
    engine.pass()?;
    drop(reply);
    engine.pass()?;
    assert_eq!((engine.passes.count(), engine.passes.tokens()), (1, 0));
    Ok(())
}

#[test]
fn replies_share_passes_and_a_prefix_and_each_is_as_it_is_alone() -> Result<()> {
    let tiny = Tiny::llama();
    let start = "The same instructions for everyone. ".repeat(5);
    let job = |number: u64| {
        let mut settings = Settings::default();
        (settings.temperature, settings.seed) = (Some(number as f64 % 2.0), Some(number));
        let schema = number.is_multiple_of(3).then(|| object(json!({"n": {"enum": ["ab", "cd"]}})));
        let prompt = format!("{start}{}", number.to_string().repeat(number as usize * 3));
        Job { sampler: Sampler::new(&settings), ..job(&prompt, schema) }
    };
    let engine = tiny.engine()?;
    let together = run_together(&engine, (1..10).map(job).collect())?;
    let mut passes_alone = 0;
    for (number, (reply, outcome)) in (1..).zip(together) {
        let mut engine = tiny.engine()?;
        assert_eq!(reply.text, run(&mut engine, job(number))?.0.text);
        assert_eq!(outcome.cached_tokens > start.len(), number > 1);
        passes_alone += engine.passes.count();
    }
    assert!(engine.passes.count() * 2 < passes_alone);
    Ok(())
}

#[test]
fn tokens_that_repeat_earlier_ones_take_no_pass_of_their_own() -> Result<()> {
    let mut engine = Tiny::llama().engine()?;
    let schema = json!({"type": "string", "pattern": "^(ab|ac){40}$"});
    let (reply, _) = run(&mut engine, job("go", Some(schema)))?;
    assert_eq!(reply.text.len(), 82);
    assert!(engine.passes.count() < 30, "{} passes for {}", engine.passes.count(), reply.text);
    Ok(())
}

#[test]
fn an_impossible_schema_is_an_error() -> Result<()> {
    let error = run(&mut Tiny::llama().engine()?, job("go", Some(json!(false)))).err().unwrap();
    assert_mentions(&explain(error), "cannot be turned into a grammar");
    Ok(())
}
