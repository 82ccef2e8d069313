//! Images and files in the results of tools.

use serde_json::json;
use typed_agent::{Prompt, ToolOutput, tool};
use typed_agent_tests::server::{Seen, Server};
use typed_agent_tests::support::assert_mentions;

use crate::support::{MODELS, Said, has_result, refuse, say, text, text_agent, turns};

/// `png` and `%PDF` in base64.
const PNG: &str = "cG5n";
const PDF: &str = "JVBERg==";

/// Takes a picture.
#[tool]
async fn look() -> ToolOutput {
    let output = ToolOutput::text("The screen.")
        .image("image/png", b"png\0")
        .file("application/pdf", b"%PDF");
    output
        .file("text/csv", "lake,depth")
        .file("application/zip", [0, 255])
        .image("image/tiff", [0, 255])
}

fn look_once(seen: &Seen) -> Said {
    if has_result(seen) { text("ok") } else { Said::Call("look", json!({})) }
}

#[tokio::test]
async fn every_protocol_gets_attachments_in_its_own_form() {
    // Where each has the image and the PDF.
    let places = [
        ["/messages/3/content/1/image_url/url", "/messages/3/content/2/file/file_data"],
        ["/input/2/output/1/image_url", "/input/2/output/2/file_data"],
        [
            "/messages/2/content/0/content/1/source/data",
            "/messages/2/content/0/content/2/source/data",
        ],
        ["/contents/3/parts/1/inlineData/data", "/contents/3/parts/2/inlineData/data"],
        ["/messages/3/images/0", ""],
    ];
    for (model, [image, pdf]) in MODELS.into_iter().zip(places) {
        let server = Server::start(|seen| say(seen, look_once(seen)));
        text_agent(&server, model).tool(look {}).build().unwrap().run("go").await.unwrap();
        let body = &server.seen()[1].body;
        assert_mentions(body.pointer(image).expect(model), &[PNG]);
        assert_mentions(
            body.pointer(pdf).expect(model),
            &[if pdf.is_empty() { "type application/pdf" } else { PDF }],
        );
        assert_mentions(
            body,
            &["The screen.", "lake,depth", "type application/zip", "type image/tiff"],
        );
        assert_eq!(body.to_string().matches(PNG).count(), 1, "{model}");
    }
}

#[tokio::test]
async fn a_model_that_takes_no_images_is_told_of_a_results_and_fails_on_a_prompts() {
    let refusals = [
        ("deepseek:m", 400, "messages[3]: unknown variant `image_url`, expected `text`"),
        ("mistral:codestral-latest", 400, "Image input is not enabled for this model"),
        (
            "llamacpp:m",
            500,
            "image input is not supported - hint: you may need to provide the mmproj",
        ),
        ("openrouter:m", 404, "No endpoints found that support image input"),
    ];
    for (model, status, words) in refusals {
        let server = Server::start(move |seen| match seen.body.to_string().contains(PNG) {
            true => refuse(status, words),
            false => say(seen, look_once(seen)),
        });
        let agent = text_agent(&server, model).tool(look {}).build().unwrap();
        let run = agent.run("go").await.unwrap();
        assert_mentions(
            json!(turns(&server.seen()[3])),
            &["image/png, which this model cannot read"],
        );
        assert_eq!(run.messages[2].results()[0].attachments.len(), 5);

        let error = agent.run(Prompt::from("go").image("image/png", b"png")).await.unwrap_err();
        assert_mentions(error, &[words, "the text of images"]);
        assert_eq!(server.seen().len(), 5);
    }
}

#[tokio::test]
async fn a_refused_file_does_not_cost_a_result_its_image() {
    let server = Server::start(|seen| match seen.body.to_string().contains(PDF) {
        true => refuse(400, "Unknown part type: file"),
        false => say(seen, look_once(seen)),
    });
    text_agent(&server, "vllm:m").tool(look {}).build().unwrap().run("go").await.unwrap();
    assert_mentions(
        &server.seen()[2].body,
        &[PNG, "application/pdf, which this model cannot read"],
    );
}
