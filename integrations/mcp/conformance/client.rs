//! Uses everything that a scenario's server offers, through an agent.

use anyhow::Context;
use serde_json::{Map, Value, json};
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, ErrorKind, RunContext};
use typed_agent_mcp::{McpClient, OAuth};

pub async fn run(url: &str) -> anyhow::Result<()> {
    let scenario = std::env::var("MCP_CONFORMANCE_SCENARIO")?;
    let given = std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or_else(|_| "{}".into());
    let given: Value = serde_json::from_str(&given)?;
    let oauth = match &*scenario {
        "auth/client-credentials-basic" => as_program(url, &given).await?,
        _ => as_person(&given),
    };
    let client = McpClient::http(url).oauth(oauth).allow_questions().connect().await?;

    let tools = client.toolset().tools(&RunContext::new(())).await?;
    let calls = tools.iter().map(
        |tool| json!({"name": tool.spec().name(), "arguments": example(tool.spec().schema())}),
    );
    for call in given["toolCalls"].as_array().cloned().unwrap_or_else(|| calls.collect()) {
        make(&client, call["name"].as_str().context("a call has no name")?, &call["arguments"])
            .await?;
    }
    if scenario == "http-standard-headers" {
        for resource in client.resources().await? {
            client.read_resource(resource.uri).await?;
        }
        for prompt in client.prompts().await? {
            client.prompt(prompt.name, &[]).await?;
        }
    }
    Ok(())
}

/// The suite's sign-in page redirects at once, so a plain request stands in for the browser.
fn as_person(given: &Value) -> OAuth {
    let oauth = OAuth::browser(|page| drop(tokio::spawn(reqwest::get(page.to_owned()))))
        .client_metadata_url("https://conformance-test.local/client-metadata.json");
    match (given["issuer"].as_str(), given["client_id"].as_str()) {
        (Some(issuer), Some(id)) => oauth.client(issuer, id, given["client_secret"].as_str()),
        _ => oauth,
    }
}

/// A user knows who issued their secret. This scenario does not say, so it is looked up.
async fn as_program(url: &str, given: &Value) -> anyhow::Result<OAuth> {
    let metadata = reqwest::Url::parse(url)?.join("/.well-known/oauth-protected-resource/mcp")?;
    let metadata: Value = serde_json::from_str(&reqwest::get(metadata).await?.text().await?)?;
    let text = |value: &Value| value.as_str().map(str::to_owned).context("a credential is missing");
    let issuer = text(&metadata["authorization_servers"][0])?;
    Ok(OAuth::client_credentials(
        &issuer,
        &text(&given["client_id"])?,
        &text(&given["client_secret"])?,
    ))
}

/// Has a model make the call, and answers each question that pauses the run.
async fn make(client: &McpClient, name: &str, arguments: &Value) -> anyhow::Result<()> {
    let model = ScriptedModel::new([Response::call(name, arguments), Response::text("Done.")]);
    let agent: Agent = Agent::builder().model(model).tool(client.toolset()).build()?;
    let mut result = agent.run("Go.").await;
    loop {
        let mut state = match result {
            Err(error) if error.kind() == ErrorKind::Paused => {
                error.into_state().context("a pause has a state")?
            }
            result => return Ok(result.map(drop)?),
        };
        for pending in state.pending() {
            let question = pending.question.context("only questions pause this run")?;
            state.supply(&pending.call.id, example(&question.schema))?;
        }
        result = agent.resume(state, ()).await;
    }
}

fn example(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let fields = fields.filter(|(_, field)| field.get("default").is_none());
            fields.map(|(name, field)| (name.clone(), example(field))).collect::<Map<_, _>>().into()
        }
        Some("number" | "integer") => json!(2),
        Some("boolean") => json!(true),
        _ => json!("text"),
    }
}
