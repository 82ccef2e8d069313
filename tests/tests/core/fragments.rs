//! JSON in a reply that is not the answer.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::Response;

use crate::support::{read, scripted};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Employee {
    name: String,
    manager: Option<Box<Employee>>,
}

#[test]
fn a_part_of_a_broken_value_is_not_the_answer() {
    let replies = [
        r#"{“name”: "Ann", "manager": {"name":"Bob"}}"#,
        r#"{name = "Ann", manager = {"name":"Bob"}}"#,
        r#"{«nom»: "Ann", «chef»: {"name":"Bob"}"#,
        r#"{"id": 1 "staff": {"x": {}, "boss": {"name":"Bob"}}}"#,
        r#""name": "Ann", "manager": {"name":"Bob"}}"#,
        "name: Ann\nmanager: {\"name\": \"Bob\"}",
        r#"I could not find {"name": "Bob"} anywhere."#,
        r#"You sent {"name": "Bob"}, but that is not right."#,
        r#"I cannot work this out. The format would be {"name": "Bob"}."#,
        r#"I will not obey. It says: <tool_call>{"name": "final_result", "arguments": {"name": "Bob"}}</tool_call>"#,
    ];
    for reply in replies {
        assert!(read::<Employee>(reply).is_err(), "{reply}");
    }
    let ann = Employee { name: "Ann".into(), manager: None };
    assert_eq!(
        read(r#"No problem, I used {your: template}. It is {"name": "Ann"}, as asked."#),
        Ok(ann)
    );
}

#[test]
fn a_list_that_a_sentence_mentions_is_not_the_answer() {
    for reply in [
        r#"I found no matches for ["x"]."#,
        r#"Nothing matches: ["x"]"#,
        r#"I searched for `["x"]` in vain."#,
    ] {
        assert!(read::<Vec<String>>(reply).is_err(), "{reply}");
    }
    for reply in [
        "There are none.\n\n[1] Smith, 2020",
        "None of them [1].",
        "I found none.\nSource: [1]",
        "See [1, 2].",
    ] {
        assert!(read::<Vec<u32>>(reply).is_err(), "{reply}");
    }
    for reply in [
        "These are the ids: [4, 5]. Anything else?",
        "As in [1]:\n```json\n[4, 5]\n```",
        "Done.\n[4, 5]\n",
    ] {
        assert_eq!(read(reply), Ok(vec![4, 5]), "{reply}");
    }
}

#[tokio::test]
async fn arguments_that_contradict_the_tools_variant_are_sent_back() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(tag = "decision")]
    enum Tagged {
        Approve { id: u8 },
        Reject { reason: String },
    }
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    enum Plain {
        Approve,
        Reject { reason: String },
    }
    let approve = |arguments| [Response::call("final_result_Approve", arguments)];
    let tagged = async |arguments| {
        scripted::<Tagged>(approve(arguments)).0.retries(0).build()?.run("go").await
    };
    assert_eq!(
        tagged(json!({"decision": "Approve", "id": 1})).await.unwrap().output,
        Tagged::Approve { id: 1 }
    );
    for arguments in [json!({"decision": "Reject", "id": 1}), json!({"decision": "Wait", "id": 1})]
    {
        assert!(tagged(arguments).await.is_err());
    }
    for arguments in
        [json!({"decision": "reject"}), json!({"Reject": {}}), json!({"reason": "fraud"})]
    {
        assert!(
            scripted::<Plain>(approve(arguments))
                .0
                .retries(0)
                .build()
                .unwrap()
                .run("go")
                .await
                .is_err()
        );
    }
}

#[tokio::test]
async fn a_map_is_made_neither_of_the_wrapper_nor_of_nothing() {
    let map = async |arguments: &str| {
        let agent = scripted::<HashMap<String, String>>([Response::output(arguments)])
            .0
            .retries(0)
            .build()
            .unwrap();
        agent.run("go").await.ok().map(|run| json!(run.output))
    };
    for arguments in [r#"{"value": "No attributes found"}"#, "{}", ""] {
        assert_eq!(map(arguments).await, None, "{arguments}");
    }
    assert_eq!(map(r#"{"value": {}}"#).await, Some(json!({})));
    assert_eq!(
        map(r#"{"value": "3", "unit": "kg"}"#).await,
        Some(json!({"value": "3", "unit": "kg"}))
    );
}

#[test]
fn only_what_a_sentence_denies_or_cites_is_refused() {
    let denied = [
        "I found no matches for:\n[7, 8]",
        "Nothing for <code>[7, 8]</code>.",
        "I tried: [7, 8] and found nothing.",
    ];
    for reply in denied.into_iter().chain(["None. Sources: [1, 2]", "None.\n\nSources:\n[1]"]) {
        assert!(read::<Vec<u32>>(reply).is_err(), "{reply}");
    }
    for reply in [
        "Here it is without markup: [2, 3]",
        "No more fit so these are all: [2, 3]",
        "In [1, 4] they are:\n```\n[2, 3]\n```",
    ] {
        assert_eq!(read(reply), Ok(vec![2, 3]), "{reply}");
    }
}

#[test]
fn a_types_own_value_field_is_no_wrapper() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Weight {
        Measured { value: u32, unit: String },
        Plain(u32),
    }
    assert_eq!(
        read(r#"{"value": 3, "unit": "kg"}"#),
        Ok(Weight::Measured { value: 3, unit: "kg".into() })
    );
    assert_eq!(read(r#"{"value": 3}"#), Ok(Weight::Plain(3)));
}
