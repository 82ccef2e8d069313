//! A coding assistant that is confined to a folder: `cargo run --release --example coder -- "Fix
//! the typo." FOLDER`
//!
//! It reads by itself, and has an editor for changes, each of which waits for your yes. The default
//! model is too weak for this job, so without `AGENT_MODEL` the replies are scripted, in a folder
//! made for the occasion.

use std::io::Write;

use cap_std::fs::Dir;
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::run::PendingCall;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, AnyModel, RunContext, RunOutcome, ToolError, agent, printable, tool};
use typed_agent_examples::{model, prompt};

/// A `Dir` refuses every path that leads out of it, also through a link.
type Folder = Dir;

/// Lists the names in a folder of the project.
#[tool(idempotent)]
fn list_files(ctx: RunContext<Folder>, folder: Option<&str>) -> Result<Vec<String>, ToolError> {
    let entries = ctx.deps.read_dir(folder.unwrap_or(".")).map_err(news)?;
    entries
        .map(|entry| Ok(entry.map_err(news)?.file_name().to_string_lossy().into_owned()))
        .collect()
}

/// Reads a file of the project.
#[tool(idempotent)]
fn read_file(ctx: RunContext<Folder>, path: &str) -> Result<String, ToolError> {
    ctx.deps.read_to_string(path).map_err(news)
}

/// Replaces all that a file of the project holds.
#[tool(approval)]
fn write_file(ctx: RunContext<Folder>, path: &str, text: &str) -> Result<(), ToolError> {
    ctx.deps.write(path, text).map_err(news)
}

fn news(error: std::io::Error) -> ToolError {
    ToolError::failed(error.to_string())
}

#[agent(deps = Folder, tools = [read_file, write_file], instructions = "Make the change that you are asked for.")]
struct Editor;

#[agent(
    deps = Folder,
    tools = [list_files, read_file],
    result_limit = 20_000,
    instructions = "You help with a project. Find what must change, and have the editor change it.",
)]
struct Assistant;

fn assistant(model: AnyModel) -> Result<Agent<Folder>, typed_agent::Error> {
    let editor = Editor::builder().model(model.clone()).build()?;
    Assistant::builder().model(model).tool(editor.as_tool("editor", "Changes files.")).build()
}

async fn work(
    agent: &Agent<Folder>,
    task: String,
    folder: Folder,
    mut allows: impl FnMut(&PendingCall) -> std::io::Result<bool>,
) -> anyhow::Result<String> {
    let folder = std::sync::Arc::new(folder);
    let mut outcome = agent.run_with(task, folder.clone()).outcome().await?;
    loop {
        let mut state = match outcome {
            RunOutcome::Done(run) => return Ok(run.output),
            RunOutcome::Paused(state) => state,
        };
        for pending in state.pending() {
            if allows(&pending)? {
                state.approve(&pending.call.id)?;
            } else {
                state.deny(&pending.call.id, "The user does not want this change.")?;
            }
        }
        outcome = agent.resume(state, folder.clone()).outcome().await?;
    }
}

fn ask(PendingCall { call, path, .. }: &PendingCall) -> std::io::Result<bool> {
    eprint!(
        "{} wants to call {} {}. Allow it? [y/N] ",
        path.join(" > "),
        call.name,
        printable(&call.arguments)
    );
    std::io::stderr().flush()?;
    Ok(std::io::stdin().lines().next().transpose()?.is_some_and(|answer| answer.trim() == "y"))
}

fn script(path: &str) -> AnyModel {
    let replies = [
        Response::call("read_file", json!({"path": "hello.txt"})),
        Response::call("editor", json!({"prompt": "In hello.txt, change Helo to Hello."})),
        Response::call("write_file", json!({"path": path, "text": "Hello"})),
        Response::text("That is all."),
        Response::text("The editor has finished."),
    ];
    ScriptedModel::new(replies).into()
}

fn open(path: impl AsRef<std::path::Path>) -> std::io::Result<Folder> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (model, folder) = if std::env::var("AGENT_MODEL").is_ok_and(|name| !name.is_empty()) {
        (model().await?, open(std::env::args().nth(2).unwrap_or_else(|| ".".into()))?)
    } else {
        eprintln!(
            "The model's replies are scripted; the tools and the approval are real. Set AGENT_MODEL for a model."
        );
        std::fs::write(scratch.path().join("hello.txt"), "Helo")?;
        (script("hello.txt"), open(&scratch)?)
    };
    let answer =
        work(&assistant(model)?, prompt("Fix the typo in hello.txt."), folder, ask).await?;
    println!("{}", printable(&answer));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_an_approved_write_inside_the_folder_happens() -> anyhow::Result<()> {
        for (path, is_allowed, left) in [
            ("hello.txt", true, "Hello"),
            ("hello.txt", false, "Helo"),
            ("../out.txt", true, "Helo"),
        ] {
            let outside = tempfile::tempdir()?;
            let inside = outside.path().join("project");
            std::fs::create_dir(&inside)?;
            std::fs::write(inside.join("hello.txt"), "Helo")?;
            work(&assistant(script(path))?, "Fix it.".into(), open(&inside)?, |pending| {
                Ok(is_allowed && pending.path == ["editor"])
            })
            .await?;
            assert_eq!(std::fs::read_to_string(inside.join("hello.txt"))?, left);
            assert!(!outside.path().join("out.txt").exists());
        }
        Ok(())
    }
}
