//! Conversations that a server would refuse as they are stored.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use typed_agent::{Message, Prompt};
use typed_agent_tests::fixtures::PROTOCOLS;
use typed_agent_tests::server::{Reply, Seen, Server};
use typed_agent_tests::support::{add, assert_mentions, chat_reply, chat_text};

use crate::support::{has_result, refuse, say, streamed, text, text_agent, turns};

const BOUND: &str =
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

/// Claude from 5.5 on: a signature holds only after the system text, tools and messages that it was
/// made after.
fn binding_claude(seen: &Seen) -> Reply {
    let signature = |end: usize| {
        let mut hasher = DefaultHasher::new();
        json!([seen.body["system"], seen.body["tools"], turns(seen)[..end]])
            .to_string()
            .hash(&mut hasher);
        json!(hasher.finish().to_string())
    };
    let is_stale = |(place, turn): (usize, &Value)| {
        turn["content"][0].get("signature").is_some_and(|given| *given != signature(place))
    };
    if turns(seen).iter().enumerate().any(is_stale) {
        return refuse(400, BOUND);
    }
    let count = turns(seen).len();
    let block = match count {
        1 | 3 => {
            json!({"type": "tool_use", "id": format!("t{count}"), "name": "add", "input": {"a": 1, "b": 1}})
        }
        _ => json!({"type": "text", "text": "ok"}),
    };
    Reply::json(
        200,
        json!({"content": [{"type": "thinking", "thinking": "Hm.", "signature": signature(count)}, block]}),
    )
}

#[tokio::test]
async fn claudes_thinking_goes_back_until_what_came_before_it_changes() {
    let server = Server::start(binding_claude);
    let builder = || text_agent(&server, "anthropic:claude-opus-5-5").tool(add {});
    let stored = builder().build().unwrap().run("go").await.unwrap().messages;
    assert_eq!(
        (server.seen().len(), server.seen()[2].body.to_string().matches("signature").count()),
        (3, 2)
    );

    let changing =
        builder().instructions_fn(|ctx| format!("Step {}.", ctx.usage().requests)).build().unwrap();
    assert_eq!(changing.run("go").await.unwrap().output, "ok");
    let stored = changing.run("again").history(stored).await.unwrap().messages;
    assert_eq!(
        builder().build().unwrap().run("more").history(&stored[2..]).await.unwrap().output,
        "ok"
    );
}

#[tokio::test]
async fn no_providers_stale_signature_ends_a_conversation_for_good() {
    let words = [
        BOUND,
        "The encrypted content could not be verified.",
        BOUND,
        "Corrupted thought signature.",
    ];
    for (protocol, words) in PROTOCOLS.iter().zip(words) {
        let server = Server::start(move |seen| match has_result(seen) {
            false => protocol.reply([&protocol.calls()[..]]),
            true if seen.body.to_string().contains("U0lHTkVE") => refuse(400, words),
            true => say(seen, text("ok")),
        });
        let run =
            streamed(text_agent(&server, protocol.model).tool(add {}).build().unwrap().run("go"))
                .await;
        assert_eq!((&*run.unwrap().output, server.seen().len()), ("ok", 3), "{}", protocol.model);
    }
}

#[tokio::test]
async fn an_empty_reply_is_never_replayed_empty() {
    for model in ["mistral:m", "xai:grok-4.7", "openrouter:anthropic/claude-opus-5.5", "vllm:m"] {
        let server = Server::scripted([chat_text(" "), chat_text("ok")]);
        assert_eq!(
            text_agent(&server, model).build().unwrap().run("go").await.unwrap().output,
            "ok"
        );
        let seen = server.seen().pop().unwrap();
        assert!(
            turns(&seen).iter().all(|turn| !turn["content"].as_str().unwrap().trim().is_empty()),
            "{model}"
        );
    }
}

#[tokio::test]
async fn roles_alternate_for_a_strict_template_after_a_failed_run() {
    let server = Server::scripted([chat_text("ok")]);
    let history = [Message::user("Unanswered."), Message::Correction { text: "Try again.".into() }];
    text_agent(&server, "vllm:gemma-3").build().unwrap().run("go").history(history).await.unwrap();
    let roles = Value::from_iter(turns(&server.seen()[0]).iter().map(|turn| turn["role"].clone()));
    assert_eq!(roles, json!(["user", "assistant", "user", "assistant", "user"]));
}

#[tokio::test]
async fn a_servers_own_call_ids_go_back_unchanged_and_others_get_legal_ones() {
    let call = json!({"id": "functions.add:0", "function": {"name": "add", "arguments": {"a": 1, "b": 1}}});
    let kimi = Server::scripted([chat_reply(json!({"tool_calls": [call]})), chat_text("ok")]);
    let history = text_agent(&kimi, "vllm:kimi-k2")
        .tool(add {})
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap()
        .messages;
    assert_eq!(kimi.seen()[1].body.to_string().matches("\"functions.add:0\"").count(), 2);

    let claude = Server::start(|seen| say(seen, text("ok")));
    text_agent(&claude, "anthropic:claude-opus-5")
        .build()
        .unwrap()
        .run("go")
        .history(history)
        .await
        .unwrap();
    let sent = &claude.seen()[0].body["messages"];
    let id = sent[1]["content"][0]["id"].as_str().unwrap();
    assert!(id.chars().all(char::is_alphanumeric) && sent[2]["content"][0]["tool_use_id"] == id);
}

#[tokio::test]
async fn a_call_read_from_mistrals_text_gets_an_id_that_its_template_takes() {
    let server =
        Server::scripted([chat_text(r#"[TOOL_CALLS]add[ARGS]{"a":1,"b":1}"#), chat_text("ok")]);
    text_agent(&server, "vllm:mistralai/Devstral-Small")
        .tool(add {})
        .build()
        .unwrap()
        .run("go")
        .await
        .unwrap();
    let id = server.seen()[1].body["messages"][2]["tool_call_id"].as_str().unwrap().to_owned();
    assert!(id.len() == 9 && id.chars().all(char::is_alphanumeric), "{id}");
}

#[tokio::test]
async fn mistral_gets_its_own_names_for_fields() {
    let server = Server::scripted([chat_text("ok")]);
    let agent = text_agent(&server, "mistral:m")
        .settings(|settings| settings.seed = Some(7))
        .build()
        .unwrap();
    agent.run(Prompt::from("go").pdf(b"pdf")).await.unwrap();
    assert_mentions(
        &server.seen()[0].body,
        &[r#""random_seed":7"#, r#""document_url":"data:application/pdf"#],
    );
}
