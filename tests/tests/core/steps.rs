//! Requests that a small model misreads, or that take it two calls, against scripted replies.

use serde_json::{Value, json};
use typed_agent::model::{Grammar, Response};
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Message, Tool};

const FINES: &str = "What fines does Odile Marchand owe?";

/// The tools that ran, and the conversation of each request.
async fn at_the_library(prompt: &str, calls: &[(&str, Value)]) -> (Vec<String>, Vec<Vec<Message>>) {
    let replies = calls.iter().map(|(name, arguments)| Response::call(*name, arguments));
    let model = ScriptedModel::new(replies.chain([Response::text("Ok.")]));
    let mut builder = Agent::builder().model(Grammar::small(model.clone()).unwrap());
    let tools = [
        ("find_patron", "Finds a card number.", "name", json!({"card_number": "C-7"})),
        ("get_loan", "Gives the card number.", "loan_id", json!({"card_number": "C-7"})),
        ("patron_create", "Returns a patron's card number.", "name", json!("C-9")),
        ("list_join", "Creates a reader, with a card number.", "name", json!("C-9")),
        ("new_patron", "Returns a new card number.", "name", json!({"card_number": "C-9"})),
        ("get_fines", "Gives the fines.", "card_number", json!(3.25)),
        ("waive_fines", "Waives the fines.", "card_number", json!("done")),
    ];
    for (name, description, key, result) in tools {
        let schema = json!({"type": "object", "properties": {key: {}}, "required": [key]});
        let run = move |_, _: Value| std::future::ready(Ok(result.clone()));
        builder = builder.tool(Tool::from_schema(name, description, schema, run));
    }
    let agent: Agent = builder.build().unwrap();
    let run = agent.run(prompt).await.unwrap();
    let results = run.messages.iter().flat_map(Message::results);
    let ran = results.filter(|result| !result.is_error).map(|result| result.name.clone());
    (ran.collect(), model.requests().into_iter().map(|request| request.messages).collect())
}

fn card(tool: &'static str, number: &str) -> (&'static str, Value) {
    (tool, json!({"card_number": number}))
}

fn by_name(tool: &'static str) -> (&'static str, Value) {
    (tool, json!({"name": "Odile Marchand"}))
}

#[tokio::test]
async fn a_skipped_look_up_is_made_first_and_the_question_is_then_put_again() {
    for skipping in ["Odile Marchand", "123456"] {
        let calls = [card("get_fines", skipping), by_name("find_patron"), card("get_fines", "C-7")];
        let (ran, sent) = at_the_library(FINES, &calls).await;
        assert_eq!(ran, ["find_patron", "get_fines"]);
        assert_eq!(sent[1].len(), 1);
        assert_eq!(sent[1][0].text(), format!("{FINES}\n\nFirst find the card_number."));
        let texts = Vec::from_iter(sent[2].iter().map(Message::text));
        assert_eq!(texts, [FINES, "", r#"{"card_number": "C-7"}"#, FINES]);
        assert_eq!(sent[3].last().unwrap().text(), "3.25");
    }
}

#[tokio::test]
async fn an_id_that_the_user_has_called_something_else_runs_only_if_the_model_stands_by_it() {
    for (label, tries, calls) in [("card", 1, 1), ("loan", 1, 0), ("loan", 2, 1)] {
        let prompt = format!("Any fines on {label} L-4?");
        let (ran, _) = at_the_library(&prompt, &vec![card("get_fines", "L-4"); tries]).await;
        assert_eq!(ran.len(), calls, "{prompt} {tries}");
    }
}

#[tokio::test]
async fn a_code_that_is_short_for_something_else_is_looked_up_first() {
    let loan = ("get_loan", json!({"loan_id": "LN-4"}));
    let calls = [card("get_fines", "LN-4"), loan, card("get_fines", "C-7")];
    let (ran, sent) = at_the_library("What is owed for LN-4?", &calls).await;
    assert_eq!(ran, ["get_loan", "get_fines"]);
    assert_eq!(sent[1][0].text(), "What is owed for LN-4?\n\nFirst look up the loan_id LN-4.");
    assert_eq!(sent[2].last().unwrap().text(), "What is owed for LN-4?");
    for code in ["CRD-4", "L-4", "NL-4"] {
        let prompt = format!("What is owed for {code}?");
        assert_eq!(at_the_library(&prompt, &[card("get_fines", code)]).await.0, ["get_fines"]);
    }
}

#[tokio::test]
async fn an_action_that_is_only_spoken_of_runs_neither_first_nor_after_a_look_up() {
    let cases = [
        ("Were the fines on C-7 waived?", false),
        ("Did we waive the fines on C-7?", false),
        ("Should I waive C-7's fines? Show me them.", false),
        ("thinking of waiving the fines on C-7. how much?", false),
        ("Don't waive C-7, just show the fines.", false),
        ("I do not want you to waive C-7 yet. What are the fines?", false),
        ("I need the fines of C-7 before we waive them.", false),
        ("Waive the fines on C-7.", true),
        ("I want the fines on C-7 waived.", true),
        ("Is it possible to waive the fines on C-7?", true),
        ("Why don't you waive the fines on C-7?", true),
        ("Don't forget to waive the fines on C-7.", true),
        ("Don't waive C-8. Waive C-7.", true),
        ("Were the fines on C-7 waived? If not waive them.", true),
    ];
    let (look, waive) = (card("get_fines", "C-7"), card("waive_fines", "C-7"));
    for (prompt, is_ordered) in cases {
        for calls in [vec![waive.clone(); 2], vec![look.clone(), waive.clone()]] {
            let (ran, _) = at_the_library(prompt, &calls).await;
            assert_eq!(ran.contains(&"waive_fines".into()), is_ordered, "{prompt} {calls:?}");
        }
    }
}

#[tokio::test]
async fn a_question_that_was_taken_for_an_order_is_put_again() {
    let prompt = "Were the fines on C-7 waived?";
    let calls = [card("waive_fines", "C-7"), card("get_fines", "C-7")];
    let (ran, sent) = at_the_library(prompt, &calls).await;
    assert_eq!(ran, ["get_fines"]);
    assert_eq!(sent[1][0].text(), format!("{prompt}\n\nLook it up first."));
    let (ran, _) = at_the_library(prompt, &[calls[0].clone(), by_name("new_patron")]).await;
    assert!(ran.is_empty(), "{ran:?}");
}

#[tokio::test]
async fn a_length_of_time_is_put_in_the_unit_of_its_parameter() {
    let cases = [
        ("Mute Ana for 2 days.", "hours", 2, Some("48 hours")),
        ("Mute Ana for 1.5 hours", "duration_minutes", 75, Some("90 minutes")),
        ("Mute Ana for a quarter of an hour", "minutes", 30, Some("15 minutes")),
        ("Mute Ana for two weeks!", "days", 2, Some("14 days")),
        ("Mute Ana for 2 days.", "hours", 48, None),
        ("Mute Ana for 2 hours.", "hours", 2, None),
        ("Mute Ana for 2 hours in each of 2 days.", "hours", 2, None),
        ("Mute Ana for 10, I'm away for 2 hours.", "minutes", 10, None),
    ];
    for (prompt, name, value, right) in cases {
        let call = Response::call("mute", json!({name: value}));
        let model = ScriptedModel::new([call.clone(), call, Response::text("Ok.")]);
        let schema = json!({"type": "object", "properties": {name: {}}, "required": [name]});
        let mute = Tool::from_schema("mute", "Mutes.", schema, async |_, _: Value| Ok("done"));
        let builder = Agent::builder().model(Grammar::small(model.clone()).unwrap()).tool(mute);
        let agent: Agent = builder.build().unwrap();
        let calls = agent.run(prompt).await.unwrap().usage.tool_calls;
        let added = right.map_or(String::new(), |right| format!("\n\nThat is {right}."));
        assert_eq!(model.requests()[1].messages[0].text(), format!("{prompt}{added}"));
        assert_eq!(calls == 0, right.is_some(), "{prompt}");
    }
}

#[tokio::test]
async fn told_to_find_a_value_a_model_can_only_look_up_what_the_user_has_named() {
    let cases = [
        (FINES, by_name("new_patron")),
        (FINES, by_name("patron_create")),
        (FINES, by_name("list_join")),
        (FINES, card("waive_fines", "Odile Marchand")),
        ("What fines does the patron owe?", ("find_patron", json!({"name": "patron"}))),
    ];
    for (prompt, second) in cases {
        let (ran, sent) = at_the_library(prompt, &[card("get_fines", "123456"), second]).await;
        assert!(ran.is_empty(), "{ran:?}");
        assert_eq!(sent[2], sent[0]);
    }
}

#[tokio::test]
async fn a_repeated_question_leads_to_no_call_that_was_not_asked_for() {
    for second in [by_name("find_patron"), card("waive_fines", "C-7")] {
        let (ran, sent) = at_the_library(FINES, &[by_name("find_patron"), second]).await;
        assert_eq!(ran, ["find_patron"]);
        assert_eq!(sent[2], sent[1][..3]);
    }
}

#[tokio::test]
async fn a_prompt_is_not_repeated_for_an_action_or_once_it_is_answered() {
    let prompts = ["Find Odile Marchand, but waive nothing.", "What card has Odile Marchand?"];
    for prompt in prompts {
        let (_, sent) = at_the_library(prompt, &[by_name("find_patron")]).await;
        assert_eq!(sent[1].len(), 3, "{prompt}");
    }
}

#[tokio::test]
async fn a_model_that_goes_on_with_one_tool_loses_one_request_at_most() {
    let (ran, _) = at_the_library(FINES, &vec![by_name("find_patron"); 4]).await;
    assert_eq!(ran.len(), 3);
}
