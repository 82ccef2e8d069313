//! The in-process embedder. The ignored tests download all-MiniLM-L6-v2, of 90 MB.

use typed_agent::ErrorKind;
use typed_agent::embedding::{Embedder, Purpose};
use typed_agent_local::{LoadError, LocalEmbedder};

async fn mini_lm() -> LocalEmbedder {
    LocalEmbedder::from_hub("sentence-transformers/all-MiniLM-L6-v2").await.unwrap()
}

#[tokio::test]
#[ignore = "downloads a model"]
async fn vectors_are_those_of_the_python_package() {
    let reference = include_str!("reference.jsonl").lines();
    let (texts, expected): (Vec<String>, Vec<Vec<f32>>) =
        reference.map(|line| serde_json::from_str::<(_, _)>(line).unwrap()).unzip();
    let vectors = mini_lm().await.embed(&texts, Purpose::Document).await.unwrap();
    assert_eq!(vectors.concat().len(), 4 * 384);
    for (got, expected) in vectors.concat().into_iter().zip(expected.concat()) {
        assert!((got - expected).abs() < 1e-5, "{got} is not {expected}");
    }
}

#[tokio::test]
#[ignore = "downloads a model"]
async fn the_end_of_a_long_text_counts_up_to_a_limit() {
    let embedder = mini_lm().await;
    let filler = "one ".repeat(254);
    let texts = ["volcano".into(), filler.clone() + &"lava erupts ".repeat(40), filler];
    let vectors = embedder.embed(&texts, Purpose::Document).await.unwrap();
    let likeness = |other: &[f32]| vectors[0].iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    assert!(likeness(&vectors[1]) > likeness(&vectors[2]) + 0.1);

    let error = embedder.embed(&["a".repeat(65 << 10)], Purpose::Document).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}

#[tokio::test]
async fn a_model_that_pools_in_another_way_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    write("config.json", r#"{"model_type": "bert", "hidden_act": "gelu"}"#);
    write("modules.json", "[]");
    write(
        "1_Pooling/config.json",
        r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#,
    );
    assert!(matches!(
        LocalEmbedder::from_path(folder.path()).await,
        Err(LoadError::Unsupported(_))
    ));

    write("1_Pooling/config.json", r#"{"pooling_mode_mean_tokens": true}"#);
    assert!(matches!(LocalEmbedder::from_path(folder.path()).await, Err(LoadError::Files { .. })));
}
