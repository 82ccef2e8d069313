//! Types that serde reads by rules of its own: whatever is accepted equals what was written.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::testing::AutoModel;
use typed_agent::{Agent, ErrorKind, RunContext, Tool};

use crate::support::{assert_mentions, echo_agent, read, read_with};

macro_rules! data {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)] $item)* };
}

data! {
    struct Address { street: String, zip: u32, floor: Option<u8> }
    struct Person { name: String, #[serde(flatten)] address: Option<Address> }
    #[serde(untagged)] enum Refund { Partial { order: String, cents: u32 }, Full { order: String } }
    #[serde(untagged)] enum Filter { ByName { name: Option<String> }, ByAge { age: u8 } }
    #[serde(untagged)] enum Place { Point { x: i32, y: i32 }, Path(Vec<i32>) }
    #[serde(untagged)] enum Size { Small(u8), Large(u64), Fraction(f64), Named(String) }
    #[serde(untagged)] enum Chain { Left { next: Option<Box<Chain>>, left: u8 }, Right { next: Option<Box<Chain>>, right: u8 } }
    #[serde(tag = "kind")] enum Inner { Home(Address), Away { days: u8 }, Unknown }
    #[serde(tag = "kind", content = "data")] enum Adjacent { Count(u8), Pair(String, bool), Nothing }
    enum Outer { Refund(Refund), Plain, Sizes(Vec<Size>) }
    struct Open { id: u8, #[serde(flatten)] rest: BTreeMap<String, Size> }
    struct Mixed { #[serde(flatten)] inner: Inner, outer: Outer, adjacent: Option<Adjacent> }
}

fn refusal<T: DeserializeOwned + JsonSchema + Send + 'static>() -> String {
    let as_output = Agent::<(), T>::builder().model(AutoModel::new()).build().unwrap_err();
    #[derive(Deserialize, JsonSchema)]
    struct Arguments<T> {
        _value: T,
    }
    let tool = Tool::new("act", "Acts.", async |_: RunContext, _: Arguments<T>| Ok(()));
    let as_argument =
        Agent::<(), String>::builder().model(AutoModel::new()).tool(tool).build().unwrap_err();
    assert_eq!((as_output.kind(), as_argument.kind()), (ErrorKind::Config, ErrorKind::Config));
    as_output.to_string()
}

#[test]
fn a_variant_that_serde_would_never_give_fails_the_build() {
    data! {
        #[serde(untagged)] enum FewerFieldsFirst { Full { order: String }, Partial { order: String, cents: u32 } }
        #[serde(untagged)] enum OnlyALimit { Auto { #[schemars(range(max = 100))] eur: u32 }, Review { eur: u32 } }
        #[serde(untagged)] enum Twins { Approve { id: u8 }, Reject { id: u8 } }
        #[serde(untagged)] enum OnlyAPattern { Code(#[schemars(pattern("^[A-Z]+$"))] String), Text(String) }
    }
    let refusals = [
        refusal::<FewerFieldsFirst>(),
        refusal::<OnlyALimit>(),
        refusal::<Vec<Twins>>(),
        refusal::<Option<OnlyAPattern>>(),
    ];
    for refusal in refusals {
        assert_mentions(refusal, &["variant 2 of an untagged enum", "#[serde(tag"]);
    }
}

#[test]
fn serde_is_steered_to_the_variant_that_was_written_or_the_reply_goes_back() {
    assert_eq!(
        read(r#"{"order": "A7", "cents": 500}"#),
        Ok(Refund::Partial { order: "A7".into(), cents: 500 })
    );
    assert!(read::<Refund>(r#"{"order": "A7", "cents": "five"}"#).is_err());
    assert_eq!(read(r#"{"age": 30}"#), Ok(Filter::ByAge { age: 30 }));
    assert_eq!(read("[1, 2, 3]"), Ok(Place::Path(vec![1, 2, 3])));
    assert_mentions(read::<Place>("[1, 2]").unwrap_err(), &["more than one"]);
    assert_eq!(read("300"), Ok(Size::Large(300)));
}

#[test]
fn half_of_a_flattened_option_is_sent_back() {
    let told = read::<Person>(r#"{"name": "Ann", "street": "Elm Road"}"#).unwrap_err();
    assert_mentions(told, &["zip: this field is required together with `street`"]);
    assert!(read::<Vec<Person>>(r#"[{"name": "Ann", "floor": 2}]"#).is_err());
    assert_eq!(
        read(r#"{"name": "Ann", "street": null}"#),
        Ok(Person { name: "Ann".into(), address: None })
    );
}

#[test]
fn deeply_nested_variants_take_no_exponential_time() {
    let chain =
        (0..50).fold(None, |next, right| Some(Box::new(Chain::Right { next, right }))).unwrap();
    assert_eq!(read(&json!(chain).to_string()), Ok(*chain));
}

/// Removes, adds or changes something somewhere in `value`.
fn damage(value: &mut Value, rng: &mut Rng) {
    const KEYS: [&str; 10] =
        ["name", "street", "zip", "order", "cents", "age", "x", "left", "right", "days"];
    let other = [json!(7), json!(300), json!(-2), json!(2.5), json!("b"), json!([1, 2]), json!({})]
        [rng.usize(..7)]
    .clone();
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            let key = entries.keys().nth(rng.usize(..entries.len())).unwrap().clone();
            match rng.u8(..4) {
                0 => drop(entries.shift_remove(&key)),
                1 => drop(entries.insert(KEYS[rng.usize(..KEYS.len())].into(), other)),
                _ => damage(&mut entries[&key], rng),
            }
        }
        Value::Array(items) if !items.is_empty() && rng.bool() => {
            let index = rng.usize(..items.len());
            damage(&mut items[index], rng);
        }
        _ => *value = other,
    }
}

/// Whether `kept` has all of `written`, apart from nulls and from keys that `is_unknown` to the
/// type.
fn holds(kept: &Value, written: &Value, is_unknown: &dyn Fn(&str) -> bool) -> bool {
    match (kept, written) {
        (Value::Object(_), Value::Object(entries)) => {
            entries.iter().all(|(key, value)| match kept.get(key) {
                Some(kept) => holds(kept, value, is_unknown),
                None => value.is_null() || is_unknown(key),
            })
        }
        (Value::Array(kept), Value::Array(items)) => {
            kept.len() == items.len()
                && kept.iter().zip(items).all(|(kept, item)| holds(kept, item, is_unknown))
        }
        _ => {
            kept == written || kept.as_f64().is_some_and(|number| Some(number) == written.as_f64())
        }
    }
}

fn check<T: Debug + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + 'static>(
    own_keys: &[&str],
    values: &[T],
) {
    let agent = echo_agent::<Vec<T>>();
    let is_unknown = |key: &str| !own_keys.contains(&key);
    for value in values {
        assert_eq!(
            read_with(&agent, &json!([value]).to_string()).as_ref().map(|read| &read[0]),
            Ok(value)
        );
        for seed in 0..150 {
            let (mut written, rng) = (json!(value), &mut Rng::with_seed(seed));
            (0..rng.u8(1..3)).for_each(|_| damage(&mut written, rng));
            if let Ok(read) = read_with(&agent, &json!([written]).to_string()) {
                assert!(
                    holds(&json!(read[0]), &written, &is_unknown),
                    "{written} was read as {read:?}"
                );
            }
        }
    }
}

#[test]
fn whatever_is_accepted_equals_what_was_written() {
    let address = Address { street: "Elm Road".into(), zip: 4471, floor: Some(2) };
    let (full, partial) =
        (Refund::Full { order: "A".into() }, Refund::Partial { order: "A".into(), cents: 5 });
    let sizes =
        [Size::Small(1), Size::Large(1 << 60), Size::Fraction(0.5), Size::Named("XL".into())];
    let person = |address| Person { name: "Ann".into(), address };
    check(&["name", "street", "zip", "floor"], &[person(None), person(Some(address.clone()))]);
    check(&["order", "cents"], &[full, partial.clone()]);
    check(
        &["name", "age"],
        &[Filter::ByName { name: Some("Ann".into()) }, Filter::ByAge { age: 3 }],
    );
    check(&["x", "y"], &[Place::Point { x: 1, y: 2 }, Place::Path(vec![1, 2, 3])]);
    check(&[], &sizes);
    let right = Chain::Right { next: None, right: 1 };
    check(
        &["next", "left", "right"],
        &[Chain::Left { next: Some(Box::new(right.clone())), left: 2 }, right],
    );
    check(
        &["kind", "street", "zip", "days"],
        &[Inner::Home(address.clone()), Inner::Away { days: 2 }],
    );
    // Its schema is also that of a variant which holds any keys, so only serde knows that it drops
    // them.
    check(&["kind"], &[Inner::Unknown]);
    check(
        &["kind", "data"],
        &[Adjacent::Count(1), Adjacent::Pair("a".into(), true), Adjacent::Nothing],
    );
    check(
        &["order", "cents"],
        &[Outer::Refund(partial.clone()), Outer::Plain, Outer::Sizes(sizes.to_vec())],
    );
    check(
        &["id", "name", "zip", "x"],
        &[Open { id: 1, rest: [("x".into(), Size::Small(2))].into() }],
    );
    let mixed = Mixed {
        inner: Inner::Home(address),
        outer: Outer::Refund(partial),
        adjacent: Some(Adjacent::Count(1)),
    };
    check(&["outer", "adjacent", "kind", "data"], &[mixed]);
}

#[test]
fn rarer_shapes_lose_nothing_either() {
    data! {
        struct OnlyFlattened { #[serde(flatten)] inner: Option<Inner> }
        struct Paging { #[serde(default)] page: u8 }
        #[serde(untagged)] enum OneOrMany { One(Paging), Many(Vec<Paging>) }
        #[serde(untagged)] enum Price { Words(String), Amount(rust_decimal::Decimal) }
        #[serde(tag = "type")] enum Capped { Refund { #[schemars(range(max = 100))] eur: u32 }, #[serde(untagged)] Other(Value) }
    }
    assert!(read::<OnlyFlattened>(r#"{"kind": "Away"}"#).is_err());
    assert_eq!(
        read(r#"{"kind": "Away", "days": 2}"#),
        Ok(OnlyFlattened { inner: Some(Inner::Away { days: 2 }) })
    );
    assert!(read::<OneOrMany>("[]").is_err());
    assert_eq!(read(r#"[{"page": 2}]"#), Ok(OneOrMany::Many(vec![Paging { page: 2 }])));
    assert_eq!(read("1.5"), Ok(Price::Amount("1.5".parse().unwrap())));
    assert!(read::<Capped>(r#"{"type": "Refund", "eur": 5000}"#).is_err());
}

#[test]
fn a_type_that_checks_its_own_text_hides_nothing_beside_it() {
    data! {
        struct Peer { address: std::net::SocketAddr, #[serde(flatten)] place: Option<Address> }
        #[serde(untagged)] enum Host { Numeric { at: std::net::SocketAddr }, Named { at: String } }
    }
    assert_mentions(
        read::<Peer>(r#"{"address": "127.0.0.1:1", "street": "Elm Road"}"#).unwrap_err(),
        &["zip"],
    );
    assert_eq!(read(r#"{"at": "printer"}"#), Ok(Host::Named { at: "printer".into() }));
}

#[tokio::test]
async fn an_approver_and_the_tool_get_the_variant_that_was_written() {
    data! {
        #[serde(untagged)] enum Claim { Full { order: u8, reason: Option<String> }, Partial { order: u8, cents: u32 } }
        struct Arguments { claim: Claim }
    }
    let pay = Tool::new("pay", "Pays.", async |_: RunContext, Arguments { claim }| {
        Ok(format!("{claim:?}"))
    })
    .approval();
    let written = r#"{"claim":{"order":7,"cents":500}}"#;
    let replies = [
        typed_agent::model::Response::call("pay", written),
        typed_agent::model::Response::text("Paid."),
    ];
    let agent = crate::support::scripted::<String>(replies).0.tool(pay).build().unwrap();
    let mut state = agent.run("go").await.unwrap_err().into_state().unwrap();
    let pending = state.pending().remove(0);
    assert_eq!(pending.call.arguments, written);
    assert_eq!(
        pending.arguments::<Arguments>().unwrap().claim,
        Claim::Partial { order: 7, cents: 500 }
    );
    state.approve(&pending.call.id).unwrap();
    assert_mentions(agent.resume(state, ()).await.unwrap().messages[2].text(), &["Partial"]);
}

#[test]
fn an_error_that_serde_would_swallow_with_the_data_is_sent_back() {
    data! {
        struct Link { peer: std::net::SocketAddr, weight: u8 }
        struct Node { id: u8, #[serde(flatten)] link: Option<Link> }
        #[serde(untagged)] enum Route { Direct { to: std::net::SocketAddr, weight: u8 }, Named { to: String } }
        #[serde(untagged)] enum Hall { Plan { id: u8, seats: BTreeMap<u32, String> }, Bare { id: u8 } }
    }
    assert_mentions(
        read::<Node>(r#"{"id": 1, "peer": "x", "weight": 2}"#).unwrap_err(),
        &["socket address"],
    );
    assert!(
        read::<Node>(r#"{"id": 1, "peer": "127.0.0.1:1", "weight": 2}"#).unwrap().link.is_some()
    );
    assert!(read::<Vec<Route>>(r#"[{"to": "printer", "weight": 2}]"#).is_err());
    assert_eq!(read(r#"{"to": "printer"}"#), Ok(Route::Named { to: "printer".into() }));
    assert!(read::<Hall>(r#"{"id": 1, "seats": {"4": "Ann"}}"#).is_err());
}

#[test]
fn what_no_schema_shows_loses_no_data_either() {
    data! {
        #[serde(untagged)] enum Contact { Mail { #[serde(alias = "to")] address: String }, Call { to: String } }
        #[serde(untagged)] enum Amount { Float(f64), Count(u64) }
        struct Stock { counts: BTreeMap<uuid::Uuid, u8> }
    }
    assert_eq!(
        read::<Vec<Contact>>(r#"[{"to": "Ada"}]"#).unwrap(),
        [Contact::Call { to: "Ada".into() }]
    );
    assert_eq!(read::<Vec<Amount>>("[7]").unwrap(), [Amount::Float(7.0)]);
    assert!(read::<Vec<Amount>>("[9007199254740993]").is_err());
    assert_eq!(
        read::<Vec<Inner>>(r#"[{"kind": "Unknown", "days": null}]"#).unwrap(),
        [Inner::Unknown]
    );
    assert!(read::<Vec<Inner>>(r#"[{"kind": "Unknown", "days": 3}]"#).is_err());
    let id = "123e4567-e89b-42d3-a456-426614174000";
    let twice = json!({"counts": {id: 1, id.to_uppercase(): 2}}).to_string();
    assert_mentions(read::<Stock>(&twice).unwrap_err(), &["given twice"]);
}
