use typed_agent::history::{KeepTokens, Summarise};
use typed_agent::model::{Request, Response};
use typed_agent::testing::FunctionModel;
use typed_agent::{Agent, ErrorKind, Hook, Limits, Message, RunContext, ToolCall, ToolError};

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
    let agent: Agent =
        Agent::builder().model(model.clone()).tool(add {}).hook(hook).build().unwrap();
    let run = agent
        .run("the task")
        .history([Message::user("earlier"), Message::assistant("yes")])
        .await
        .unwrap();
    let sent: Vec<_> = model.requests().into_iter().map(|request| request.messages).collect();
    for messages in &sent {
        assert!(
            messages.len() < 18 && messages.contains(&Message::user("the task")),
            "{messages:?}"
        );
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

/// Holds a conversation by giving each run the messages of the one before. Returns what the model
/// was sent.
async fn long_chat(hook: impl Hook, turns: usize) -> Vec<Vec<Message>> {
    let model = FunctionModel::new(|request| {
        let is_prompt = matches!(request.messages().last(), Some(Message::User { .. }));
        Ok(if is_prompt { add_call() } else { Response::text("That is five. ".repeat(5)) })
    });
    let agent: Agent =
        Agent::builder().model(model.clone()).tool(add {}).hook(hook).build().unwrap();
    let mut messages = Vec::new();
    for turn in 0..turns {
        messages =
            agent.run(format!("Question <{turn}>.")).history(messages).await.unwrap().messages;
    }
    assert_eq!(messages.len(), turns * 4);
    model.requests().into_iter().map(|request| request.messages).collect()
}

fn prompts(writer: &FunctionModel) -> Vec<String> {
    writer.requests().iter().map(|request| request.messages[0].text()).collect()
}

fn notes(count: usize) -> Vec<Message> {
    let turn =
        |note| [Message::user(format!("Note <{note}>.")), Message::assistant("é".repeat(90))];
    (0..count).flat_map(turn).collect()
}

#[tokio::test]
async fn a_token_budget_keeps_the_start_of_the_prompt_from_run_to_run() {
    let sent = long_chat(KeepTokens(1000), 80).await;
    let cuts = sent.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
    assert!((5..15).contains(&cuts), "{cuts}");
}

#[tokio::test]
async fn a_summary_is_kept_from_run_to_run() {
    let writer = FunctionModel::new(|_| Ok(Response::text("they added")));
    let sent = long_chat(Summarise::new(writer.clone(), 500).unwrap(), 80).await;
    let last: String = sent[159].iter().map(Message::text).collect();
    let everything = prompts(&writer).concat() + &last;
    for turn in 0..80 {
        assert_eq!(everything.matches(&format!("<{turn}>")).count(), 1, "turn {turn}");
    }
    assert!(prompts(&writer).len() < 30 && last.contains("they added") && last.len() < 2000);
}

#[tokio::test]
async fn a_summary_serves_only_the_conversation_that_it_was_written_for() {
    let writer =
        FunctionModel::new(|request| Ok(Response::text(&request.messages()[0].text()[..20])));
    let model = FunctionModel::new(|request| Ok(Response::text(request.messages()[0].text())));
    let agent: Agent =
        Agent::builder().model(model).hook(Summarise::new(writer, 500).unwrap()).build().unwrap();
    for name in ["Ada", "Bob"] {
        let history = [vec![Message::user(name)], notes(10)].concat();
        assert_mentions(
            agent.run("Who am I?").history(history).await.unwrap().output,
            &["Summary", name],
        );
    }
}

#[tokio::test]
async fn a_long_past_is_summarised_in_pieces_that_fit() {
    let one_message = vec![Message::user(notes(40).iter().map(Message::text).collect::<String>())];
    for (history, is_all_read) in [(notes(40), true), (one_message, true), (notes(2000), false)] {
        // This writer also ignores the length that it is asked for.
        let writer = FunctionModel::new(|request| Ok(Response::text(request.messages()[0].text())));
        let (builder, model) = scripted::<String>([Response::text("ok")]);
        let agent = builder.hook(Summarise::new(writer.clone(), 500).unwrap()).build().unwrap();
        agent.run("go").history(history).await.unwrap();

        assert!(prompts(&writer).iter().all(|prompt| prompt.len() < 2600));
        assert!(
            model.requests()[0].messages.iter().map(|message| message.text().len()).sum::<usize>()
                < 2100
        );
        let read = prompts(&writer).concat();
        assert_eq!((0..30).all(|note| read.contains(&format!("<{note}>"))), is_all_read);
        assert_eq!(read.contains("left out"), !is_all_read);
    }
}

#[tokio::test]
async fn summarising_that_reached_a_limit_goes_on_in_the_next_run() {
    let writer = FunctionModel::new(|_| Ok(Response::text("notes")));
    let (builder, _) = scripted::<String>([Response::text("ok")]);
    let agent = builder.hook(Summarise::new(writer, 500).unwrap()).build().unwrap();
    let run = || agent.run("go").history(notes(40)).limits(Limits::default().requests(4));
    assert_eq!(run().await.unwrap_err().kind(), ErrorKind::LimitExceeded);
    assert_eq!(run().await.unwrap().output, "ok");
}

#[tokio::test]
async fn hooks_change_results_and_stop_runs() {
    struct Guard;
    impl Hook for Guard {
        async fn before_request(
            &self,
            _: &RunContext,
            request: Request<'_>,
        ) -> Result<(), ToolError> {
            if request.messages()[0].text().contains("password") {
                Err("a secret in the prompt".into())
            } else {
                Ok(())
            }
        }
        async fn after_tool(
            &self,
            _: &RunContext,
            call: &ToolCall,
            result: &mut String,
        ) -> Result<(), ToolError> {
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
