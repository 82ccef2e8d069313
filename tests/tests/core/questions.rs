//! Tools that ask a person.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::run::Waiting;
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, Error, RunContext, RunState, Tool, ToolError};

fn asking<R: Serialize + Send + 'static>(ask: fn(RunContext) -> Result<R, ToolError>) -> Agent {
    let model = FunctionModel::new(|request| {
        Ok(match request.messages() {
            [_] => Response::call("ask", "{}"),
            messages => Response::text(messages.last().unwrap().text()),
        })
    });
    let ask = move |ctx, _: Value| async move { Ok(json!(ask(ctx)?).to_string()) };
    let tool = Tool::from_schema("ask", "Asks.", json!({"type": "object"}), ask);
    Agent::builder().model(model).tool(tool).build().unwrap()
}

fn stored(error: Error) -> RunState {
    serde_json::from_str(&serde_json::to_string(&error.into_state().unwrap()).unwrap()).unwrap()
}

async fn read<T: DeserializeOwned + JsonSchema + Serialize + Send + 'static>(
    typed: &str,
) -> Result<String, Error> {
    let agent = asking(|ctx| ctx.ask::<T>("Which?"));
    let mut state = stored(agent.run("Go.").await.unwrap_err());
    state.supply(&state.pending()[0].call.id, typed)?;
    Ok(agent.resume(state, ()).await?.output)
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Verdict {
    Accept,
    Change { note: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Size {
    Small,
    Large,
}

#[tokio::test]
async fn an_answer_is_read_as_people_type_it() {
    assert_eq!(read::<u8>(" 4\n").await.unwrap(), "4");
    assert_eq!(read::<bool>("true").await.unwrap(), "true");
    assert_eq!(read::<String>("12").await.unwrap(), r#""12""#);
    assert_eq!(read::<String>(r#""Hi", I said"#).await.unwrap(), r#""\"Hi\", I said""#);
    assert_eq!(read::<Option<String>>("null").await.unwrap(), "null");
    assert_eq!(read::<Option<String>>("12").await.unwrap(), r#""12""#);
    assert_eq!(read::<Verdict>("Accept").await.unwrap(), r#""Accept""#);
    assert_eq!(read::<Size>(r#""Small""#).await.unwrap(), r#""Small""#);
    let change = r#"{"Change":{"note":"Shorter."}}"#;
    assert_eq!(read::<Verdict>(change).await.unwrap(), change);
    for (unfit, error) in [("300", read::<u8>("300").await), ("No", read::<Verdict>("No").await)] {
        assert!(error.unwrap_err().to_string().contains("does not fit the question"), "{unfit}");
    }
}

#[tokio::test]
async fn a_tool_asks_again_until_it_has_what_it_needs() {
    let agent = asking(|ctx| {
        let host: std::net::Ipv4Addr = ctx.ask("Which host?")?;
        loop {
            if let port @ 1024.. = ctx.ask::<u16>(format!("Which port on {host}?"))? {
                return Ok(port);
            }
        }
    });
    let mut ended = agent.run("Go.").await;
    let mut asked = Vec::new();
    for answer in ["127.0.0.1", "80", "8080"] {
        let mut state = stored(ended.unwrap_err());
        let pending = state.pending().remove(0);
        assert_eq!(pending.waiting, Waiting::Input);
        assert!(state.approve(&pending.call.id).is_err());
        state.supply(&pending.call.id, answer).unwrap();
        asked.push(pending.question.unwrap().text);
        ended = agent.resume(state, ()).await;
    }
    assert_eq!(asked, ["Which host?", "Which port on 127.0.0.1?", "Which port on 127.0.0.1?"]);
    let run = ended.unwrap();
    assert_eq!((&*run.output, run.usage.tool_calls), ("8080", 1));
}

#[tokio::test]
async fn the_model_reads_a_refusal_to_answer() {
    let agent = asking(|ctx| ctx.ask::<u8>("How old are you?"));
    let mut state = stored(agent.run("Go.").await.unwrap_err());
    state.deny(&state.pending()[0].call.id, "That is private.").unwrap();
    assert!(agent.resume(state, ()).await.unwrap().output.contains("That is private."));
}

#[test]
fn an_answer_serves_only_its_own_question() {
    let ctx = RunContext::new(()).answered("Send 100?", json!(true));
    assert_eq!(ctx.ask::<bool>("Send 200?").unwrap_err().question().unwrap().text, "Send 200?");
    assert!(ctx.ask::<bool>("Send 100?").unwrap());
}

#[tokio::test]
async fn a_note_comes_back_with_the_answer_and_is_not_shown() {
    let agent = asking(|ctx| {
        let noted = ctx.recall("order");
        let size: u8 = ctx.ask("Size?").map_err(|pause| pause.noting("order", json!("A-7")))?;
        Ok((noted, size))
    });
    let mut state = stored(agent.run("Go.").await.unwrap_err());
    let pending = state.pending().remove(0);
    assert!(!json!(pending).to_string().contains("A-7"));
    state.supply(&pending.call.id, 9).unwrap();
    assert_eq!(agent.resume(state, ()).await.unwrap().output, r#"["A-7",9]"#);
}
