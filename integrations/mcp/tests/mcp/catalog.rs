//! Resources and prompts.

use rmcp::ServiceExt;
use rmcp::transport::StreamableHttpClientTransport;
use typed_agent::{Content, Message, Prompt, ToolError, ToolOutput, tool};
use typed_agent_mcp::McpServer;

use crate::mock::{Mock, VERSIONS};
use crate::support::{client_of, names, open, serve};

/// A page of the manual.
#[tool]
fn page(number: u8) -> Result<String, ToolError> {
    match number {
        0 => Err(std::io::Error::other("the password is hunter2").into()),
        1..=9 => Ok(format!("Page {number}")),
        _ => Err(ToolError::failed("The last page is 9.")),
    }
}

/// The cover.
#[tool]
fn cover() -> ToolOutput {
    ToolOutput::default().image("image/png", [1, 2, 3])
}

/// A file.
#[tool]
fn file(path: &str) -> String {
    path.to_owned()
}

/// The payroll.
#[tool(approval)]
fn payroll() -> &'static str {
    "salaries"
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
enum Tone {
    Kind,
    Blunt,
}

/// Asks for a review.
#[tool]
fn review(
    /// How many faults to name.
    faults: u8,
    tone: Option<Tone>,
) -> ToolOutput {
    ToolOutput::text(format!("Name {faults} faults, {tone:?}.")).image("image/png", [1])
}

fn manual() -> McpServer {
    McpServer::new("manual", "1")
        .resource("manual://{number}", page {})
        .resource("manual://cover", cover {})
        .resource("file:///docs/{+path}", file {})
        .resource("staff://payroll", payroll {})
        .prompt(review {})
}

#[tokio::test]
async fn resources_are_listed_and_read_and_are_no_tools() {
    let client = client_of(manual()).await;
    assert!(names(&client).await.is_empty());
    let listed = client.resources().await.unwrap();
    let templates = listed.iter().filter(|it| it.is_template).map(|it| &*it.uri);
    assert_eq!(templates.collect::<Vec<_>>(), ["manual://{number}", "file:///docs/{+path}"]);
    assert_eq!((&*listed[0].name, listed[0].description.as_deref()), ("cover", Some("The cover.")));
    let cases = [
        ("manual://7", Content::Text("Page 7".into())),
        ("manual://cover", Content::image("image/png", [1, 2, 3])),
        ("file:///docs/a/f%C3%BCnf..md", Content::Text("a/fünf..md".into())),
    ];
    for (uri, content) in cases {
        assert_eq!(client.read_resource(uri).await.unwrap(), [content]);
    }
}

#[tokio::test]
async fn a_resource_that_cannot_be_read_says_why_and_no_more() {
    let client = client_of(manual()).await;
    let cases = [
        ("manual://12", "last page is 9"),
        ("manual://seven", "number"),
        ("manual://0", "`page` failed."),
        ("manual://1/2", "no such resource"),
        ("staff://payroll", "approval"),
        ("file:///docs/../key", "no such resource"),
        ("file:///docs/a%2F%2e%2E%2Fkey", "no such resource"),
        ("file:///docs//key", "no such resource"),
        ("file:///docs/%ff", "no such resource"),
    ];
    for (uri, reason) in cases {
        let error = client.read_resource(uri).await.unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains("hunter2"), "{uri}: {error}");
    }
}

#[tokio::test]
async fn a_uri_that_does_not_fit_its_tool_is_refused_at_the_start() {
    let cases = [
        ("manual://{page}", "no parameter `page`"),
        ("manual://all", "no `{number}`"),
        ("manual://{number", "`{name}`"),
        ("manual://x{?number}", "`{name}`"),
        ("manual://{number}/{number}", "once"),
        ("pages/{number}", "scheme"),
        ("manual://{number}", "twice"),
    ];
    for (uri, reason) in cases {
        let error = manual().resource(uri, page {}).listen(open()).await.unwrap_err();
        assert!(error.to_string().contains(reason), "{uri}: {error}");
    }
}

#[tokio::test]
async fn a_prompt_takes_typed_arguments_and_comes_as_one_turn() {
    let client = client_of(manual()).await;
    let arguments = client.prompts().await.unwrap().remove(0).arguments;
    let required: Vec<_> = arguments.iter().map(|it| (&*it.name, it.is_required)).collect();
    assert_eq!(required, [("faults", true), ("tone", false)]);
    assert_eq!(arguments[0].description.as_deref(), Some("How many faults to name."));

    let messages = client.prompt("review", &[("faults", "3"), ("tone", "Kind")]).await.unwrap();
    let expected = Prompt::from("Name 3 faults, Some(Kind).").image("image/png", [1]);
    assert_eq!(messages, [Message::user(expected)]);
    // What a client sends for a field that its user left blank.
    let messages = client.prompt("review", &[("faults", "3"), ("tone", "")]).await.unwrap();
    assert!(messages[0].text().starts_with("Name 3 faults, None."));
    assert!(client.prompt("review", &[]).await.unwrap_err().to_string().contains("faults"));
    assert!(client.prompt("page", &[]).await.unwrap_err().to_string().contains("no prompt"));
}

#[tokio::test]
async fn an_enums_values_are_suggested() {
    let transport = StreamableHttpClientTransport::from_uri(serve(manual(), open()).await);
    let client = ().serve(transport).await.unwrap();
    assert_eq!(client.complete_prompt_simple("review", "tone", "b").await.unwrap(), ["Blunt"]);
}

#[tokio::test]
async fn a_server_of_tools_alone_has_empty_lists() {
    for version in VERSIONS {
        let mock = Mock::start(version, &[]).await;
        assert!(mock.client.resources().await.unwrap().is_empty());
        assert!(mock.client.prompts().await.unwrap().is_empty());
    }
}
