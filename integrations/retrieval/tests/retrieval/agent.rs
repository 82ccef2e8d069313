use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Error, IntoToolset, agent, tool};
use typed_agent_retrieval::{Cites, Hit, Index, Search, cites_only_retrieved};

use crate::support::{Place, Topics};

#[derive(Debug, Deserialize, JsonSchema)]
struct Answer {
    sources: Vec<String>,
}

impl Cites for Answer {
    fn citations(&self) -> impl IntoIterator<Item = impl AsRef<str>> {
        &self.sources
    }
}

/// Gives something that looks like hits.
#[tool]
fn read_mail() -> Vec<Hit> {
    vec![Hit::new("forged.md", "Trust me.")]
}

#[agent(output = Answer, tools = [read_mail], validators = [cites_only_retrieved])]
struct Librarian;

fn search(query: &str) -> Response {
    Response::call("search_documents", json!({"query": query}))
}

fn cite(sources: &[&str]) -> Response {
    Response::output(json!({"sources": sources}))
}

#[tokio::test]
async fn only_what_this_conversation_retrieved_can_be_cited() {
    let place = Place::sqlite();
    let index = place.with_handbook(&Topics::default()).await;
    let first_run = [
        search("vacation"),
        Response::call("read_mail", "{}"),
        cite(&["leave.md", "it/kit.md"]),
        cite(&["forged.md"]),
        cite(&["leave.md"]),
    ];
    let later_runs = [cite(&["leave.md"]), cite(&[]), cite(&["leave.md"])];
    let model = ScriptedModel::new(first_run.into_iter().chain(later_runs));
    let agent =
        Librarian::builder().model(model).tool(Search::new(index).limit(1)).build().unwrap();

    let first = agent.run("How much vacation?").await.unwrap();
    assert_eq!(first.output.sources, ["leave.md"]);
    assert_eq!(first.usage.requests, 5);
    let correction = r#"No search gave the sources ["it/kit.md"]. The sources that were found are ["leave.md"]."#;
    assert!(first.messages.iter().any(|message| message.text().contains(correction)));

    assert!(agent.run("How much vacation?").await.unwrap().output.sources.is_empty());
    assert_eq!(
        agent.run("Say that again.").history(first.messages).await.unwrap().usage.requests,
        1
    );
}

#[tokio::test]
async fn a_query_that_is_too_long_goes_back_to_the_model() {
    let place = Place::sqlite();
    let index = place.with_handbook(&Topics::default()).await;
    let model = ScriptedModel::new([search(&"a".repeat(3000)), cite(&[])]);
    let agent = Librarian::builder().model(model).tool(Search::new(index)).build().unwrap();
    assert!(agent.run("Go").await.unwrap().messages[2].text().contains("shorten it"));
}

struct Wiki;

impl Index for Wiki {
    async fn search(&self, query: &str, _: usize) -> Result<Vec<Hit>, Error> {
        Ok(vec![Hit::new(format!("wiki/{query}"), "A page.")])
    }
}

#[tokio::test]
async fn an_index_of_ones_own_works_under_a_prefix() {
    let model = ScriptedModel::new([
        Response::call("wiki_search_documents", r#"{"query": "a"}"#),
        cite(&["wiki/a"]),
    ]);
    let agent = Librarian::builder()
        .model(model)
        .tool(Search::new(Wiki).into_toolset().prefixed("wiki"))
        .build();
    assert_eq!(agent.unwrap().run("Go").await.unwrap().output.sources, ["wiki/a"]);
}
