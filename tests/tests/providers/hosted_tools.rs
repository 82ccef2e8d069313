//! Tools that providers run themselves.

use serde_json::{Value, json};
use typed_agent::HostedStage::{Called, Failed, Returned};
use typed_agent::HostedTool::{self, CodeExecution, WebFetch, WebSearch};
use typed_agent::model::Fallback;
use typed_agent::testing::{AutoModel, Cassette};
use typed_agent::{Agent, AgentBuilder, ErrorKind, Event, Message, OutputMode, Part, agent};
use typed_agent_tests::hosted::{SOURCE, claude, claude_findings, claude_search, research};
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{add, assert_mentions, events, streamed_text};

use crate::support::{Said, refuse, say, text, text_agent, turns};

const CLAUDE: &str = "anthropic:claude-haiku-4-5";
const MODELS: [&str; 3] = [CLAUDE, "openai:gpt-5", "google:gemini-3-flash-preview"];

fn researcher(server: &Server, model: &str) -> AgentBuilder {
    text_agent(server, model).hosted_tools([WebSearch, CodeExecution, WebSearch]).tool(add {})
}

fn steps(events: &[Event]) -> Vec<(HostedTool, typed_agent::HostedStage, &str)> {
    let steps = events.iter().filter_map(|event| match event {
        Event::Hosted(step) => Some((step.tool, step.stage, &*step.text)),
        _ => None,
    });
    steps.collect()
}

#[tokio::test]
async fn their_work_shows_as_events_and_their_sources_reach_the_result() {
    for model in MODELS {
        let server = Server::start(research);
        let agent = researcher(&server, model).build().unwrap();
        let events = events(agent.run("When is high tide?").stream()).await.unwrap();
        let mut shown = steps(&events);
        shown.retain(|step| *step != (WebSearch, Returned, SOURCE));
        let expected = [
            (WebSearch, Called, "tides"),
            (CodeExecution, Called, "2*3"),
            (CodeExecution, Returned, "6"),
        ];
        assert_eq!((&shown[..], &*streamed_text(&events)), (&expected[..], "At six."), "{model}");

        let Some(Event::Done(streamed)) = events.last() else { panic!("no result") };
        for run in [streamed, &agent.run("When is high tide?").await.unwrap()] {
            assert_eq!(
                Vec::from_iter(run.citations().map(|source| source.url.as_deref())),
                [Some(SOURCE)]
            );
            assert_eq!(
                (&*run.output, run.usage.web_searches, run.usage.tool_calls),
                ("At six.", 1, 0)
            );
            assert!(run.usage.cost() > Some(0.01), "{model}");
        }
        assert_eq!(server.seen()[0].body["tools"].as_array().unwrap().len(), 3);
    }
}

#[tokio::test]
async fn their_parts_go_back_to_their_own_provider_alone() {
    let server = Server::start(research);
    for writer in MODELS {
        let run = researcher(&server, writer).build().unwrap().run("When?").await.unwrap();
        let stored: Vec<Message> = serde_json::from_value(json!(run.messages)).unwrap();
        for reader in MODELS {
            let agent = researcher(&server, reader).build().unwrap();
            agent.run("Sure?").history(stored.clone()).await.unwrap();
            let sent = json!(turns(server.seen().last().unwrap())).to_string();
            assert_eq!(sent.contains("SEALED"), reader == writer, "{writer} to {reader}");
            assert_mentions(sent, &["At six."]);
        }
    }
}

fn pausing() -> Server {
    Server::start(|seen| match turns(seen).len() {
        1 => claude(
            seen,
            &[json!({"type": "text", "text": "Low at noon. "}), claude_search()],
            "pause_turn",
        ),
        _ => claude(seen, &claude_findings(), "end_turn"),
    })
}

#[tokio::test]
async fn a_paused_turn_goes_on_in_its_container_and_loses_no_text() {
    let server = pausing();
    let agent = researcher(&server, CLAUDE).max_tokens(100).build().unwrap();
    let run = agent.run("When?").await.unwrap();
    assert_eq!((&*run.output, run.usage.requests), ("Low at noon. At six.", 2));
    assert_eq!(streamed_text(&events(agent.run("When?").stream()).await.unwrap()), run.output);
    for seen in server.seen().iter().skip(1).step_by(2) {
        let paused = json!([{"type": "text", "text": "Low at noon. "}, claude_search()]);
        assert_eq!(turns(seen)[1..], [json!({"role": "assistant", "content": paused})]);
        assert_eq!(seen.body["container"], "container_1");
    }
    assert_eq!(server.seen()[2].body.get("container"), None, "another run got the container");
}

#[tokio::test]
async fn endless_pauses_end_and_their_history_can_be_sent_again() {
    let server = Server::start(|seen| {
        let sent = json!(turns(seen)).to_string();
        match (sent.contains("Never mind."), sent.contains("srvtoolu_1")) {
            (false, _) => claude(seen, &[claude_search()], "pause_turn"),
            (true, true) => refuse(400, "tool use with id `srvtoolu_1` was found without a result"),
            (true, false) => say(seen, text("Fine.")),
        }
    });
    let agent = researcher(&server, CLAUDE).request_limit(3).build().unwrap();
    let error = agent.run("When?").await.unwrap_err();
    assert_eq!((error.kind(), server.seen().len()), (ErrorKind::LimitExceeded, 3));
    let run = agent.run("Never mind.").history(error.messages()).await.unwrap();
    assert_eq!(run.output, "Fine.");
}

#[tokio::test]
async fn another_provider_is_asked_to_go_on_after_a_pause() {
    let first = Server::start(|seen| match turns(seen).len() {
        1 => claude(seen, &[claude_search()], "pause_turn"),
        _ => refuse(403, "No."),
    });
    let second = Server::start(research);
    let models = [first.model(CLAUDE), second.model(MODELS[2])].map(|model| model.build().unwrap());
    let model = Fallback::new(models[0].clone(), models[1].clone()).unwrap();
    researcher(&first, CLAUDE).model(model).build().unwrap().run("When?").await.unwrap();
    assert_eq!(turns(&second.seen()[0]).last().unwrap()["parts"][0]["text"], "Continue.");
}

#[tokio::test]
async fn a_paused_turn_has_alternating_roles_at_any_other_provider() {
    let first = pausing();
    let writer = researcher(&first, CLAUDE).build().unwrap();
    let server = Server::start(|seen| say(seen, text("Yes.")));
    let agent = text_agent(&server, "vllm:qwen3").build().unwrap();
    agent.run("Sure?").history(writer.run("When?").await.unwrap().messages).await.unwrap();
    let seen = server.seen();
    let roles = turns(&seen[0]).iter().map(|turn| turn["role"].as_str().unwrap());
    assert_eq!(Vec::from_iter(roles), ["user", "assistant", "user", "assistant", "user"]);
}

#[tokio::test]
async fn an_expired_container_does_not_end_the_conversation() {
    for (model, container) in [(CLAUDE, "container_1"), (MODELS[1], "cntr_1")] {
        let server = Server::start(move |seen| match seen.body.to_string().contains(container) {
            true => refuse(404, "Container not found"),
            false => research(seen),
        });
        let agent = researcher(&server, model).build().unwrap();
        let history = agent.run("When?").await.unwrap().messages;
        agent.run("Sure?").history(history).await.unwrap();
        assert_eq!(server.seen().len(), 3);
    }
}

#[tokio::test]
async fn findings_outlive_thinking_that_is_refused() {
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "signature": "STALE"});
    let server = Server::start(move |seen| match seen.body.to_string().contains("STALE") {
        true => refuse(400, "Invalid `signature` in `thinking` block"),
        false => claude(
            seen,
            &[vec![thinking.clone(), claude_search()], claude_findings()].concat(),
            "end_turn",
        ),
    });
    let agent = researcher(&server, CLAUDE).build().unwrap();
    let history = agent.run("When?").await.unwrap().messages;
    agent.run("Sure?").history(history).await.unwrap();
    assert_mentions(&server.seen()[2].body, &["SEALED"]);
}

#[tokio::test]
async fn a_page_that_cannot_be_read_is_news_and_no_error() {
    let failure =
        json!({"type": "web_fetch_tool_result", "content": {"error_code": "url_not_accessible"}});
    let page = json!({"retrievedUrl": SOURCE, "urlRetrievalStatus": "URL_RETRIEVAL_STATUS_ERROR"});
    let candidate = json!({"content": {"parts": [{"text": "No."}]}, "urlContextMetadata": {"urlMetadata": [page]}});
    let cases = [
        (
            CLAUDE,
            json!({"content": [failure, {"type": "text", "text": "No."}]}),
            "url_not_accessible",
        ),
        ("vertex:gemini-2.5-pro", json!({"candidates": [candidate]}), SOURCE),
    ];
    for (model, reply, reason) in cases {
        let server = Server::scripted([Reply::json(200, reply)]);
        let agent = text_agent(&server, model).hosted_tools([WebFetch]).build().unwrap();
        let events = events(agent.run("Read it.").stream()).await.unwrap();
        assert_eq!(steps(&events).last(), Some(&(WebFetch, Failed, reason)));
    }
}

#[tokio::test]
async fn a_typed_agent_is_free_to_search_first() {
    #[agent(output = u32, output_mode = tool, hosted_tools = [WebSearch])]
    struct Counter;

    for model in MODELS {
        let server =
            Server::start(|seen| say(seen, Said::Call("final_result", json!({"value": 6}))));
        let agent = Counter::builder().model(server.model(model).build().unwrap()).build().unwrap();
        assert_eq!(agent.run("When?").await.unwrap().output, 6);
        let sent = server.seen()[0].body.to_string();
        assert!(
            [r#":"any""#, r#":"ANY""#, r#":"required""#]
                .iter()
                .all(|forced| !sent.contains(forced))
        );
    }
    Counter::builder().model(AutoModel::new()).build().unwrap().run("When?").await.unwrap();
}

#[tokio::test]
async fn a_model_that_lacks_one_is_an_error_before_any_request() {
    let server = Server::start(research);
    let lacking = [
        ("openai:gpt-5", WebFetch),
        ("openai-chat:gpt-5", WebSearch),
        ("ollama:qwen3", WebSearch),
        ("vertex:claude-haiku-4-5", CodeExecution),
        ("bedrock:anthropic.claude-haiku-4-5-20251001-v1:0", WebSearch),
    ];
    for (model, tool) in lacking {
        let built = text_agent(&server, model).hosted_tools([tool]).build();
        assert_mentions(built.unwrap_err(), &[model, tool.name()]);
        let agent = text_agent(&server, model).build().unwrap();
        let run = agent.run("Hi").settings(|s| s.hosted_tools.push(tool));
        assert_eq!(run.await.unwrap_err().kind(), ErrorKind::Config);
    }
    let either = Fallback::new(server.model(CLAUDE).build().unwrap(), "ollama:qwen3").unwrap();
    assert!(researcher(&server, CLAUDE).model(either).build().is_err());

    let older = "google:gemini-2.5-pro";
    assert_mentions(researcher(&server, older).build().unwrap_err(), &["beside other tools"]);
    let typed = |mode| {
        let agent = Agent::<(), u32>::builder().model(server.model(older).build().unwrap());
        agent.hosted_tools([WebSearch]).output_mode(mode).build().is_ok()
    };
    assert_eq!([OutputMode::Tool, OutputMode::Prompted].map(typed), [false, true]);
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn extra_body_gives_one_its_options() {
    let server = Server::start(research);
    let own = json!({"type": "web_search_20250305", "name": "web_search", "max_uses": 2});
    let agent = text_agent(&server, CLAUDE).tool(add {}).build().unwrap();
    let with =
        |tools| agent.run("When?").settings(|s| drop(s.extra_body.insert("tools".into(), tools)));
    let run = with(json!([own])).await.unwrap();
    assert!(run.messages[1].parts().iter().any(|part| matches!(part, Part::Hosted(_))));
    let sent = &server.seen()[0].body["tools"];
    assert_eq!((&sent[0]["name"], &sent[1]), (&json!("add"), &own));
    let function = json!([{"name": "f", "input_schema": {}}]);
    assert_mentions(with(function).await.unwrap_err(), &["extra_body"]);
}

#[tokio::test]
async fn a_cassette_replays_their_events_and_their_cost() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tides.json");
    let server = pausing();
    let play = async |model| {
        let agent = researcher(&server, CLAUDE).model(model).build().unwrap();
        json!(events(agent.run("When?").stream()).await.unwrap())
    };
    let live = play(Cassette::record(&path, server.model(CLAUDE).build().unwrap()).unwrap()).await;
    assert_eq!(play(Cassette::replay(&path).unwrap()).await, live);
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn one_from_extra_body_is_treated_like_the_others() {
    let cases = [
        (
            CLAUDE,
            json!({"type": "code_execution_20260120", "name": "code_execution"}),
            "container_1",
        ),
        (MODELS[1], json!({"type": "code_interpreter"}), "code_interpreter_call.outputs"),
        (MODELS[2], json!({"googleMaps": {}}), "includeServerSideToolInvocations"),
    ];
    for (model, tool, needed) in cases {
        let server = Server::start(research);
        let agent = Agent::<(), u32>::builder().model(server.model(model).build().unwrap());
        let agent = agent.settings(|s| drop(s.extra_body.insert("tools".into(), json!([tool]))));
        // The reply is no number, so it is asked for again.
        agent.output_mode(OutputMode::Tool).build().unwrap().run("When?").await.unwrap_err();
        let sent = server.seen()[1].body.to_string();
        assert_mentions(&sent, &[needed]);
        for forced in [r#":"any""#, r#":"ANY""#, r#":"required""#] {
            assert!(!sent.contains(forced), "{model}");
        }
    }
}

fn fetched(url: &str, title: &str, source: Value) -> Value {
    let page = json!({"type": "document", "title": title, "source": source});
    let result = json!({"type": "web_fetch_result", "url": url, "content": page});
    json!({"type": "web_fetch_tool_result", "tool_use_id": "srvtoolu_1", "content": result})
}

#[tokio::test]
async fn a_fetched_page_is_cited_with_its_url() {
    let server = Server::start(|seen| {
        let words = |text| json!({"type": "text", "data": text});
        let pages = [
            fetched("https://example.com/high", "Tides", words("Home. High at six.")),
            fetched("https://example.com/low", "Tides", words("Home. Low at noon.")),
            fetched(
                "https://example.com/a.pdf",
                "Table",
                json!({"type": "base64", "data": "AA=="}),
            ),
        ];
        let cite = |(title, quote)| {
            let source = json!({"document_title": title, "cited_text": quote});
            json!({"type": "text", "text": "So. ", "citations": [source]})
        };
        let cited = [("Tides", "Low at noon."), ("Table", "6:00"), ("Tides", "Home.")].map(cite);
        match turns(seen).len() {
            1 => claude(seen, &pages, "pause_turn"),
            _ => claude(seen, &cited, "end_turn"),
        }
    });
    let agent = text_agent(&server, CLAUDE).hosted_tools([WebFetch]).build().unwrap();
    let run = agent.run("When?").await.unwrap();
    // The last quote is on two pages, and nothing is guessed.
    assert_eq!(
        Vec::from_iter(run.citations().map(|source| source.url.as_deref())),
        [Some("https://example.com/low"), Some("https://example.com/a.pdf"), None]
    );
    assert_eq!(server.seen()[0].body["tools"][0]["citations"]["enabled"], true);
}

#[tokio::test]
async fn a_typed_agent_asks_for_no_citations_of_pages() {
    let server = Server::start(|seen| {
        let sent = seen.body.to_string();
        match sent.contains(r#""citations":{"enabled":true}"#) {
            true => refuse(400, "Citations cannot be enabled when output format is set."),
            false => say(seen, text(json!({"value": 6}))),
        }
    });
    let typed = |mode| {
        let agent = Agent::<(), u32>::builder().model(server.model(CLAUDE).build().unwrap());
        agent.hosted_tools([WebFetch]).output_mode(mode).build().unwrap()
    };
    for mode in [OutputMode::Native, OutputMode::Tool, OutputMode::Prompted] {
        assert_eq!(typed(mode).run("When?").await.unwrap().output, 6);
    }

    // A text agent's page stays marked for citing in the history.
    let first = Server::start(|seen| {
        let mut page = fetched(SOURCE, "Tides", json!({"type": "text", "data": "Six."}));
        page["content"]["content"]["citations"] = json!({"enabled": true});
        claude(seen, &[page, json!({"type": "text", "text": "At six."})], "end_turn")
    });
    let history = text_agent(&first, CLAUDE).build().unwrap().run("When?").await.unwrap().messages;
    typed(OutputMode::Native).run("As a number?").history(history).await.unwrap();
}

#[tokio::test]
async fn a_call_that_the_token_limit_cut_off_is_truncated_and_counted() {
    let mut call = claude_search();
    call["input"] = json!({});
    let usage = json!({"input_tokens": 9, "output_tokens": 100});
    let server = Server::scripted([Reply::events([
        json!({"type": "content_block_start", "index": 0, "content_block": call}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": r#"{"query": "ti"#}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])]);
    let error = researcher(&server, CLAUDE).build().unwrap().run("When?").await.unwrap_err();
    assert_eq!((error.kind(), error.usage().output_tokens), (ErrorKind::Truncated, 100));
}

#[tokio::test]
async fn a_reply_that_missed_its_schema_is_counted_and_asked_for_again() {
    let server = Server::start(|seen| {
        let answer = |value| [json!({"type": "text", "text": json!({"value": value}).to_string()})];
        match turns(seen).len() {
            1 => claude(seen, &answer(5), "schema_enforcement_failed"),
            _ => claude(seen, &answer(6), "end_turn"),
        }
    });
    let agent = Agent::<(), u32>::builder().model(server.model(CLAUDE).build().unwrap());
    let run = agent.output_mode(OutputMode::Native).build().unwrap().run("When?").await.unwrap();
    assert_eq!((run.output, run.usage.output_tokens), (6, 18));
}

#[tokio::test]
async fn geminis_searches_are_left_out_where_they_are_refused() {
    let server = Server::start(|seen| match seen.body.to_string().contains("SEALED") {
        true => refuse(400, "Corrupted thought signature."),
        false => research(seen),
    });
    let agent = researcher(&server, MODELS[2]).build().unwrap();
    let history = agent.run("When?").await.unwrap().messages;
    agent.run("Sure?").history(history.clone()).await.unwrap();
    assert_eq!(server.seen().len(), 3);

    let older = text_agent(&server, "google:gemini-2.5-flash").build().unwrap();
    older.run("Sure?").history(history).await.unwrap();
    let sent = server.seen()[3].body.to_string();
    assert!(sent.contains("executableCode") && !sent.contains("toolCall"), "{sent}");
}

#[tokio::test]
async fn a_companys_own_documents_are_cited_too() {
    let source = json!({"retrievedContext": {"uri": "gs://shop/tides.pdf", "title": "Tides"}});
    let candidate = json!({
        "content": {"parts": [{"text": "At six."}]},
        "groundingMetadata": {"groundingChunks": [source]},
    });
    let server = Server::scripted([Reply::json(200, json!({"candidates": [candidate]}))]);
    let agent = text_agent(&server, "vertex:gemini-2.5-pro").build().unwrap();
    let run = agent.run("When?").await.unwrap();
    assert_eq!(run.citations().next().unwrap().url.as_deref(), Some("gs://shop/tides.pdf"));
}
