//! Embeddings behind HTTP, over the transport that models use.

use std::sync::Arc;

use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::codec::{Target, versioned, with_path};
use super::errors::reported;
use super::json::unreadable;
use super::transport::Transport;
use crate::embedding::{Embedder, Purpose};
use crate::error::Remedy;
use crate::{Error, ErrorKind};

/// Gemini takes 100 texts in a request at most, and the others limit a request's tokens.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Protocol {
    OpenAi,
    Ollama,
    Gemini,
}

impl Protocol {
    pub fn of(prefix: &str) -> Result<Self, Error> {
        match prefix {
            "ollama" => Ok(Self::Ollama),
            "google" => Ok(Self::Gemini),
            "openai" | "openai-chat" | "azure" | "azure-chat" | "mistral" | "openrouter"
            | "llamacpp" | "vllm" => Ok(Self::OpenAi),
            other => Err(Error::config(format!(
                "`{other}:` gives no embeddings; use ollama, google, openai, azure, mistral, openrouter, llamacpp or vllm"
            ))),
        }
    }

    pub fn url(self, base: Url, model: &str) -> Url {
        match self {
            Self::OpenAi => with_path(base, ["embeddings"]),
            Self::Ollama => with_path(base, ["api", "embed"]),
            Self::Gemini => {
                let method = format!("{}:batchEmbedContents", model.trim_start_matches("models/"));
                with_path(versioned(base, "v1beta"), ["models", &method])
            }
        }
    }

    fn body(self, model: &str, texts: &[String], purpose: Purpose) -> Value {
        match self {
            Self::OpenAi => json!({"model": model, "input": texts, "encoding_format": "float"}),
            // By default Ollama drops the end of a long text without a word.
            Self::Ollama => json!({"model": model, "input": texts, "truncate": false}),
            Self::Gemini => {
                let model = format!("models/{}", model.trim_start_matches("models/"));
                let task = match purpose {
                    Purpose::Query => "RETRIEVAL_QUERY",
                    Purpose::Document => "RETRIEVAL_DOCUMENT",
                };
                let request = |text| json!({"model": model, "content": {"parts": [{"text": text}]}, "taskType": task});
                json!({"requests": texts.iter().map(request).collect::<Vec<_>>()})
            }
        }
    }

    fn vectors(self, body: &[u8]) -> serde_json::Result<Vec<Vec<f32>>> {
        #[derive(Deserialize)]
        struct Reply<Item> {
            #[serde(alias = "data")]
            embeddings: Vec<Item>,
        }

        #[derive(Deserialize)]
        struct Item {
            #[serde(default)]
            index: usize,
            #[serde(alias = "values")]
            embedding: Vec<f32>,
        }

        if let Self::Ollama = self {
            return Ok(serde_json::from_slice::<Reply<_>>(body)?.embeddings);
        }
        let mut items = serde_json::from_slice::<Reply<Item>>(body)?.embeddings;
        // Items with no index keep their order.
        items.sort_by_key(|item| item.index);
        Ok(items.into_iter().map(|item| item.embedding).collect())
    }
}

pub(super) struct HttpEmbedder {
    pub name: Arc<str>,
    pub protocol: Protocol,
    pub target: Target,
    pub transport: Transport,
}

impl Embedder for HttpEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            let body = self.protocol.body(&self.target.model, batch, purpose).to_string();
            let read = |reply: Result<Vec<u8>, Error>| {
                reply
                    .and_then(|reply| self.read(&reply, batch.len()))
                    .map_err(with_advice_for_texts)
            };
            vectors.extend(self.transport.fetch(&self.target, body.into(), read).await?);
        }
        Ok(vectors)
    }
}

impl HttpEmbedder {
    fn read(&self, reply: &[u8], texts: usize) -> Result<Vec<Vec<f32>>, Error> {
        let vectors = self.protocol.vectors(reply).map_err(|error| {
            let text = String::from_utf8_lossy(reply);
            // Gateways report some failures with a status of 200.
            let is_report =
                serde_json::from_slice::<Value>(reply).is_ok_and(|reply| !reply["error"].is_null());
            if is_report { reported(&text) } else { unreadable(&text, &error) }
        })?;
        // One too few would pair every later text with its neighbour's vector.
        if vectors.len() != texts {
            return Err(Error::new(
                ErrorKind::Protocol,
                format!("it gave {} vectors for {texts} texts", vectors.len()),
            ));
        }
        Ok(vectors)
    }
}

/// The usual advice is about a conversation's history.
fn with_advice_for_texts(error: Error) -> Error {
    match error.kind() {
        ErrorKind::ContextOverflow => {
            error.with_remedy(Remedy::Advise("split the text, or use a model that reads more"))
        }
        _ => error,
    }
}
