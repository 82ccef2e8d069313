//! `#[derive(Preview)]`, seen through a streamed run.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{Agent, Preview, RunStream};

/// A stream that has received `output`.
async fn streamed<O: DeserializeOwned + JsonSchema + Send + 'static>(
    output: serde_json::Value,
) -> RunStream<O> {
    let model = ScriptedModel::new([Response::output(output)]);
    let mut stream = Agent::<(), O>::builder().model(model).build().unwrap().run("Go").stream();
    while let Some(event) = stream.next().await {
        event.unwrap();
    }
    stream
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema, Preview)]
#[serde(tag = "kind")]
enum Mood {
    Calm,
    Cross { level: u8 },
}

#[derive(Deserialize, JsonSchema, Preview)]
#[expect(dead_code, reason = "only the preview is read")]
struct Author {
    name: String,
}

#[derive(Deserialize, JsonSchema, Preview)]
#[expect(dead_code, reason = "only the preview is read")]
struct Tag(String);

struct NoPreview;

fn doubled<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    u32::deserialize(deserializer).map(|number| number * 2)
}

#[tokio::test]
async fn a_preview_follows_serdes_names() {
    #[derive(Deserialize, JsonSchema, Preview)]
    #[serde(rename_all = "camelCase")]
    #[expect(dead_code, reason = "only the preview is read")]
    struct Post {
        first_line: String,
        #[serde(rename(deserialize = "n", serialize = "other"))]
        count: u32,
        #[serde(alias = "labels", default)]
        tags: Vec<Tag>,
        r#type: Option<String>,
        #[serde(skip)]
        cache: Option<NoPreview>,
        #[serde(flatten)]
        author: Author,
        #[serde(flatten)]
        mood: Mood,
        #[preview(whole)]
        host: Ipv4Addr,
        #[serde(deserialize_with = "doubled")]
        score: u32,
    }

    let mut stream = streamed::<Vec<Post>>(json!({"value": [{
        "firstLine": "Hello", "n": 3, "labels": ["a"], "type": "note", "name": "Ada", "kind": "Cross", "level": 2,
        "host": "127.0.0.1", "score": 4,
    }]}))
    .await;
    let post: &PostPreview = &stream.preview()[0];

    assert_eq!(
        (&*post.first_line, *post.count, post.r#type.as_deref()),
        ("Hello", Some(3), Some("note"))
    );
    assert_eq!(post.tags, ["a"]);
    assert_eq!(post.author.name, "Ada");
    assert_eq!(*post.mood, Some(Mood::Cross { level: 2 }));
    assert_eq!((*post.host, &*post.score), (Some(Ipv4Addr::LOCALHOST), &Some(json!(4))));
}

#[tokio::test]
async fn a_preview_may_be_generic_and_recursive() {
    #[derive(Deserialize, JsonSchema, Preview)]
    #[expect(dead_code, reason = "only the preview is read")]
    struct Tree<T, W> {
        value: T,
        #[preview(whole)]
        weight: W,
        children: Vec<Self>,
        next: Option<Box<Tree<T, W>>>,
    }

    let leaf = json!({"value": {"name": "leaf"}, "weight": 1, "children": []});
    let root = json!({"value": {"name": "root"}, "weight": 2, "children": [leaf], "next": leaf});
    let mut stream = streamed::<Tree<Author, u8>>(root).await;
    let tree = stream.preview();

    assert_eq!((&*tree.value.name, *tree.weight), ("root", Some(2)));
    assert_eq!(tree.children[0].value.name, "leaf");
    assert!(tree.next.is_some() && tree.children[0].next.is_none());
}

#[tokio::test]
async fn a_preview_is_debug_and_takes_further_derives() {
    #[derive(Clone, Deserialize, JsonSchema, Preview)]
    enum NotDebug {
        Only,
    }

    #[derive(Deserialize, JsonSchema, Preview)]
    #[preview(derive = [Clone])]
    #[expect(dead_code, reason = "only the preview is read")]
    struct Notes {
        by_day: BTreeMap<String, String>,
        hidden: NotDebug,
    }

    let snapshot = streamed::<Notes>(json!({"by_day": {"Mon": "Rain"}, "hidden": "Only"}))
        .await
        .preview()
        .clone();

    assert_eq!(format!("{snapshot:?}"), r#"NotesPreview { by_day: {"Mon": "Rain"}, hidden: .. }"#);
}
