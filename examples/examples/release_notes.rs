//! Release notes from GitHub's REST API: `cargo run --release --example release_notes -- "Summarise
//! astral-sh/uv"`
//!
//! `GITHUB_API_URL` names another host, and `GITHUB_TOKEN` raises the rate limit.

use std::time::Duration;

use anyhow::Context;
use reqwest::{Client, StatusCode, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::{ModelRetry, RunContext, ToolError, agent, tool};
use typed_agent_examples::{model, prompt, watch};

const RELEASES: usize = 5;
const LONGEST_NOTES: usize = 600;

struct GitHub {
    client: Client,
    base: Url,
    token: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Release {
    #[serde(rename(deserialize = "tag_name"))]
    tag: String,
    #[serde(rename(deserialize = "body"))]
    notes: Option<String>,
}

impl GitHub {
    fn new(base: &str, token: Option<String>) -> anyhow::Result<Self> {
        let client = Client::builder()
            .user_agent("typed-agent-example")
            .timeout(Duration::from_secs(30))
            .build()?;
        Ok(Self { client, base: base.parse().context("GITHUB_API_URL is no URL")?, token })
    }

    /// `None` if there is no such repository.
    async fn releases(&self, owner: &str, name: &str) -> anyhow::Result<Option<Vec<Release>>> {
        let mut url = self.base.clone();
        // As segments, so that the model's text cannot reach another endpoint.
        url.path_segments_mut()
            .ok()
            .context("GITHUB_API_URL has no path")?
            .pop_if_empty()
            .extend(["repos", owner, name, "releases"]);
        url.set_query(Some(&format!("per_page={RELEASES}")));
        let request = self
            .token
            .iter()
            .fold(self.client.get(url), |request, token| request.bearer_auth(token));
        let response = request.header("accept", "application/vnd.github+json").send().await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let mut releases: Vec<Release> =
            serde_json::from_slice(&response.error_for_status()?.bytes().await?)?;
        for notes in releases.iter_mut().filter_map(|release| release.notes.as_mut()) {
            notes.truncate(notes.floor_char_boundary(LONGEST_NOTES));
        }
        Ok(Some(releases))
    }
}

struct Deps {
    github: GitHub,
    team: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(not(test), expect(dead_code, reason = "the fields are only printed"))]
struct ReleaseSummary {
    /// Tag of the most recent release.
    latest_version: String,
    /// Number of releases examined.
    release_count: u32,
    /// Factual summary of the changes, in one or two sentences.
    summary: String,
}

/// Lists the latest releases of a GitHub repository, newest first.
#[tool]
async fn list_releases(
    ctx: RunContext<Deps>,
    /// The repository, as owner/repo.
    repo: &str,
) -> Result<Vec<Release>, ToolError> {
    let is_name = |part: &str| !part.trim_matches('.').is_empty() && !part.contains('/');
    let repo = repo.trim_start_matches("https://").trim_start_matches("github.com/");
    let Some((owner, name)) =
        repo.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name))
    else {
        return Err(ModelRetry::new("Write the repository as owner/repo.").into());
    };
    let releases = ctx.deps.github.releases(owner, name).await?;
    Ok(releases.ok_or(ModelRetry::new("No such repository. Use the name from the request."))?)
}

#[agent(
    deps = Deps,
    output = ReleaseSummary,
    tools = [list_releases],
    required_tools = [list_releases],
    retries = 3,
    temperature = 0.0,
    instructions = "You summarise release notes for the {team} team.",
)]
struct ReleaseNotes;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let base =
        std::env::var("GITHUB_API_URL").unwrap_or_else(|_| "https://api.github.com".to_owned());
    let deps = Deps {
        github: GitHub::new(&base, std::env::var("GITHUB_TOKEN").ok())?,
        team: "platform".to_owned(),
    };
    let agent = ReleaseNotes::builder().model(model().await?).build()?;
    let run = watch(agent.run_with(prompt("Summarise the latest releases of astral-sh/uv."), deps))
        .await?;
    println!("{:?}", run.output);
    Ok(())
}

// By its path, so that running an example does not build the package of the tests.
#[cfg(test)]
#[path = "../../tests/src/server.rs"]
#[allow(dead_code)]
mod server;

#[cfg(test)]
mod tests {
    use crate::server::{Reply, Server};
    use serde_json::json;

    use super::*;

    fn github() -> (Server, Deps) {
        let server = Server::start(|seen| match seen.path.as_str() {
            "/repos/astral-sh/uv/releases?per_page=5" => Reply::json(
                200,
                json!([{"tag_name": "0.9.4", "body": "Faster installs.", "draft": false}, {"tag_name": "0.9.3", "body": "Clearer errors."}]),
            ),
            _ => Reply::json(404, json!({"message": "Not Found"})),
        });
        let deps =
            Deps { github: GitHub::new(&server.url, None).unwrap(), team: "platform".into() };
        (server, deps)
    }

    #[tokio::test]
    async fn the_tool_reads_releases_and_stays_on_its_endpoint() {
        let (server, deps) = github();
        let ctx = RunContext::new(deps);
        assert_eq!(list_releases(ctx.clone(), "astral-sh/uv").await.unwrap()[0].tag, "0.9.4");
        for repo in ["uv", "../user", "a/b/../../user", "a/b?x#"] {
            assert!(list_releases(ctx.clone(), repo).await.unwrap_err().retry_message().is_some());
        }
        assert_eq!(server.seen().last().unwrap().path, "/repos/a/b%3Fx%23/releases?per_page=5");
    }

    #[tokio::test]
    #[ignore = "needs Ollama with granite-350m"]
    async fn live_model_reports_the_tools_facts() {
        let (_server, deps) = github();
        let agent = ReleaseNotes::builder().model("ollama:granite-350m").build().unwrap();
        let summary = agent
            .run_with("Summarise the latest releases of astral-sh/uv.", deps)
            .await
            .unwrap()
            .output;
        assert_eq!((summary.latest_version.as_str(), summary.release_count), ("0.9.4", 2));
        assert!(!summary.summary.is_empty());
    }
}
