use std::sync::Mutex;

use anyhow::Result;
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::model::{Delta, Request, Settings, Sink};
use typed_agent::{Agent, ErrorKind, Message, Model, Prompt, agent};

use super::assert_mentions;
use super::tiny::Tiny;
use crate::LocalModel;

async fn model() -> Result<LocalModel> {
    let tiny = Tiny::llama();
    Ok(LocalModel::load("tiny", &tiny.folder()).await?)
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Verdict {
    urgent: bool,
}

#[agent(output = Verdict)]
struct Triage;

#[tokio::test]
async fn concurrent_runs_each_return_a_typed_value_at_the_first_attempt() -> Result<()> {
    let agent = Triage::builder().model(model().await?).build()?;
    let run = || agent.run("The roof leaks.").into_future();
    let (first, second) = tokio::try_join!(run(), run())?;
    assert_eq!(first.output, second.output);
    assert_eq!((first.usage.requests, second.usage.requests), (1, 1));
    assert_eq!(
        first.usage.cached_tokens + second.usage.cached_tokens,
        first.usage.input_tokens - 1
    );
    Ok(())
}

#[tokio::test]
async fn a_dropped_run_frees_the_model_for_the_next() -> Result<()> {
    let agent = Agent::<(), String>::builder().model(model().await?).max_tokens(1).build()?;
    let prompt = "a".repeat(2000);
    assert!(agent.run(&prompt).into_future().now_or_never().is_none());
    let usage = agent.run(&prompt).await.map_or_else(|error| error.usage(), |run| run.usage);
    // Had the first request gone on, this one would have found its whole prompt computed.
    assert!(usage.input_tokens > 2000 && usage.cached_tokens < 1900, "{usage:?}");
    Ok(())
}

#[tokio::test]
async fn the_streamed_pieces_make_up_the_reply() -> Result<()> {
    #[derive(Default)]
    struct Pieces(Mutex<Vec<String>>);

    impl Sink for Pieces {
        fn send(&self, delta: Delta<'_>) {
            if let Delta::Text(text) = delta {
                self.0.lock().unwrap().push(text.to_owned());
            }
        }
    }

    let (pieces, messages, mut settings) =
        (Pieces::default(), [Message::user("Hi")], Settings::default());
    settings.max_tokens = Some(20);
    let request = Request::new("", &messages).with_settings(&settings).with_sink(&pieces);
    let response = model().await?.request(request).await?;
    let pieces = pieces.0.into_inner()?;
    assert!(pieces.len() > 1);
    assert_eq!(pieces.concat(), response.answer());
    Ok(())
}

#[tokio::test]
async fn a_prompt_past_the_context_and_an_image_are_refused() -> Result<()> {
    let model = model().await?;
    for (prompt, kind, mention) in [
        (Prompt::from("a".repeat(3000)), ErrorKind::ContextOverflow, "context of 2048"),
        (Prompt::from("Look").image("image/png", [0]), ErrorKind::Config, "only text"),
    ] {
        let error = model.request(Request::new("", &[Message::user(prompt)])).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_mentions(&error.to_string(), mention);
    }
    Ok(())
}
