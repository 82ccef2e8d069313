use typed_agent::embedding::{Embedder, Purpose};
use typed_agent::{Error, ErrorKind};
use typed_agent_retrieval::{Document, Index};

use crate::support::{Place, Topics, handbook, sources};

macro_rules! on_both_databases {
    ($($test:ident,)*) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(super::Place::sqlite()).await;
            }
        )*}

        #[cfg(feature = "postgres")]
        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL with pgvector; run .ci/integrations"]
            async fn $test() {
                super::$test(super::Place::postgres().await).await;
            }
        )*}
    };
}

on_both_databases! {
    passages_are_found_by_meaning_and_by_keyword,
    only_what_changed_is_embedded_again,
    old_text_is_not_found,
    a_query_is_only_text,
    a_failed_update_loses_nothing,
    other_vectors_are_refused,
    several_writers_share_an_index,
    no_text_is_lost_in_splitting,
}

async fn passages_are_found_by_meaning_and_by_keyword(place: Place) {
    let index = place.with_handbook(&Topics::default()).await;
    let hit = index.search("vacation", 1).await.unwrap().remove(0);
    assert_eq!(
        [hit.source, hit.section, hit.text],
        ["leave.md", "Leave > Summer", "You get 30 days of holiday."]
    );
    // The embedder is no help with these, and for the last it points elsewhere.
    for query in ["What is XK-42?", "printer jams", "computer XK-42"] {
        assert_eq!(sources(&index, query, 1).await, ["codes.txt"], "{query}");
    }
    assert_eq!(index.search("illness", 1).await.unwrap()[0].text, "Call by nine.");
}

async fn only_what_changed_is_embedded_again(place: Place) {
    let embedder = Topics::default();
    drop(place.with_handbook(&embedder).await);
    let index = place.open(embedder.clone()).await.unwrap();
    assert_eq!(index.sync(handbook()).await.unwrap().unchanged, 3);

    let mut documents = handbook();
    documents[0].text = documents[0].text.replace("nine", "ten").replace('\n', "\r\n");
    documents[1].source = "renamed.md".into();
    let changes = index.sync(documents).await.unwrap();
    assert_eq!(
        [changes.written, changes.unchanged, changes.removed, changes.embedded],
        [2, 1, 1, 1]
    );
    assert_eq!(embedder.take_embedded(), ["Leave > Illness\n\nCall by ten."]);
    assert_eq!(sources(&index, "computer", 1).await, ["renamed.md"]);
}

async fn old_text_is_not_found(place: Place) {
    let index = place.with_handbook(&Topics::default()).await;
    index.insert([Document::new("codes.txt", "Borrow a computer.")]).await.unwrap();
    // With no keyword left to match, the first hit is the one that the vectors favour.
    assert_eq!(sources(&index, "vacation XK-42", 1).await, ["leave.md"]);
    assert!(index.remove("leave.md").await.unwrap());
    assert!(!index.remove("leave.md").await.unwrap());
    assert_eq!(sources(&index, "holiday replaced", 9).await, ["it/kit.md", "codes.txt"]);
}

async fn a_query_is_only_text(place: Place) {
    let index = place.with_handbook(&Topics::default()).await;
    for syntax in [
        "\"",
        "NOT",
        "-",
        "(*",
        "text: ^",
        "'); DROP TABLE retrieval_passages; --",
        "\0",
        "\\ & !",
        "東京",
    ] {
        assert_eq!(
            sources(&index, &format!("{syntax} printers"), 1).await,
            ["codes.txt"],
            "{syntax}"
        );
        index.search(syntax, 1).await.unwrap();
    }
    assert!(sources(&index, " ", 9).await.is_empty());
    assert_eq!(sources(&index, &"a ".repeat(1000), 1000).await.len(), 4);
    assert_eq!(index.search(&"a".repeat(2001), 1).await.unwrap_err().kind(), ErrorKind::TooLarge);
}

async fn a_failed_update_loses_nothing(place: Place) {
    let index = place.with_handbook(&Topics::default()).await;
    let mistakes = [
        (Document::new("leave.md", "poison"), "the embedder is down"),
        (Document::new("codes.txt", "Twice"), "two documents have the source codes.txt"),
        (Document::new("binary", "\0"), "binary is not text"),
        (Document::new("huge", "a".repeat(17 << 20)), "limit of 16 MiB"),
        (Document::new("", "Nameless"), "a source must have"),
    ];
    for (mistake, message) in mistakes {
        let error = index.sync([Document::new("codes.txt", "New"), mistake]).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(index.sync(handbook()).await.unwrap().unchanged, 3);
}

/// Gives these vectors, whatever it is asked.
struct Fixed(&'static str, Vec<Vec<f32>>);

impl Embedder for Fixed {
    fn name(&self) -> &str {
        self.0
    }

    async fn embed(&self, _: &[String], _: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        Ok(self.1.clone())
    }
}

async fn other_vectors_are_refused(place: Place) {
    place.with_handbook(&Topics::default()).await;
    let error = place.open(Fixed("test:other", vec![vec![1.0; 3]])).await.unwrap_err();
    assert!(error.to_string().contains("made with test:topics"));

    let faults = [
        (vec![vec![1.0; 2]], "of 2 numbers"),
        (vec![], "0 vectors"),
        (vec![vec![f32::NAN; 3]], "not finite"),
    ];
    for (vectors, message) in faults {
        let index = place.open(Fixed("test:topics", vectors)).await.unwrap();
        let error = index.insert([Document::new("new", "Text")]).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

async fn several_writers_share_an_index(place: Place) {
    let embedder = Topics::default();
    let writers = (0..4).map(|_| place.with_handbook(&embedder));
    let indexes = futures_util::future::join_all(writers).await;
    assert_eq!(sources(&indexes[0], "anything", 9).await.len(), 4);
}

async fn no_text_is_lost_in_splitting(place: Place) {
    let words =
        |prefix: &str| (0..5000).map(|number| format!("{prefix}{number}é ")).collect::<String>();
    let code = "```sh\n# comment\n```";
    let text = format!(
        "---\ntitle: front\n---\n{}\n# Top\n{code}\n## {}\nbody\n## Bare",
        words("a"),
        words("b")
    );
    let index = place.open(Topics::default()).await.unwrap();
    index.sync([Document::new("long.md", &text), Document::new("empty.md", "")]).await.unwrap();

    let hits = index.search("anything", 999).await.unwrap();
    assert!(hits.iter().all(|hit| hit.text.chars().count() <= 1000));
    assert!(hits.iter().any(|hit| hit.section == "Top" && hit.text == code));
    let found: std::collections::HashSet<_> =
        hits.iter().flat_map(|hit| hit.text.split_whitespace()).collect();
    for word in text.split_whitespace().filter(|word| *word != "Top") {
        assert!(found.contains(&word), "{word}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_file_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("index.db");
    typed_agent_retrieval::DocumentIndex::sqlite(&path, Topics::default()).await.unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
