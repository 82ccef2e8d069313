use typed_agent::history::{KeepTokens, Summarise};
use typed_agent::model::{Request, Response};
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, ErrorKind, Hook, Message, RunContext, ToolCall, ToolError};

use crate::support::{add, add_call, assert_mentions, results, scripted};

/// Calls a tool 30 times. Every request must hold the task, and a result for each call.
async fn long_run(hook: impl Hook) -> (typed_agent::RunResult, Vec<Vec<Message>>) {
    let turns = std::sync::atomic::AtomicU32::new(0);
    let model = FunctionModel::new(move |_| {
        Ok(if turns.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 30 {
            add_call()
        } else {
            Response::text("done")
        })
    });
    let agent: Agent = Agent::builder().model(model.clone()).tool(add {}).hook(hook).build().unwrap();
    let run = agent.run("the task").history([Message::user("earlier"), Message::assistant("yes")]).await.unwrap();
    let sent: Vec<_> = model.requests().into_iter().map(|request| request.messages).collect();
    for messages in &sent {
        assert!(messages.len() < 18 && messages.contains(&Message::user("the task")), "{messages:?}");
        assert_eq!(results(messages), vec!["5"; messages.iter().flat_map(Message::calls).count()]);
    }
    assert_eq!(run.messages.len(), 64);
    (run, sent)
}

#[tokio::test]
async fn a_token_budget_drops_the_oldest_turns() {
    let (_, sent) = long_run(KeepTokens(100)).await;
    assert_eq!((sent[0][0].text(), sent[30][0].text()), ("earlier".into(), "the task".into()));
}

#[tokio::test]
async fn a_summary_replaces_them_and_counts_as_usage() {
    let writer = FunctionModel::new(|_| Ok(Response::text("they added")));
    let (run, sent) = long_run(Summarise::new(writer.clone(), 100).unwrap()).await;
    assert_mentions(sent[30][0].text(), &["they added"]);
    assert_mentions(writer.requests()[1].messages[0].text(), &["they added", "called add"]);
    assert_eq!(run.usage.requests as usize, 31 + writer.requests().len());
}

#[tokio::test]
async fn hooks_change_results_and_stop_runs() {
    struct Guard;
    impl Hook for Guard {
        async fn before_request(&self, _: &RunContext, request: Request<'_>) -> Result<(), ToolError> {
            if request.messages()[0].text().contains("password") {
                Err("a secret in the prompt".into())
            } else {
                Ok(())
            }
        }
        async fn after_tool(&self, _: &RunContext, call: &ToolCall, result: &mut String) -> Result<(), ToolError> {
            *result = format!("{}: {result}", call.name);
            Ok(())
        }
    }
    let (builder, model) = scripted::<String>([add_call(), Response::text("ok")]);
    let agent = builder.tool(add {}).hook(Guard).build().unwrap();
    assert_eq!(agent.run("my password").await.unwrap_err().kind(), ErrorKind::Callback);
    assert!(model.requests().is_empty());
    assert_eq!(results(&agent.run("go").await.unwrap().messages), ["add: 5"]);
}
