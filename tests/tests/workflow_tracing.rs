//! The spans of a workflow. A file of its own, since a subscriber's interest is process-wide.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use typed_agent::testing::AutoModel;
use typed_agent::{agent, step, workflow};

/// Each span, as its name and fields.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

fn append_to(line: &mut String) -> impl FnMut(&Field, &dyn Debug) {
    move |field, value| write!(line, " {field}={value:?}").unwrap()
}

impl Subscriber for Spans {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let (mut spans, mut line) = (self.0.lock().unwrap(), span.metadata().name().to_owned());
        span.record(&mut append_to(&mut line));
        spans.push(line);
        Id::from_u64(spans.len() as u64)
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        values.record(&mut append_to(&mut self.0.lock().unwrap()[span.into_u64() as usize - 1]));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Case {
    detail: String,
}

#[agent(state = Case, instructions = "Consider {detail}.")]
struct Reader;

#[step(state = Case)]
async fn reject(detail: &str) -> anyhow::Result<()> {
    anyhow::bail!("cannot file {detail}")
}

#[workflow(state = Case, steps = [Reader, reject])]
struct File;

#[tokio::test]
async fn each_step_is_a_span_without_state_or_prompt() {
    let spans = Spans::default();
    let _guard = tracing::subscriber::set_default(spans.clone());

    let workflow = File::builder().model(AutoModel::new()).build().unwrap();
    workflow.run("A secret prompt", Case { detail: "a secret".into() }).await.unwrap_err();

    let spans = spans.0.lock().unwrap();
    assert!(
        spans[0].starts_with("invoke_workflow") && !spans.concat().contains("secret"),
        "{spans:?}"
    );
    let steps: Vec<_> = spans.iter().filter(|span| span.starts_with("workflow_step")).collect();
    assert!(
        steps[0].ends_with(r#"workflow.step.name="Reader" workflow.step.path="0""#),
        "{steps:?}"
    );
    assert!(
        steps[1].ends_with(
            r#"workflow.step.name="reject" workflow.step.path="1" error.type="Callback" otel.status_code="ERROR""#
        ),
        "{steps:?}"
    );
}
