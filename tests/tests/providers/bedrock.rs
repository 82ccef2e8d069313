//! Bedrock's Converse API.

use serde_json::{Value, json};
use typed_agent::model::Thinking;
use typed_agent::providers::HttpModel;
use typed_agent::testing::{AutoModel, snapshot};
use typed_agent::{Agent, ErrorKind, Message, Part, ToolCall, ToolResult};
use typed_agent_tests::converse::{STREAM, add_then_answer, calls, frame, frames, say, stop};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{add, assert_mentions, results};

use crate::support::{streamed, text_agent, turns};

const CLAUDE: &str = "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0";
const NOVA: &str = "bedrock:us.amazon.nova-lite-v1:0";

fn hello() -> [Value; 1] {
    [json!({"text": "Hello."})]
}

#[tokio::test]
async fn a_signed_turn_with_calls_goes_back_as_it_came() {
    for method in ["converse", "converse-stream"] {
        let server = Server::start(add_then_answer);
        let agent = text_agent(&server, CLAUDE).tool(add {}).instructions("Add.");
        let agent = agent.settings(|s| s.thinking = Some(Thinking::Low)).build().unwrap();
        let run = agent.run("2 + 3?");
        let run = if method == "converse" { run.await } else { streamed(run).await }.unwrap();
        assert_eq!((&*run.output, results(&run.messages)), ("fünf 😀", vec!["5", "4"]));
        let usage = run.usage;
        assert_eq!(
            (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens),
            (260, 200, 40)
        );
        assert!(usage.cost() > Some(0.0));

        let last = &server.seen()[1];
        assert_eq!(
            last.path,
            format!("/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/{method}")
        );
        assert_mentions(&last.headers, &["authorization: bearer secret-key-123"]);
        assert_eq!(turns(last)[1]["content"], json!(calls()));
        assert_eq!(last.body["additionalModelRequestFields"]["thinking"]["budget_tokens"], 1024);
        // The conversation's cache point has moved to its end.
        let point = json!({"cachePoint": {"type": "default"}});
        assert_eq!(turns(&server.seen()[0])[0]["content"], json!([{"text": "2 + 3?"}, point]));
        assert_eq!(turns(last)[0]["content"], json!([{"text": "2 + 3?"}]));
        assert_eq!((&last.body["system"][1], &turns(last)[2]["content"][2]), (&point, &point));
    }
}

#[tokio::test]
async fn one_familys_reasoning_is_not_sent_to_another() {
    let server = Server::start(add_then_answer);
    let agent = |model| text_agent(&server, model).tool(add {}).build().unwrap();
    let history = agent(CLAUDE).run("2 + 3?").await.unwrap().messages;
    agent(NOVA).run("Again.").history(history).await.unwrap();
    assert!(!server.seen()[2].body.to_string().contains("reasoningContent"));
}

#[tokio::test]
async fn any_history_keeps_to_the_rules_of_converse() {
    let call = ToolCall::new("odd id!", "add", "not JSON");
    let history = [
        Message::assistant("Welcome."),
        Message::assistant(""),
        Message::user(" "),
        Message::user("2 + 3?"),
        Message::reply([Part::Call(call.clone())]),
        Message::Tool { results: vec![ToolResult::error(&call, "")] },
    ];
    let server = Server::start(|seen| say(seen, &hello()));
    for agent in [text_agent(&server, NOVA), text_agent(&server, NOVA).tool(add {})] {
        agent.build().unwrap().run("Go on.").history(history.clone()).await.unwrap();
    }
    for seen in server.seen() {
        for (turn, role) in turns(&seen).iter().zip(["user", "assistant"].iter().cycle()) {
            assert_eq!(turn["role"], *role, "{}", seen.body);
            assert_ne!(turn["content"], json!([]));
        }
        let sent = json!(turns(&seen)).to_string();
        assert!(sent.contains("not JSON") && !sent.contains(r#""text":"""#), "{sent}");
        // Calls are refused unless the request has tools.
        assert_eq!(sent.contains("toolUse"), seen.body.get("toolConfig").is_some());
    }
}

#[tokio::test]
async fn a_stream_is_read_wherever_its_chunks_end_and_never_taken_half() {
    let whole = frames(&hello(), "end_turn").concat();
    let outcome = async |chunks: Vec<Vec<u8>>| {
        let server = Server::scripted([Reply::new(200, STREAM, chunks)]);
        let model = server.model(NOVA).network_retries(0).build().unwrap();
        let agent = text_agent(&server, NOVA).model(model).build().unwrap();
        streamed(agent.run("Hi")).await.map(|run| run.output).map_err(|error| error.kind())
    };
    assert_eq!(outcome(whole.chunks(1).map(Vec::from).collect()).await.unwrap(), "Hello.");
    let before_the_stop: usize = frames(&hello(), "end_turn")[..4].iter().map(Vec::len).sum();
    for place in (0..before_the_stop).step_by(7) {
        assert_eq!(outcome(vec![whole[..place].to_vec()]).await, Err(ErrorKind::Incomplete));
        let mut damaged = whole.clone();
        damaged[place] ^= 1;
        assert_eq!(outcome(vec![damaged]).await, Err(ErrorKind::Protocol));
    }
    let mut endless = [[0xFF; 4], [0; 4]].concat();
    endless.extend(crc32fast::hash(&endless).to_be_bytes());
    assert_eq!(outcome(vec![endless]).await, Err(ErrorKind::TooLarge));
}

#[tokio::test]
async fn an_exception_in_a_stream_is_treated_as_its_status() {
    for (name, requests) in [("throttlingException", 2), ("validationException", 1)] {
        let mut broken = frames(&[json!({"text": "Half"})], "end_turn")[..2].to_vec();
        broken.push(frame(":exception-type", name, &json!({"message": "Not now."})));
        let replies = [broken, frames(&hello(), "end_turn")];
        let server = Server::scripted(replies.map(|frames| Reply::new(200, STREAM, frames)));
        match streamed(text_agent(&server, NOVA).build().unwrap().run("Hi")).await {
            Ok(run) => assert_eq!(run.output, "Hello."),
            Err(error) => assert_mentions(error, &["Not now."]),
        }
        assert_eq!(server.seen().len(), requests);
    }
}

#[tokio::test]
async fn a_reply_that_did_not_end_well_runs_no_tool() {
    let cases = [
        ("max_tokens", ErrorKind::Truncated),
        ("guardrail_intervened", ErrorKind::ContentFilter),
        ("malformed_tool_use", ErrorKind::RetriesExhausted),
        ("a_reason_of_next_year", ErrorKind::Provider),
    ];
    for (reason, kind) in cases {
        let server = Server::start(move |seen| stop(seen, &calls(), reason));
        let agent = text_agent(&server, NOVA).tool(add {}).build().unwrap();
        for outcome in [agent.run("Hi").await, streamed(agent.run("Hi")).await] {
            let error = outcome.unwrap_err();
            assert_eq!((error.kind(), error.usage().tool_calls), (kind, 0));
        }
    }
}

#[tokio::test]
async fn a_refused_cache_point_is_left_out() {
    let refusals = [
        (400, "extraneous key [cachePoint] is not permitted"),
        (403, "You invoked an unsupported model or your request did not allow prompt caching."),
    ];
    for (status, words) in refusals {
        let server =
            Server::start(move |seen| match seen.body.to_string().contains("cachePoint") {
                true => Reply::json(status, json!({"Message": words})),
                false => say(seen, &hello()),
            });
        let agent = text_agent(&server, NOVA).instructions("Greet.").build().unwrap();
        assert_eq!(agent.run("Hi").await.unwrap().output, "Hello.");
    }
}

#[tokio::test]
async fn a_model_that_streams_no_calls_is_asked_for_whole_replies() {
    let server = Server::start(|seen| {
        if seen.path.ends_with("-stream") && seen.body.get("toolConfig").is_some() {
            let words = "This model doesn't support tool use in streaming mode.";
            return Reply::json(400, json!({"message": words}));
        }
        say(seen, &hello())
    });
    let model = server.model("bedrock:us.meta.llama4-scout-17b-instruct-v1:0").build().unwrap();
    let agent: Agent = Agent::builder().model(model).build().unwrap();
    for run in [agent.run("Hi").tool(add {}), agent.run("Hi").tool(add {}), agent.run("Hi")] {
        assert_eq!(streamed(run).await.unwrap().output, "Hello.");
    }
    let is_streamed = server.seen().into_iter().map(|seen| seen.path.ends_with("-stream"));
    assert_eq!(Vec::from_iter(is_streamed), [true, false, false, true]);
}

#[tokio::test]
async fn names_stay_text_in_the_url() {
    let server = Server::start(|seen| say(seen, &hello()));
    let model = "bedrock:arn:aws:bedrock:us-east-1:1:application-inference-profile/a?b#c";
    text_agent(&server, model).build().unwrap().run("Hi").await.unwrap();
    assert_eq!(
        server.seen()[0].path,
        "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fa%3Fb%23c/converse"
    );
    for region in ["example.com/", "us-east-1.example.com#", "", "US East"] {
        let built = HttpModel::builder(NOVA).api_key("key").region(region).build();
        assert_mentions(built.unwrap_err(), &["is no region"]);
    }
}

#[tokio::test]
async fn a_snapshot_needs_no_region() {
    let agent: Agent = Agent::builder().model(AutoModel::new()).tool(add {}).build().unwrap();
    assert_mentions(
        snapshot(agent.run("Hi"), HttpModel::builder(NOVA)).await.unwrap(),
        &["toolSpec"],
    );
}
