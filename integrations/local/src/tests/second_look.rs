use anyhow::Result;
use llguidance::toktrie::TokenizerEnv;
use serde_json::json;

use super::generation::{finish, vocabulary};
use super::tiny::Tiny;
use crate::guide::log_likelihood;
use crate::passes::Reader;
use crate::second_look::{SecondLook, fit};

const MESSAGE: &str = "I was charged twice for March, and I would like one of the payments back.";
const LABELS: [&str; 2] = ["billing", "shipping_and_returns"];

#[test]
fn a_message_read_at_once_is_as_likely_as_one_read_token_by_token() -> Result<()> {
    let (engine, vocabulary) = (Tiny::llama().engine()?, vocabulary()?);
    let message = vocabulary.tokenize(MESSAGE);
    let mut reused = Reader::default();
    // The long heading leaves no room in its pass for all of the message.
    for heading in ["team: a".into(), "team: b".into(), "team: c".repeat(12)] {
        let mut read = vocabulary.tokenize(&heading);
        let passes = engine.passes.count();
        let at_once = finish(&engine, fit(&read, &message, &engine.passes, &mut reused))?;
        assert!(engine.passes.count() - passes <= 2);
        let (mut sum, mut reader) = (0.0, Reader::default());
        for token in &message {
            let logits = finish(&engine, engine.passes.logits_after(&read, &mut reader))?;
            sum += log_likelihood(&logits, *token);
            read.push(*token);
        }
        assert_eq!(at_once, sum);
    }
    Ok(())
}

#[test]
fn a_close_pick_goes_to_the_label_that_explains_the_message_and_a_clear_one_stands() -> Result<()> {
    let (engine, vocabulary) = (Tiny::llama().engine()?, vocabulary()?);
    let mut look = SecondLook::new("Sort.", MESSAGE);
    look.add_labels(&json!({"properties": {"team": {"enum": LABELS}}}));
    let starts = LABELS.map(|label| vocabulary.tokenize(label)[0] as usize);
    let pick = |reply: &str, favourite: usize, lead: f32| -> Result<usize> {
        let mut logits = vec![-100.0; 272];
        (logits[starts[favourite]], logits[starts[1 - favourite]]) = (lead, 0.0);
        let reply = vocabulary.tokenize(reply);
        finish(&engine, look.settle(&mut logits, &reply, &vocabulary, &engine.passes))?;
        Ok(usize::from(logits[starts[1]] > logits[starts[0]]))
    };
    let open = r#"{"team": ""#;
    let better = pick(open, 0, 0.01)?;
    assert_eq!(pick(open, 1, 0.01)?, better);
    let passes = engine.passes.count();
    assert_eq!(pick(open, 1 - better, 5.0)?, 1 - better);
    assert_eq!(pick(r#"{"note": ""#, 1 - better, 0.01)?, 1 - better);
    assert_eq!(engine.passes.count(), passes);
    Ok(())
}
