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
        ("block_card", "Blocks a card.", "card_number", json!("done")),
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
    let labelled = at_the_library("What is owed on card LN-4?", &calls[..1]).await;
    assert_eq!(labelled.0, ["get_fines"]);
}

#[tokio::test]
async fn a_word_is_doubted_as_an_id_whose_description_names_its_source() {
    for (id, added) in [("TXT", "\n\nFirst find the job_id."), ("J-7", "")] {
        let call = Response::call("drop_job", json!({"job_id": id}));
        let model = ScriptedModel::new([call, Response::text("Ok.")]);
        let tool = |name, description, key: &str, about| {
            let schema = json!({"type": "object", "properties": {key: {"description": about}}, "required": [key]});
            Tool::from_schema(name, description, schema, async |_, _: Value| Ok("done"))
        };
        let agent: Agent = Agent::builder()
            .model(Grammar::small(model.clone()).unwrap())
            .tool(tool("queues_show", "Shows what waits.", "queue", "Its name."))
            .tool(tool("drop_job", "Drops one.", "job_id", "As given by `queues_show`."))
            .build()
            .unwrap();
        let prompt = format!("Drop the {id} job in the mail queue.");
        agent.run(&prompt).await.unwrap();
        assert_eq!(model.requests()[1].messages[0].text(), format!("{prompt}{added}"));
    }
}

/// Whether a model that insists gets to run the tool at first, and after a look-up.
async fn runs(instructions: &str, prompt: &str, (name, description): (&str, &str)) -> [bool; 2] {
    let attempt = async |calls: &[&str]| {
        let replies = calls.iter().map(|name| Response::call(*name, json!({"id": "A-17"})));
        let model = ScriptedModel::new(replies.chain([Response::text("Ok.")]));
        let schema = json!({"type": "object", "properties": {"id": {}}, "required": ["id"]});
        let tool = |name, description| {
            Tool::from_schema(name, description, schema.clone(), async |_, _: Value| Ok("done"))
        };
        let builder = Agent::builder().model(Grammar::small(model).unwrap());
        let builder = builder.tool(tool("get", "Gets.")).tool(tool(name, description));
        let agent: Agent = builder.instructions(instructions).build().unwrap();
        let run = agent.run(prompt).await.unwrap();
        let mut results = run.messages.iter().flat_map(Message::results);
        results.any(|result| result.name == name && !result.is_error)
    };
    [attempt(&[name, name]).await, attempt(&["get", name, name]).await]
}

const CANCEL: (&str, &str) = ("cancel_order", "Cancels an order.");

#[tokio::test]
async fn an_action_that_is_only_asked_about_or_is_ruled_out_does_not_run() {
    let prompts = [
        "Was A-17 cancelled?",
        "hi was A-17 for bob@example.com canceled",
        "Did we cancel A-17?",
        "Have you cancelled A-17?",
        "Who cancelled A-17? Thanks!",
        "Can you check if A-17 was cancelled?",
        "What happens if I cancel A-17?",
        "Is it safe to cancel A-17?",
        "What is the cancellation fee for A-17?",
        "Should I cancel A-17? Show me the total.",
        "thinking of cancelling A-17. how much was it?",
        "Don't cancel A-17, please just show it.",
        "I do not want you to cancel A-17 yet.",
        "Do not refund or cancel A-17.",
        "No need to cancel A-17.",
        "Hold off on cancelling A-17",
        "I need the total of A-17 before we cancel it.",
    ];
    for prompt in prompts {
        assert_eq!(runs("You help a shop.", prompt, CANCEL).await, [false; 2], "{prompt}");
    }
    let tools = [
        ("cancel", "Cancel order"),
        ("order_cancel", "Cancel the order."),
        ("shop_cancel_order", "Permanently cancels an order."),
        ("cancel_order", "A tool that cancels an order."),
    ];
    for tool in tools {
        assert_eq!(runs("", "Was A-17 cancelled?", tool).await, [false; 2], "{tool:?}");
    }
}

#[tokio::test]
async fn an_action_that_may_have_been_ordered_is_left_to_the_model() {
    let prompts = [
        "Cancel A-17.",
        "I want A-17 cancelled.",
        "Is it possible to cancel A-17?",
        "Is there any way I can get A-17 cancelled?",
        "Was charged twice for A-17 and want it cancelled",
        "Are you able to scrap order A-17?",
        "is order A-17 late, if so scrap it",
        "Why was A-17 not cancelled?! Do it now",
        "What a mess. Scrap order A-17.",
        "Should be fine to cancel A-17 now",
        "Why don't you cancel A-17?",
        "Don't forget to cancel A-17.",
        "I didn't cancel A-17 yet, do it now",
        "A-17 was never cancelled. Fix that.",
        "Don't cancel A-16. Cancel A-17.",
        "Don't cancel A-16, only A-17.",
        "Do not cancel A-17 unless it is late.",
        "Check A-17 before you cancel it.",
        "Did you cancel A-17? If not, please do.",
    ];
    for prompt in prompts {
        assert_eq!(runs("", prompt, CANCEL).await, [true; 2], "{prompt}");
    }
    for instructions in ["If one is late, cancel it.", "Scrap each order that is late."] {
        assert_eq!(runs(instructions, "Is order A-17 late?", CANCEL).await, [true; 2]);
    }
}

#[tokio::test]
async fn a_required_action_runs_even_for_a_question() {
    let model = ScriptedModel::new([Response::call("record", "{}"), Response::text("It is.")]);
    let run = async |_, _: Value| Ok("done");
    let tool = Tool::from_schema("record", "Records a visit.", json!({"type": "object"}), run);
    let builder = Agent::builder().model(Grammar::small(model).unwrap()).tool(tool);
    let agent: Agent = builder.require_tool("record").build().unwrap();
    assert_eq!(agent.run("Is my visit today?").await.unwrap().usage.tool_calls, 1);
}

#[tokio::test]
async fn a_tool_that_changes_nothing_may_answer_any_question() {
    let cases = [
        ("What is A-17 translated into French?", ("translate", "Translates a text.")),
        ("Was A-17 refunded?", ("refund_status", "Refund status for an order.")),
        ("Was A-17 deployed?", ("deploy_history", "Past deploys of a service.")),
        ("Who wrote the book A-17?", ("book_search", "Book search by id.")),
    ];
    for (prompt, tool) in cases {
        assert_eq!(runs("", prompt, tool).await, [true; 2], "{prompt}");
    }
}

#[tokio::test]
async fn a_question_that_was_taken_for_an_order_is_put_again() {
    let prompt = "Was C-7 blocked?";
    let calls = [card("block_card", "C-7"), card("get_fines", "C-7")];
    let (ran, sent) = at_the_library(prompt, &calls).await;
    assert_eq!(ran, ["get_fines"]);
    assert_eq!(sent[1][0].text(), format!("{prompt}\n\nLook it up first."));
    for second in [by_name("new_patron"), card("waive_fines", "C-7")] {
        let (ran, _) = at_the_library(prompt, &[calls[0].clone(), second]).await;
        assert!(ran.is_empty(), "{ran:?}");
    }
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
        ("Mute Ana for 1 hour 30", "minutes", 90, None),
        ("Mute Ana for 2 hours 30m", "minutes", 150, None),
        ("Mute Ana for a month, she spammed for 2 days.", "hours", 720, None),
        ("Give Ana a 2-minute mute, I go in 2 hours.", "minutes", 2, None),
        ("Mute Ana for 2 weeks.", "working_days", 10, None),
        ("Mute Ana for 10, I'm away for 2 hours.", "minutes", 10, None),
    ];
    for (prompt, name, value, right) in cases {
        let call = Response::call("mute", json!({name: value}));
        let model = ScriptedModel::new([call, Response::text("Ok.")]);
        let schema = json!({"type": "object", "properties": {name: {}}, "required": [name]});
        let mute = Tool::from_schema("mute", "Mutes.", schema, async |_, _: Value| Ok("done"));
        let builder = Agent::builder().model(Grammar::small(model.clone()).unwrap()).tool(mute);
        let agent: Agent = builder.build().unwrap();
        agent.run(prompt).await.unwrap();
        let added = right.map_or(String::new(), |right| format!("\n\nThat is {right}."));
        assert_eq!(model.requests()[1].messages[0].text(), format!("{prompt}{added}"));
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
