use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Attribute;
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use serde_json::{Value, json};
use typed_agent_tests::server::{Reply, Server};

use crate::support::{KEY, calls, command, gpt_says, says, soon};

/// From the prompt, the instructions, the arguments, the result and the answer.
const CONTENT: [&str; 5] =
    ["my teapot", "questions on orders", "\"number\":", "depot in Leeds", "on its way"];

struct Export {
    /// In the order in which they started.
    spans: Vec<Span>,
    /// All that was sent.
    text: String,
}

/// Runs the example against a receiver on loopback.
async fn export(replies: impl IntoIterator<Item = Reply>, trace_content: &str) -> Export {
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let received = bodies.clone();
    let receive = post(async move |body: Bytes| received.lock().unwrap().push(body));
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", socket.local_addr().unwrap());
    tokio::spawn(
        axum::serve(socket, axum::Router::new().route("/v1/traces", receive)).into_future(),
    );

    let model = Server::scripted(replies);
    let mut example = command(env!("CARGO_BIN_EXE_otlp"), &model);
    example.envs([("OTEL_EXPORTER_OTLP_ENDPOINT", &*endpoint), ("TRACE_CONTENT", trace_content)]);
    let output = soon(example.arg("Where is my teapot?").output()).await.unwrap();
    let bodies = bodies.lock().unwrap();
    assert!(!bodies.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(model.seen()[0].headers.contains(KEY));

    let resources = bodies
        .iter()
        .flat_map(|body| ExportTraceServiceRequest::decode(&**body).unwrap().resource_spans);
    let mut spans: Vec<_> =
        resources.flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans).collect();
    spans.sort_by_key(|span| span.start_time_unix_nano);
    Export { spans, text: String::from_utf8_lossy(&bodies.concat()).into_owned() }
}

impl Export {
    /// The spans below `parent`, indented by depth, with the errors of those that failed.
    fn tree(&self, parent: &[u8], indent: &str) -> Vec<String> {
        let lines = |span: &Span| {
            let has_failed =
                span.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error);
            let error = if has_failed {
                format!(" {}", attribute(span, "error.type"))
            } else {
                String::new()
            };
            [
                vec![format!("{indent}{}{error}", span.name)],
                self.tree(&span.span_id, &format!("{indent}  ")),
            ]
            .concat()
        };
        self.spans.iter().filter(|span| span.parent_span_id == parent).flat_map(lines).collect()
    }

    fn first(&self, name: &str) -> &Span {
        self.spans.iter().find(|span| span.name == name).expect(name)
    }
}

fn attribute(span: &Span, key: &str) -> Value {
    let values: Vec<_> = span.attributes.iter().filter(|attribute| attribute.key == key).collect();
    assert!(values.len() <= 1, "{} has {key} twice", span.name);
    match values.first().and_then(|attribute| attribute.value.clone()?.value) {
        Some(Attribute::StringValue(text)) => text.into(),
        Some(Attribute::IntValue(number)) => number.into(),
        Some(Attribute::DoubleValue(number)) => number.into(),
        other => other.map(|other| format!("{other:?}")).into(),
    }
}

fn assert_attributes(span: &Span, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&attribute(span, key), value, "{key} of {}", span.name);
    }
}

/// An overloaded server, a call that is sent back, one that works, and the answer.
fn bumpy_run() -> [Reply; 4] {
    [
        Reply::json(
            503,
            json!({"error": {"message": format!("No room for my teapot with {KEY}")}}),
        ),
        calls("track_order", json!({"number": 8})),
        calls("track_order", json!({"number": 7})),
        says("It is on its way."),
    ]
}

#[tokio::test]
async fn spans_arrive_with_their_names_parents_and_attributes_and_no_content() {
    let export = export(bumpy_run(), "").await;
    let tree = [
        "ticket",
        "  invoke_workflow Answer",
        "    workflow_step Support",
        "      invoke_agent Support",
        "        chat mock",
        "        execute_tool track_order \"ModelRetry\"",
        "        chat mock",
        "        execute_tool track_order",
        "        chat mock",
        "    workflow_step sign",
    ];
    assert_eq!(export.tree(&[], ""), tree);
    assert!(export.spans.iter().all(|span| span.trace_id == export.spans[0].trace_id));

    let workflow =
        json!({"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "Answer"});
    assert_attributes(export.first("invoke_workflow Answer"), workflow);
    assert_attributes(
        export.first("workflow_step sign"),
        json!({"workflow.step.name": "sign", "workflow.step.path": "1"}),
    );
    let run = json!({
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "Support",
        "gen_ai.usage.input_tokens": 90,
        "gen_ai.usage.output_tokens": 21,
        "gen_ai.usage.cache_read.input_tokens": 0,
        "gen_ai.usage.cost": null,
        "typed_agent.requests": 3,
    });
    assert_attributes(export.first("invoke_agent Support"), run);
    let request = json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "mock",
        "gen_ai.response.finish_reasons": "[\"tool_call\"]",
        "gen_ai.usage.input_tokens": 30,
        "gen_ai.usage.output_tokens": 7,
        "http.request.resend_count": 1,
    });
    assert_attributes(export.first("chat mock"), request);
    assert_eq!(export.first("chat mock").kind(), SpanKind::Client);
    let call = json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "track_order",
        "gen_ai.tool.call.id": "call-1",
        "typed_agent.retry": 0,
    });
    assert_attributes(export.first("execute_tool track_order"), call);

    for private in CONTENT.into_iter().chain([KEY, "no order 8"]) {
        assert!(!export.text.contains(private), "{private} was exported");
    }
}

#[tokio::test]
async fn content_is_exported_on_request_and_the_key_never() {
    let export = export(bumpy_run(), "1").await;
    for content in CONTENT {
        assert!(export.text.contains(content), "{content} was not exported");
    }
    assert!(!export.text.contains(KEY));
}

#[tokio::test]
async fn a_failure_marks_every_span_above_it_without_its_message() {
    let refusal = Reply::json(
        401,
        json!({"error": {"message": format!("{KEY} may not ask about my teapot")}}),
    );
    let export = export([refusal], "").await;
    let tree = [
        "ticket",
        "  invoke_workflow Answer \"Provider\"",
        "    workflow_step Support \"Provider\"",
        "      invoke_agent Support \"Provider\"",
        "        chat mock \"Provider\"",
    ];
    assert_eq!(export.tree(&[], ""), tree);
    assert!(!export.text.contains(KEY) && !export.text.contains("teapot"));
}

#[tokio::test]
async fn a_resend_is_counted_once_however_often_it_happens() {
    let busy = || Reply::json(503, json!({})).header("retry-after", "0");
    let export = export([busy(), busy(), says("Hello.")], "").await;
    assert_attributes(export.first("chat mock"), json!({"http.request.resend_count": 2}));
}

#[tokio::test]
async fn a_known_cost_is_on_the_request_and_on_the_run() {
    let export = export([gpt_says("It is on its way.")], "").await;
    for span in ["chat mock", "invoke_agent Support"] {
        assert_attributes(export.first(span), json!({"gen_ai.usage.cost": 0.000145}));
    }
}
