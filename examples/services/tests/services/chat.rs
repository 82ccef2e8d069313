//! The chat, with piped input.

use std::process::Stdio;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use typed_agent_tests::server::{Reply, Server};

use crate::support::{calls, command, gpt_says, last_messages, says, soon};

async fn chat(server: &Server, input: &str) -> String {
    let mut command = command(env!("CARGO_BIN_EXE_chat"), server);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = soon(child.wait_with_output()).await.unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn it_shows_calls_text_and_usage_and_keeps_the_history() {
    let server = Server::scripted([
        calls("add_item", json!({"item": "tea"})),
        says("Added."),
        says("Just tea."),
    ]);
    let shown = chat(&server, "Add tea\n\nWhat is there?\n/exit\nNever sent\n").await;
    let expected = [
        r#"-> add_item {"item":"tea"}"#,
        r#"<- add_item: ["tea"]"#,
        "Added.",
        "Just tea.",
        "Requests: 3. Tool calls: 1. Tokens: 90 in, 21 out.",
    ];
    assert_eq!(shown.lines().skip(1).collect::<Vec<_>>(), expected);
    assert!(last_messages(&server).contains("Add tea"));
}

#[tokio::test]
async fn it_shows_the_cost_as_far_as_that_is_known() {
    let server = Server::scripted([gpt_says("One."), says("Two.")]);
    let shown = chat(&server, "1\n/usage\n2\n").await;
    let costs = shown.lines().filter_map(|line| Some(line.split_once("Cost: ")?.1));
    assert_eq!(Vec::from_iter(costs), ["$0.000145.", "at least $0.000145."]);
}

#[tokio::test]
async fn only_a_yes_approves() {
    let cases = [
        ("Y", "Items removed"),
        ("", "did not allow"),
        ("yes, but later", "denied: yes, but later"),
    ];
    for (answer, told) in cases {
        let server = Server::scripted([calls("empty_list", json!({})), says("Fine.")]);
        let shown = chat(&server, &format!("Empty it\n{answer}\n")).await;
        assert!(
            shown.contains("empty_list needs approval: {}") && shown.contains("Requests: 2."),
            "{shown}"
        );
        assert!(last_messages(&server).contains(told), "{}", last_messages(&server));
    }
}

#[tokio::test]
async fn input_that_ends_at_an_approval_runs_nothing() {
    let server = Server::scripted([calls("empty_list", json!({}))]);
    let shown = chat(&server, "Empty it\n").await;
    assert!(shown.contains("Cancelled.") && !shown.contains("Items removed"), "{shown}");
}

#[tokio::test]
async fn the_model_cannot_send_control_sequences() {
    let hostile = "a\x1b[2J\x1b]0;title\x07\u{9b}31m\rb";
    let refusal = Reply::json(400, json!({"error": {"message": hostile}}));
    let reversed = json!({"item": format!("\u{202e}{hostile}")});
    let server = Server::scripted([
        calls(hostile, json!({})),
        calls("add_item", reversed),
        says(hostile),
        refusal,
    ]);
    let shown = chat(&server, "One\nTwo\n").await;
    assert!(shown.matches("[2J").count() >= 5, "{shown:?}");
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{shown:?}");
}

#[tokio::test]
async fn a_failed_prompt_and_a_cleared_conversation_are_forgotten() {
    let server = Server::scripted([
        says("Hello."),
        Reply::json(400, json!({"error": {"message": "No."}})),
        says("Ok."),
    ]);
    let shown = chat(&server, "First\nRefused\nThird\n/clear\nFourth\n").await;
    assert!(shown.contains("Error: "), "{shown}");
    let third = server.seen()[2].body["messages"].to_string();
    assert!(third.contains("First") && !third.contains("Refused"), "{third}");
    assert!(!last_messages(&server).contains("Third"));
}
