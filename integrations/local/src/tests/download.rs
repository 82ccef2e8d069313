use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::tiny::Tiny;
use super::{assert_mentions, explain};
use crate::LoadError;
use crate::hub::Hub;
use crate::load::{self, folder};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";

#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    HangsUp,
    Corrupts,
    IgnoresRanges,
    Refuses,
}

#[derive(Default)]
struct State {
    fault: Fault,
    requests: Vec<String>,
}

/// A hub that, like the real one, sends clients to another server for the weights.
struct Fixture {
    tiny: Tiny,
    hub: Hub,
    state: Arc<Mutex<State>>,
    _cache: TempDir,
}

impl Fixture {
    async fn start() -> Result<Self> {
        let (tiny, cache, state) = (Tiny::llama(), TempDir::new()?, Arc::default());
        let storage = serve(tiny.folder(), None, Arc::clone(&state)).await?;
        let hub = Hub {
            endpoint: serve(tiny.folder(), Some(storage), Arc::clone(&state)).await?,
            token: Some("made-up".into()),
            is_offline: false,
            models_dir: cache.path().into(),
        };
        Ok(Self { tiny, hub, state, _cache: cache })
    }

    async fn fetch(&self, fault: Fault) -> Result<PathBuf, LoadError> {
        *self.state.lock().unwrap() = State { fault, requests: Vec::new() };
        self.hub.fetch("acme/tiny").await
    }

    fn requests_with(&self, parts: &[&str]) -> usize {
        let requests = &self.state.lock().unwrap().requests;
        requests.iter().filter(|request| parts.iter().all(|part| request.contains(part))).count()
    }

    fn assert_intact(&self, snapshot: &Path) {
        assert!(
            fs::read(snapshot.join(WEIGHTS)).unwrap()
                == fs::read(self.tiny.folder().join(WEIGHTS)).unwrap()
        );
    }
}

async fn serve(
    folder: PathBuf,
    storage: Option<String>,
    state: Arc<Mutex<State>>,
) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        loop {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut request = String::new();
            while stream.read_line(&mut request).await.unwrap() > 2 {}
            let fault = state.lock().unwrap().fault;
            let response = respond(&request, &folder, storage.as_deref(), fault);
            state.lock().unwrap().requests.push(request);
            stream.write_all(&response).await.unwrap();
        }
    });
    Ok(address)
}

fn respond(request: &str, folder: &Path, storage: Option<&str>, fault: Fault) -> Vec<u8> {
    let head = |status: u16, headers: &str, len: usize| {
        format!(
            "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {len}\r\n{headers}\r\n"
        )
        .into_bytes()
    };
    let name = request.split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
    let Ok(mut body) = fs::read(folder.join(name)) else {
        return head(404, "", 0);
    };
    match storage {
        _ if fault == Fault::Refuses => return head(401, "", 0),
        Some(storage) if name == WEIGHTS => {
            let tag = hex::encode(Sha256::digest(&body));
            return head(
                302,
                &format!("location: {storage}/stored/{name}\r\nx-linked-etag: \"{tag}\"\r\n"),
                0,
            );
        }
        _ => {}
    }
    let range = request
        .lines()
        .find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    let start = range.filter(|_| fault != Fault::IgnoresRanges).unwrap_or(0);
    let mut response = head(
        if start > 0 { 206 } else { 200 },
        &format!("x-repo-commit: {COMMIT}\r\n"),
        body.len() - start,
    );
    match fault {
        Fault::HangsUp if name == WEIGHTS => body.truncate(body.len() / 2),
        Fault::Corrupts if name == WEIGHTS => body[9000] ^= 1,
        _ => {}
    }
    if request.starts_with("GET") {
        response.extend(&body[start..]);
    }
    response
}

#[tokio::test]
async fn a_model_is_fetched_once_into_the_standard_layout() -> Result<()> {
    let fixture = Fixture::start().await?;
    let (snapshot, same) =
        tokio::try_join!(fixture.fetch(Fault::None), fixture.hub.fetch("acme/tiny"))?;
    assert_eq!(snapshot, fixture.hub.models_dir.join("models--acme--tiny/snapshots").join(COMMIT));
    assert_eq!(snapshot, same);
    assert_eq!(fixture.requests_with(&["GET /stored"]), 1);
    assert_eq!(
        fixture.requests_with(&[" /acme/", "Bearer made-up"]),
        fixture.requests_with(&[" /acme/"])
    );
    assert_eq!(fixture.requests_with(&["/stored", "made-up"]), 0);
    load::engine(&snapshot)?;

    assert_eq!(fixture.fetch(Fault::Refuses).await?, snapshot);
    assert_eq!(fixture.requests_with(&[]), 0);
    Ok(())
}

#[tokio::test]
async fn an_interrupted_download_is_reported_and_continued() -> Result<()> {
    for next in [Fault::None, Fault::IgnoresRanges] {
        let fixture = Fixture::start().await?;
        let error = fixture.fetch(Fault::HangsUp).await.unwrap_err();
        assert_mentions(
            &explain(error),
            "could not download acme/tiny: the transfer of model.safetensors failed",
        );
        fixture.assert_intact(&fixture.fetch(next).await?);
        assert_eq!(fixture.requests_with(&["GET /stored", "range: bytes="]), 1);
    }
    Ok(())
}

#[tokio::test]
async fn a_corrupt_download_is_discarded() -> Result<()> {
    let fixture = Fixture::start().await?;
    assert_mentions(
        &explain(fixture.fetch(Fault::Corrupts).await.unwrap_err()),
        "does not match its checksum",
    );
    fixture.assert_intact(&fixture.fetch(Fault::None).await?);
    Ok(())
}

#[tokio::test]
async fn an_unknown_architecture_is_refused_before_its_weights_are_fetched() -> Result<()> {
    let fixture = Fixture::start().await?;
    fixture.tiny.set(folder::CONFIG, "model_type", "mamba".into());
    assert!(matches!(fixture.fetch(Fault::None).await, Err(LoadError::Unsupported(_))));
    assert_eq!(fixture.requests_with(&[WEIGHTS]), 0);
    Ok(())
}

#[tokio::test]
async fn a_bad_name_a_refusal_and_a_missing_file_each_say_so() -> Result<()> {
    let fixture = Fixture::start().await?;
    for name in ["tiny", "acme/../tiny", "acme/tiny?x"] {
        assert_mentions(&explain(fixture.hub.fetch(name).await.unwrap_err()), "owner/name");
    }
    assert_mentions(&explain(fixture.fetch(Fault::Refuses).await.unwrap_err()), "HF_TOKEN");
    fs::remove_file(fixture.tiny.folder().join(WEIGHTS))?;
    assert_mentions(
        &explain(fixture.fetch(Fault::None).await.unwrap_err()),
        "has no model.safetensors",
    );
    Ok(())
}
