//! Reasoning that a server left in the text, and answers that only look like it.

use serde_json::json;
use typed_agent::{Message, Part};
use typed_agent_tests::server::Server;
use typed_agent_tests::support::{chat_reply, chat_text};

use crate::support::{in_pieces, say, streamed, text, text_agent};

/// The reasoning and the answer of an open model's reply, which must be the same however it is
/// streamed.
async fn split(prompt: &str, reply: &str) -> (String, String) {
    let sizes = [1, 2, 5, 1000];
    let server = Server::scripted(
        [chat_text(reply)].into_iter().chain(sizes.map(|size| in_pieces(reply, size))),
    );
    let agent = text_agent(&server, "vllm:m").build().unwrap();
    let plain = agent.run(prompt).await.unwrap();
    for _ in sizes {
        assert_eq!(streamed(agent.run(prompt)).await.unwrap().messages, plain.messages);
    }
    let thinking = plain.messages.iter().flat_map(Message::parts).filter_map(|part| match part {
        Part::Thinking { text, .. } => Some(text.trim()),
        _ => None,
    });
    (thinking.collect(), plain.output)
}

#[tokio::test]
async fn each_open_familys_reasoning_is_set_apart() {
    let replies = [
        "<think>Six × 7.</think>42",
        "\n<think>\nSix × 7.\n</think>\n\n42",
        "Six × 7.</think>42",
        "Six × 7.\n</think>\n\n42",
        "[THINK]Six × 7.[/THINK]42",
        "◁think▷Six × 7.◁/think▷42",
        "<seed:think>Six × 7.</seed:think>42",
        "<|START_THINKING|>Six × 7.<|END_THINKING|><|START_RESPONSE|>42<|END_RESPONSE|>",
        "<|channel>thought\nSix × 7.<channel|>42",
        "<|channel|>analysis<|message|>Six × 7.<|end|><|start|>assistant<|channel|>final<|message|>42<|return|>",
    ];
    for reply in replies {
        assert_eq!(split("go", reply).await, ("Six × 7.".into(), "42".into()), "{reply}");
    }
}

#[tokio::test]
async fn an_open_models_answer_about_the_tags_stays_whole() {
    let cases = [
        ("go", "The tag </think> ends it."),
        ("go", "Write `</think>` there."),
        ("go", "It is **</think>** that ends it."),
        ("go", "So:\n```\ntext</think>more\n```"),
        ("go", "<thin air> is no tag"),
        ("What follows </think>?", "After</think>comes the answer."),
        ("Repeat:\nfirst line\n</think>\nlast line", "first line\n</think>\nlast line"),
        ("Put your grounds in <reasoning> tags.", "<reasoning>Grounds.</reasoning>42"),
    ];
    for (prompt, reply) in cases {
        assert_eq!(split(prompt, reply).await, (String::new(), reply.into()));
    }
    let server = Server::scripted([chat_reply(
        json!({"reasoning_content": "Hm.", "content": "a</think>b"}),
    )]);
    assert_eq!(
        text_agent(&server, "deepseek:m").build().unwrap().run("go").await.unwrap().output,
        "a</think>b"
    );
}

#[tokio::test]
async fn a_closed_models_answer_is_never_cut() {
    for reply in ["<reasoning>Grounds.</reasoning>42", "<think>a</think>b", "a</think>b"] {
        let server = Server::start(move |seen| say(seen, text(reply)));
        for model in [
            "openai:gpt-5",
            "anthropic:claude-opus-5",
            "google:m",
            "xai:m",
            "openrouter:openai/gpt-5",
        ] {
            assert_eq!(
                streamed(text_agent(&server, model).build().unwrap().run("go"))
                    .await
                    .unwrap()
                    .output,
                reply
            );
        }
    }
}
