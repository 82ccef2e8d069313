//! Prompts with files by path or by URL, and with sound.

use serde_json::json;
use typed_agent::providers::HttpModel;
use typed_agent::testing::{AutoModel, Cassette, snapshot};
use typed_agent::{Agent, Content, Error, ErrorKind, Prompt};
use typed_agent_tests::converse;
use typed_agent_tests::server::{Reply, Seen, Server};
use typed_agent_tests::support::assert_mentions;

use crate::support::{MODELS, refuse, say, text, text_agent, turns};

const BEDROCK: &str = "bedrock:amazon.nova-lite-v1:0";
const WORD: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";

fn greet(seen: &Seen) -> Reply {
    match seen.path.contains("converse") {
        true => converse::say(seen, &[json!({"text": "Hi"})]),
        false => say(seen, text("Hi")),
    }
}

/// The messages that a model is sent for this attachment.
async fn sent(model: &str, piece: &Content) -> Result<String, Error> {
    let server = Server::start(greet);
    let agent = text_agent(&server, model).build()?;
    let outcome = agent.run(Prompt::from("Look.").attach(piece.clone())).await;
    assert_eq!(server.seen().len(), usize::from(outcome.is_ok()));
    outcome.map(|_| json!(turns(&server.seen()[0])).to_string())
}

fn from_path(name: &str, bytes: &[u8]) -> Result<Content, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Content::from_path(folder.path().join(name))
}

#[test]
fn a_files_bytes_say_what_it_is() {
    let cases: [(&str, &[u8], &str); 9] = [
        ("really-a-png.jpg", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image/png"),
        ("SCAN", b"%PDF-1.4 all of it text", "application/pdf"),
        ("memo.wav", b"RIFF\x24\0\0\0WAVEfmt ", "audio/wav"),
        ("call.MP3", b"\xFF\xF3\x44\xC4\0", "audio/mpeg"),
        // Their first bytes show only a container.
        ("memo.m4a", b"\0\0\0\x18ftypmp42\0\0\0\0isommp42", "audio/mp4"),
        ("plan.docx", b"PK\x03\x04\x14\0", WORD),
        ("plan.pdf", b"PK\x03\x04\x14\0", "application/zip"),
        ("cars.csv", b"BMW,3", "text/plain"),
        ("empty.txt", b"", "text/plain"),
    ];
    for (name, bytes, media_type) in cases {
        let (Content::Image(file) | Content::Document(file)) = from_path(name, bytes).unwrap()
        else {
            panic!("{name} is no file")
        };
        assert_eq!((&*file.media_type, file.name.as_deref()), (media_type, Some(name)));
        assert_eq!(file.bytes().unwrap(), bytes);
    }
    for saved in [&b"\xEF\xBB\xBF\xC3\xA9"[..], b"\xFF\xFE\xE9\0", b"\xFE\xFF\0\xE9"] {
        assert_eq!(from_path("windows.txt", saved).unwrap().to_text(), "é");
    }
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let large = folder.path().join("large.bin");
    std::fs::File::create(&large).unwrap().set_len(1 << 30).unwrap();
    assert_eq!(Content::from_path(large).unwrap_err().kind(), ErrorKind::TooLarge);
    assert_mentions(Content::from_path(folder.path()).unwrap_err(), &["no regular file"]);
    assert_mentions(Prompt::from("Hi").path("missing.pdf").unwrap_err(), &["missing.pdf"]);
    assert_mentions(from_path("old.txt", b"caf\xE9").unwrap_err(), &["old.txt", "Content::file"]);
    for url in ["file:///etc/a.pdf", "a.pdf", "https://example.pdf", "https://example.com/?a=b.pdf"]
    {
        assert!(Content::from_url(url).is_err(), "{url}");
    }
    let signed = Content::from_url("https://example.com/a.PDF?signature=secret").unwrap();
    assert!(!format!("{signed:?}").contains("secret"));
}

#[tokio::test]
async fn every_model_reads_a_file_of_text() {
    let file = from_path("notes.md", b"# Plans").unwrap();
    for model in MODELS.into_iter().chain([BEDROCK]) {
        assert_mentions(sent(model, &file).await.unwrap(), &["notes.md", "# Plans"]);
    }
    let latin_1 = Content::file("text/plain", b"caf\xE9");
    assert_mentions(sent(MODELS[2], &latin_1).await.unwrap_err(), &["cannot be sent"]);
}

#[tokio::test]
async fn each_provider_gets_what_it_takes_and_the_others_say_so_before_they_send() {
    let url = |url| Content::from_url(url).unwrap();
    // For Chat Completions, Responses, Messages, Gemini, Ollama and Bedrock. Empty is an error.
    let cases = [
        (
            Content::file("audio/mp3", b"sound"),
            [r#""format":"mp3""#, "", "", "audio/mpeg", "", r#""audio":{"format":"mp3""#],
        ),
        (
            url("https://example.com/a.png"),
            ["image_url", "input_image", r#""type":"url""#, "fileUri", "", ""],
        ),
        (
            url("https://example.com/a.pdf"),
            ["", "file_url", r#""type":"document""#, "fileUri", "", ""],
        ),
        (url("gs://bucket/a.mp4"), ["", "", "", "gs://bucket/a.mp4", "", ""]),
        (url("s3://bucket/a.pdf"), ["", "", "", "", "", "s3Location"]),
    ];
    for (piece, forms) in cases {
        for (model, form) in MODELS.into_iter().chain([BEDROCK]).zip(forms) {
            match (sent(model, &piece).await, form) {
                (outcome, "") => assert_mentions(outcome.unwrap_err(), &[model, "cannot be sent"]),
                (outcome, form) => assert_mentions(outcome.unwrap(), &[form]),
            }
        }
    }
}

#[tokio::test]
async fn a_type_may_be_given_as_a_download_or_a_browser_names_it() {
    let cases: [(&str, &str, &[u8], &str); 5] = [
        (MODELS[2], "Application/PDF; qs=0.001", b"%PDF", r#""application/pdf""#),
        (BEDROCK, "audio/webm;codecs=opus", b"sound", r#""format":"webm""#),
        (MODELS[3], "audio/pcm;rate=16000", b"sound", "audio/pcm;rate=16000"),
        (MODELS[2], "application/ld+json; charset=utf-8", b"[123]", "[123]"),
        (MODELS[2], "text/csv", b"\xFF\xFE\xE9\0", "\\né"),
    ];
    for (model, media_type, bytes, form) in cases {
        assert_mentions(sent(model, &Content::file(media_type, bytes)).await.unwrap(), &[form]);
    }
}

#[tokio::test]
async fn openai_gets_a_name_that_fits_the_files_type() {
    let cases = [
        (Content::file(WORD, b"PK"), "document.docx"),
        (from_path("SCAN", b"%PDF-1.4").unwrap(), "SCAN.pdf"),
    ];
    for (file, name) in cases {
        assert_mentions(sent(MODELS[1], &file).await.unwrap(), &[name]);
    }
}

#[tokio::test]
async fn a_file_that_a_provider_cannot_take_does_not_end_the_conversation() {
    let server = Server::start(greet);
    let prompt = Prompt::from("Look.").audio("audio/x-aiff", [0, 255]).image("image/png", b"png");
    let prompt = prompt.url("gs://bucket/a.mp4?signature=secret").unwrap();
    for model in [MODELS[0], MODELS[1], MODELS[2], MODELS[4], BEDROCK] {
        let agent = text_agent(&server, model).build().unwrap();
        let error = agent.run(prompt.clone()).await.unwrap_err();
        agent.run("Never mind.").history(error.messages()).await.unwrap();
        let sent = server.seen().last().unwrap().body.to_string();
        assert_mentions(&sent, &["audio/x-aiff, which this model cannot", "video/mp4", "cG5n"]);
        assert!(!sent.contains("secret"));
    }
}

#[tokio::test]
async fn an_expired_url_fails_its_own_prompt_alone_and_its_signature_is_not_shown() {
    let url = "https://example.com/a.png?signature=top-secret";
    let server = Server::start(move |seen| match seen.body.to_string().contains(url) {
        true => refuse(400, &format!("Error while downloading {url}.")),
        false => greet(seen),
    });
    let agent = text_agent(&server, MODELS[1]).build().unwrap();
    let error = agent.run(Prompt::from("Look.").pdf(b"%PDF").url(url).unwrap()).await.unwrap_err();
    assert_mentions(&error, &["https://example.com/a.png?signature=[key]"]);
    assert!(!format!("{error:?}").contains("top-secret"));

    agent.run("Go on.").history(error.messages()).await.unwrap();
    assert_mentions(&server.seen()[2].body, &["JVBERg==", "image/png, which this model cannot"]);
}

#[tokio::test]
async fn an_earlier_image_that_the_server_refuses_is_only_named() {
    let server = Server::start(|seen| match seen.body.to_string().contains("cG5n") {
        true => refuse(400, "Could not process image"),
        false => greet(seen),
    });
    let agent = text_agent(&server, MODELS[2]).build().unwrap();
    let prompt = Prompt::from("Look.").image("image/png", b"png\0");
    let error = agent.run(prompt.clone()).await.unwrap_err();
    agent.run("Go on.").history(error.messages()).await.unwrap();
    agent.run(prompt).history(error.messages()).await.unwrap_err();
}

#[tokio::test]
async fn a_signed_url_stays_out_of_the_files_that_tests_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("look.json");
    let agent: Agent = Agent::builder().model(AutoModel::new()).build().unwrap();
    let look = |query: &str| {
        let url = format!("https://me:top-secret@example.com/a.png?{query}");
        agent.run(Prompt::from("Look.").url(&url).unwrap())
    };
    let signed = "X-Amz-Date=1&X-Amz-Signature=top-secret";
    look(signed).model(Cassette::record(&path, AutoModel::new()).unwrap()).await.unwrap();
    let body = snapshot(look(signed), HttpModel::builder(MODELS[1])).await.unwrap();
    for text in [std::fs::read_to_string(&path).unwrap(), body] {
        assert!(text.contains("example.com/a.png") && !text.contains("top-secret"), "{text}");
    }
    let replay = |query| look(query).model(Cassette::replay(&path).unwrap());
    replay("X-Amz-Date=2&X-Amz-Signature=another").await.unwrap();
    replay("page=2").await.unwrap_err();
}

#[tokio::test]
async fn a_recording_needs_no_words_beside_it() {
    let server = Server::start(greet);
    let agent = text_agent(&server, "vertex:gemini-2.5-pro").build().unwrap();
    agent.run(Prompt::from("").audio("audio/wav", b"sound")).await.unwrap();
    assert_eq!(turns(&server.seen()[0])[0]["parts"].as_array().unwrap().len(), 1);
}
