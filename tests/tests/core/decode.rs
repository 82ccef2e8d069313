use std::collections::{BTreeMap, HashMap, HashSet};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{assert_mentions, read};

macro_rules! data {
    ($($item:item)*) => { $(#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)] $item)* };
}

data! {
    struct Search { action: String, query: String, top_k: u32 }
    struct Order { product: String, quantity: u32, customer: String, note: Option<String>, #[serde(default)] gift: bool, price: Option<f64> }
    struct Trip { title: String, days: Vec<Day> }
    struct Day { day: u32, plan: String, #[serde(default)] activity_ids: Vec<String> }
    struct Ticket { priority: Priority, tags: Vec<String>, id: u64 }
    #[serde(rename_all = "lowercase")] enum Priority { Low, Medium, #[serde(alias = "urgent")] High }
    struct Tree { name: String, #[serde(default)] children: Vec<Tree> }
}

fn value<T: Serialize + DeserializeOwned + JsonSchema + Send + 'static>(
    text: &str,
) -> Result<Value, String> {
    read::<T>(text).map(|value| json!(value))
}

#[test]
fn sample_replies_are_read_or_sent_back() {
    for line in include_str!("../../data/replies.jsonl").lines() {
        let case: Value = line.parse().unwrap();
        let text = case["text"].as_str().unwrap();
        let got = match case["type"].as_str().unwrap() {
            "Search" => value::<Search>(text),
            "Order" => value::<Order>(text),
            "Trip" => value::<Trip>(text),
            _ => value::<Ticket>(text),
        };
        match case["expect"]["retry"].as_array() {
            None => assert_eq!(got.as_ref(), Ok(&case["expect"]["value"]), "{}", case["id"]),
            Some(paths) => {
                let feedback = got.expect_err(text);
                paths.iter().for_each(|path| {
                    assert_mentions(&feedback, &[&format!("- {}:", path.as_str().unwrap())])
                });
            }
        }
    }
}

#[test]
fn reasoning_prose_and_tags_are_set_aside() {
    let answer = r#"{"name": "a </think> b"}"#;
    for text in [
        format!("{{\"name\": \"draft\"}} hmm {{ it's \"odd\n</think>\n{answer}"),
        format!("<thinking>{{\"name\": \"draft\"</thinking><answer>{answer}</answer>"),
        format!("See [1], [the user's note] and {{x}}: {answer} :-["),
        format!("<tool_call>{{\"name\": \"final_result\", \"arguments\": {answer}}}</tool_call>"),
        format!("final_result({answer})"),
    ] {
        let text = text.trim_end_matches(" :-[");
        assert_eq!(read::<Tree>(text).map(|tree| tree.name), Ok("a </think> b".into()), "{text}");
    }
}

#[test]
fn doubtful_replies_are_refused() {
    for text in [
        r#"<think>{"name": "draft"}"#,
        r#"{"name": "a", "children": [{"name": "b"}, oops]}"#,
        r#"{"name": "a </think>", "children": [{"name": "b"}"#,
        r#"{"name": "a"}, "children": [{"name": "a"}]}"#,
        r#"{"name": "a"} No, rather {"name": 5}"#,
        r#"{"label": oops, "children": [{"name": "b"}]}"#,
        r#"[{"name": "a"}, {"name": "b"}]"#,
        r#"["a", []]"#,
        r#"{"name": "\ud800"}"#,
    ] {
        assert!(read::<Tree>(text).is_err(), "{text}");
    }
}

#[test]
fn numbers_convert_only_exactly() {
    for (text, number) in
        [("1e3", 1000), ("\" 42 \"", 42), ("9007199254740993.0", 9_007_199_254_740_993), ("-0", 0)]
    {
        assert_eq!(read::<u64>(&format!("{{\"value\": {text}}}")), Ok(number));
    }
    for text in [
        "\"1.000\"",
        "\"1,200\"",
        "\"NaN\"",
        "NaN",
        "-1",
        "010",
        "1e400",
        "0.99999999999999999999",
        "\"\"",
        "[1]",
    ] {
        assert!(read::<u64>(&format!("{{\"value\": {text}}}")).is_err(), "{text}");
    }
    assert_eq!(read::<u128>(&u128::MAX.to_string()), Ok(u128::MAX));
    assert!(read::<f32>("1e39").is_err());
}

data! {
    #[serde(tag = "kind")] enum Internal { Circle { radius: u32, label: Option<String> }, Group(Members), Empty }
    struct Members { members: Vec<Internal> }
    #[serde(tag = "t", content = "c")] enum Adjacent { Count(u32), Name(String) }
    enum External { Pair(u8, bool), Point { #[serde(alias = "left")] x: i32 }, Nothing }
    #[serde(untagged)] enum Untagged { Flag(bool), Number(u32), Text(String), Span { from: u32, #[serde(alias = "until")] to: Option<u32> } }
    struct Address { #[serde(alias = "town")] city: String, zip: Option<u32> }
    struct Person { #[serde(alias = "years")] age: u8, #[serde(flatten)] address: Address, #[serde(flatten)] shape: Option<Adjacent> }
    struct Open { id: u8, #[serde(flatten)] rest: BTreeMap<String, u8> }
    struct Stamped { at: chrono::DateTime<chrono::Utc>, day: chrono::NaiveDate, local: chrono::NaiveDateTime, id: uuid::Uuid }
}

#[test]
fn sloppy_values_are_repaired_inside_every_kind_of_enum() {
    let group = Internal::Group(Members {
        members: vec![Internal::Circle { radius: 2, label: None }, Internal::Empty],
    });
    assert_eq!(
        read(r#"{kind: 'group', members: [{kind: 'CIRCLE', radius: '2'}, {kind: 'Empty'}]}"#),
        Ok(group)
    );
    assert_eq!(
        read(r#"[{"t": "count", "c": "7"}, {"t": "Name", "c": "7"}]"#),
        Ok(vec![Adjacent::Count(7), Adjacent::Name("7".into())])
    );
    let external = vec![External::Pair(1, true), External::Point { x: 3 }, External::Nothing];
    assert_eq!(
        read(r#"[{"Pair": ["1", "true"]}, {"Point": {"left": 3.0}}, "nothing"]"#),
        Ok(external)
    );
    let untagged = vec![
        Untagged::Text("5".into()),
        Untagged::Number(5),
        Untagged::Span { from: 1, to: Some(2) },
    ];
    assert_eq!(read(r#"["5", 5.0, {"from": "1", "until": 2}]"#), Ok(untagged));
    assert_mentions(
        read::<Vec<Internal>>(r#"[{"kind": "Circle", "radius": 1, "lable": "x"}]"#).unwrap_err(),
        &["[0].lable"],
    );
    assert_mentions(
        read::<Vec<Untagged>>(r#"[{"from": 1, "till": 2}]"#).unwrap_err(),
        &["[0].till"],
    );
}

#[test]
fn aliases_and_flattened_fields_are_known_keys() {
    let person =
        read::<Person>(r#"{"years": "30", "town": "Graz", "t": "Count", "c": 1}"#).unwrap();
    assert_eq!(
        (person.age, &*person.address.city, person.shape),
        (30, "Graz", Some(Adjacent::Count(1)))
    );
    assert_mentions(
        read::<Address>(r#"{"town": "Graz", "postcode": 8010}"#).unwrap_err(),
        &["postcode"],
    );
    assert_mentions(
        read::<Address>(r#"{"town": "Graz", "city": "Linz", "zip": 1}"#).unwrap_err(),
        &["given twice"],
    );
    assert_eq!(
        read::<Address>(r#"{"city": "Graz", "zip": 1, "why": "because"}"#).unwrap().zip,
        Some(1)
    );
    assert_eq!(read::<Vec<Priority>>(r#"["urgent"]"#), Ok(vec![Priority::High]));
    assert_eq!(read::<Open>(r#"{"id": 1, "x": "2"}"#).unwrap().rest["x"], 2);
}

#[test]
fn maps_tuples_sets_and_foreign_types_hold() {
    assert_eq!(read(r#"{"1": "2"}"#), Ok(HashMap::from([(1u32, 2u32)])));
    assert!(read::<HashMap<String, u32>>(r#"{"a": 1, "a": 2}"#).is_err());
    assert!(read::<Value>(r#"{"value": {"a": 1, "a": 2}}"#).is_err());
    assert_eq!(read(r#"["1", "x"]"#), Ok((1u8, "x".to_owned())));
    assert!(read::<(u8, u8)>("[1, 2, 3]").is_err());
    assert!(read::<HashSet<u8>>("[1, 1]").is_err());
    let stamped = |day| {
        let id = "67e55044-10b1-426f-9247-bb680e5fe0c8";
        read::<Stamped>(
            &json!({"at": "2024-02-29T10:00:00+01:00", "day": day, "local": "2024-02-29T10:00:00", "id": id})
                .to_string(),
        )
    };
    assert_eq!(stamped("2024-02-29").unwrap().at.to_rfc3339(), "2024-02-29T09:00:00+00:00");
    assert_mentions(stamped("2023-02-29").unwrap_err(), &["- day:", "date"]);
}

#[test]
fn a_types_own_rule_is_reported_with_its_path() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(try_from = "u32")]
    struct Even;
    impl TryFrom<u32> for Even {
        type Error = &'static str;
        fn try_from(number: u32) -> Result<Self, Self::Error> {
            number.is_multiple_of(2).then_some(Self).ok_or("it must be even")
        }
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Pairs {
        #[expect(dead_code)]
        sizes: Vec<Even>,
    }
    assert_mentions(
        read::<Pairs>(r#"{"sizes": [2, 3, 4]}"#).unwrap_err(),
        &["- sizes[1]: it must be even"],
    );
}

#[test]
fn declared_constraints_are_enforced_and_all_named() {
    data! {
        struct Form {
            #[schemars(range(min = 1, max = 5))] stars: u8,
            #[schemars(length(min = 2, max = 3))] name: String,
            #[schemars(regex(pattern = r"^\p{Lu}\d+$"))] code: String,
            #[schemars(email)] mail: Option<String>,
            #[schemars(length(max = 2), inner(url))] links: Vec<String>,
        }
    }
    let good = json!({"stars": 5, "name": "äöü", "code": "É12", "mail": "a.b@example.com", "links": ["https://example.com"]});
    assert_eq!(value::<Form>(&good.to_string()), Ok(good.clone()));
    let bad = json!({"stars": 6, "name": "abcd", "code": "A٣", "mail": "a@", "links": ["nowhere"]});
    let paths =
        ["- stars: expected at most 5, got 6", "- name:", "- code:", "- mail:", "- links[0]:"];
    assert_mentions(value::<Form>(&bad.to_string()).unwrap_err(), &paths);
    for (key, wrong) in bad.as_object().unwrap() {
        let mut one_wrong = good.clone();
        one_wrong[key] = wrong.clone();
        assert!(value::<Form>(&one_wrong.to_string()).is_err(), "{key}");
    }
}

#[test]
fn nesting_and_size_have_limits() {
    let nested = |levels| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    assert!(read::<Vec<Value>>(&nested(128)).is_ok());
    assert_mentions(read::<Vec<Value>>(&nested(129)).unwrap_err(), &["128 levels"]);
    assert_mentions(read::<Tree>(&"x".repeat(17 << 20)).unwrap_err(), &["16 MiB"]);
    // Each of these would take hours if any part were quadratic.
    for unit in
        ["{", "[", "{\"a\":", "{}", "{\"x\":1} ", "{a ", "<think", "{/*", "{\"name\":1,", "{},"]
    {
        assert!(read::<Tree>(&unit.repeat((1 << 20) / unit.len())).is_err(), "{unit}");
    }
}

#[test]
fn no_data_is_lost_or_made_up_at_the_edges() {
    data! { struct Peer { name: String, address: Option<std::net::SocketAddr>, #[serde(default = "std::env::temp_dir")] home: std::path::PathBuf } }
    assert!(read::<Peer>(r#"{"name": "a", "backup": "127.0.0.1:1"}"#).is_err());
    for text in [r#"{"name": "a", "children": []}, {"x": 2}]}"#, "{'name': 'a'}, 'children': []}"] {
        assert!(read::<Tree>(text).is_err(), "{text}");
    }
    for text in [
        "[1, 2], 3]",
        "- [ ] buy milk",
        r#"Per [1]: {"value": [5, "x"]}"#,
        r#"[1, 2] or {"value": [5, "x"]}"#,
    ] {
        assert!(read::<Vec<u8>>(text).is_err(), "{text}");
    }
    assert_eq!(read("As [1] says: [4, 5]"), Ok(vec![4, 5]));
    assert_eq!(read("```2.5```"), Ok(2.5));
    assert!(read::<Priority>("```not high```").is_err());
    assert!(
        read::<Tree>("{\"name\": \"final_result\", \"arguments\": {\"name\": \"draft\"}} no.\n</think>\nWhich?")
            .is_err()
    );
    for rest in [r#""t": "Count", "c": "many""#, r#""t": "Other", "c": 1"#] {
        assert!(
            read::<Person>(&format!(r#"{{"age": 30, "city": "G", "zip": 1, {rest}}}"#)).is_err(),
            "{rest}"
        );
    }
    assert!(read::<HashMap<String, u32>>(r#"{"value": {"a": 1}, "b": 2}"#).is_err());
    let repeats =
        format!("{{\"value\": \"{}5\"{}}}", " ".repeat(500_000), ",\"value\":5".repeat(40_000));
    assert_eq!(read(&repeats), Ok(5));
}
