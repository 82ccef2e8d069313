//! Prompts with files by path or by URL, and with sound.

use serde_json::json;
use typed_agent::{Content, Error, ErrorKind, Prompt};
use typed_agent_tests::converse;
use typed_agent_tests::server::Server;
use typed_agent_tests::support::assert_mentions;

use crate::support::{MODELS, say, text, text_agent, turns};

const BEDROCK: &str = "bedrock:amazon.nova-lite-v1:0";

/// The messages that a model is sent for this attachment.
async fn sent(model: &str, piece: &Content) -> Result<String, Error> {
    let server = Server::start(|seen| match seen.path.contains("converse") {
        true => converse::say(seen, &[json!({"text": "Hi"})]),
        false => say(seen, text("Hi")),
    });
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
    let cases: [(&str, &[u8], &str); 6] = [
        ("really-a-png.jpg", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image/png"),
        ("SCAN", b"%PDF-1.4 all of it text", "application/pdf"),
        ("memo.wav", b"RIFF\x24\0\0\0WAVEfmt ", "audio/wav"),
        ("call.MP3", b"\xFF\xF3\x44\xC4\0", "audio/mpeg"),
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
