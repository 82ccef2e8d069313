use std::collections::HashMap;
use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::tiny::Tiny;
use super::{assert_mentions, explain};
use crate::LoadError;
use crate::load::{self, folder};

fn failure(tiny: &Tiny) -> LoadError {
    LoadError::at(&tiny.folder(), tiny.engine().err().expect("the model should not load"))
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    for (file, key, value, mention) in [
        (folder::CONFIG, "model_type", json!("mamba"), "`mamba`"),
        (folder::CONFIG, "rope_scaling", json!({"type": "yarn"}), "`yarn`"),
        (folder::CONFIG, "use_sliding_window", json!(true), "sliding-window"),
        (folder::CONFIG, "head_dim", json!(80), "width 80"),
        (folder::TOKENIZER, "decoder", json!({"type": "Metaspace"}), "byte-level BPE"),
        (folder::TOKENIZER_CONFIG, "chat_template", Value::Null, "no chat template"),
    ] {
        let tiny = Tiny::llama();
        tiny.set(file, key, value);
        match failure(&tiny) {
            LoadError::Unsupported(text) => assert_mentions(&text, mention),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_configuration_that_does_not_fit_the_weights_is_an_error() {
    for (key, value, mention) in [
        ("intermediate_size", 64, "blk.0.ffn_gate.weight has shape [160, 128]"),
        ("num_hidden_layers", 3, "blk.2.attn_norm.weight"),
        ("num_key_value_heads", 0, "inconsistent"),
        ("num_attention_heads", 0, "inconsistent"),
    ] {
        let tiny = Tiny::llama();
        tiny.set(folder::CONFIG, key, value.into());
        assert_mentions(&explain(failure(&tiny)), mention);
    }
}

#[test]
fn truncated_files_are_errors() -> Result<()> {
    let tiny = Tiny::llama();
    let gguf = tiny.gguf()?;
    for (len, mention) in
        [(100_000, "could not read the tensor"), (100, "not a readable GGUF file")]
    {
        fs::File::options().write(true).open(&gguf)?.set_len(len)?;
        assert_mentions(&explain(load::engine(&gguf).err().unwrap()), mention);
    }
    fs::File::options()
        .write(true)
        .open(tiny.folder().join("model.safetensors"))?
        .set_len(100_000)?;
    assert_mentions(&explain(failure(&tiny)), "safetensors are damaged");
    Ok(())
}

#[test]
fn weights_may_be_in_shards_but_only_inside_the_folder() -> Result<()> {
    let tiny = Tiny::llama();
    fs::remove_file(tiny.folder().join("model.safetensors"))?;
    let mut weight_map = HashMap::new();
    for (name, tensor) in tiny.tensors() {
        let file = format!("{name}.safetensors");
        tensor.save_safetensors(&name, tiny.folder().join(&file))?;
        weight_map.insert(name, file);
    }
    tiny.write(folder::WEIGHT_INDEX, &json!({"weight_map": weight_map}));
    tiny.engine()?;

    tiny.write(folder::WEIGHT_INDEX, &json!({"weight_map": {"a": "../a.safetensors"}}));
    assert_mentions(&explain(failure(&tiny)), "outside the model's folder");
    Ok(())
}
