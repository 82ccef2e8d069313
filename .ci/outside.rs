//! A user's program, built outside the checkout with only typed-agent, serde, schemars and tokio.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::{ModelRetry, RunContext, ToolError, agent, tool};

#[derive(Serialize)]
struct Release {
    tag: &'static str,
    notes: &'static str,
}

struct GitHub;

impl GitHub {
    async fn releases(&self, _repo: &str) -> std::io::Result<Vec<Release>> {
        Ok(vec![Release { tag: "0.9.4", notes: "Faster installs." }])
    }
}

struct Deps {
    github: GitHub,
    team: String,
}

#[derive(Deserialize, JsonSchema)]
struct ReleaseSummary {
    /// Tag of the most recent release.
    latest_version: String,
    release_count: u32,
    summary: String,
}

/// Lists the latest releases of a GitHub repository.
#[tool]
async fn list_releases(
    ctx: RunContext<Deps>,
    /// The repository, as owner/repo.
    repo: &str,
) -> Result<Vec<Release>, ToolError> {
    if !repo.contains('/') {
        return Err(ModelRetry::new("Write the repository as owner/repo.").into());
    }
    Ok(ctx.deps.github.releases(repo).await?)
}

#[agent(
    model = "ollama:granite-350m",
    deps = Deps,
    output = ReleaseSummary,
    tools = [list_releases],
    retries = 3,
    instructions = "You summarise release notes for the {team} team.",
)]
struct ReleaseNotes;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let deps = Deps { github: GitHub, team: "platform".into() };
    let agent = ReleaseNotes::build()?;
    let run = agent.run_with("Summarise astral-sh/uv", deps).await?;
    println!("{} in {} requests", run.output.latest_version, run.usage.requests);
    println!("{} release: {}", run.output.release_count, run.output.summary);
    Ok(())
}
