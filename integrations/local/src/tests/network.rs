use std::path::Path;

use anyhow::Result;
use candle_core::DType;

use super::tiny::{Tiny, references};
use crate::load;
use crate::network::{Network, Reading, Sequence};

fn network(path: &Path) -> Result<Network> {
    let parts = load::parts(path)?;
    Network::load(parts.config, &*parts.weights)
}

fn logits(network: &Network, sequence: &mut Sequence, tokens: &[u32]) -> Result<Vec<f32>> {
    Ok(network.logits(&network.read(&mut [Reading { sequence, tokens, wanted: 1 }])?)?.remove(0))
}

fn tokens() -> Vec<u32> {
    (0..45).map(|index| index * 7 % 256).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert!(!expected.is_empty());
    let distance =
        actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
    assert!(distance < tolerance, "off by {distance}: {actual:?} is not {expected:?}");
}

#[test]
fn each_architecture_in_each_layout_gives_the_logits_of_transformers() -> Result<()> {
    for reference in references() {
        let tiny = Tiny::new(reference.config);
        for path in [tiny.folder(), tiny.gguf()?] {
            let network = network(&path)?;
            let logits = logits(&network, &mut Sequence::default(), &tokens())?;
            assert_close(&logits, &reference.logits, 0.08);
        }
    }
    Ok(())
}

#[test]
fn weights_of_16_bits_give_the_logits_of_32() -> Result<()> {
    let reference = references().remove(0);
    for dtype in [DType::F16, DType::BF16] {
        let tiny = Tiny::llama();
        let mut tensors = tiny.tensors();
        for tensor in tensors.values_mut() {
            *tensor = tensor.to_dtype(dtype)?;
        }
        candle_core::safetensors::save(&tensors, tiny.folder().join("model.safetensors"))?;
        let logits = logits(&network(&tiny.folder())?, &mut Sequence::default(), &tokens())?;
        assert_close(&logits, &reference.logits, 0.1);
    }
    Ok(())
}

#[test]
fn a_branch_leaves_the_sequence_that_it_shares_pages_with_intact() -> Result<()> {
    let (tiny, tokens) = (Tiny::llama(), tokens());
    let network = network(&tiny.folder())?;
    let expected = logits(&network, &mut Sequence::default(), &tokens)?;

    let mut trunk = Sequence::default();
    logits(&network, &mut trunk, &tokens[..40])?;
    logits(&network, &mut trunk.prefix(20), &[9; 30])?;
    let mut resumed = trunk.prefix(35);
    logits(&network, &mut resumed, &tokens[35..44])?;
    assert_eq!(logits(&network, &mut resumed, &tokens[44..])?, expected);
    Ok(())
}

#[tokio::test]
#[ignore = "downloads a model"]
async fn granite_gives_the_prompt_and_the_logits_of_transformers() -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Case {
        model: String,
        messages: Vec<serde_json::Value>,
        tools: Vec<serde_json::Value>,
        tokens: Vec<u32>,
        best: Vec<(usize, f32)>,
    }
    let Case { model, messages, tools, tokens, best } =
        serde_json::from_str(include_str!("granite.json"))?;
    let hub = crate::hub::Hub::from_env();
    let folder = hub.fetch(&model).await?;
    let conversation = crate::text::Conversation { messages, tools };
    assert_eq!(load::engine(&folder)?.prompt(&conversation)?, tokens);

    let parts = load::parts(&folder)?;
    let network = Network::load(parts.config, &*parts.weights)?;
    let logits = logits(&network, &mut Sequence::default(), &tokens)?;
    // Our weights have 8 bits, and theirs 32. What counts is each token's distance from the best.
    let (ours, theirs): (Vec<_>, Vec<_>) = best
        .iter()
        .map(|(token, logit)| (logits[*token] - logits[best[0].0], logit - best[0].1))
        .unzip();
    assert_close(&ours, &theirs, 1.0);
    Ok(())
}
