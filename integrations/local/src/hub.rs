//! Downloads models into the cache that Hugging Face's own tools use.

use std::env;
use std::io::SeekFrom;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use digest_io::IoWrapper;
use reqwest::header::{HeaderMap, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use sha2::{Digest, Sha256};
use tokio::fs;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tokio::task::spawn_blocking;

use crate::load::folder;
use crate::{LoadError, progress};

const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
const LANGUAGE_MODEL: Layout = Layout {
    required: &[folder::CONFIG, folder::TOKENIZER_CONFIG, folder::TOKENIZER],
    optional: &[folder::GENERATION_CONFIG, folder::CHAT_TEMPLATE, folder::WEIGHT_INDEX],
    check: |snapshot| folder::config(snapshot).map(drop),
};

/// The files that one kind of model has beside its weights.
pub(crate) struct Layout {
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
    /// Fails if the required files describe a model that cannot run.
    pub check: fn(&Path) -> Result<()>,
}

pub(crate) struct Hub {
    pub endpoint: String,
    pub token: Option<String>,
    pub is_offline: bool,
    pub models_dir: PathBuf,
}

impl Hub {
    pub(crate) fn from_env() -> Self {
        let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| text(name).map(PathBuf::from);
        let cache = path("XDG_CACHE_HOME")
            .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| cache.join("huggingface"));
        // Where `hf auth login` leaves it.
        let token_file = path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
        let token = text("HF_TOKEN")
            .or_else(|| text("HUGGING_FACE_HUB_TOKEN"))
            .or_else(|| std::fs::read_to_string(token_file).ok());
        let is_yes = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            is_offline: text("HF_HUB_OFFLINE").is_some_and(is_yes),
            models_dir: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
        }
    }

    pub(crate) async fn fetch(&self, model: &str) -> Result<PathBuf, LoadError> {
        self.fetch_as(model, &LANGUAGE_MODEL).await
    }

    /// Returns the folder of `model`, and uses the network only if files are missing from it.
    pub(crate) async fn fetch_as(
        &self,
        model: &str,
        layout: &'static Layout,
    ) -> Result<PathBuf, LoadError> {
        self.snapshot(model, layout).await.map_err(|error| {
            error.downcast().unwrap_or_else(|error| LoadError::Download {
                model: model.to_owned(),
                source: error.into(),
            })
        })
    }

    async fn snapshot(&self, model: &str, layout: &'static Layout) -> Result<PathBuf> {
        ensure!(is_model_name(model), "a model's name has the form owner/name");
        let root = self.models_dir.join(format!("models--{}", model.replace('/', "--")));
        let (snapshots, main) = (root.join("snapshots"), root.join("refs").join("main"));
        if let Ok(commit) = fs::read_to_string(&main).await {
            let snapshot = snapshots.join(commit.trim());
            if off_runtime(&snapshot, |snapshot| is_complete(snapshot, layout)).await? {
                return Ok(snapshot);
            }
        }

        ensure!(!self.is_offline, "it is not in the cache, and HF_HUB_OFFLINE is set");
        let repository = Repository::new(self, model)?;
        let commit = repository.latest_commit().await?;
        let snapshot = snapshots.join(&commit);
        for dir in [&snapshot, &root.join("refs")] {
            fs::create_dir_all(dir)
                .await
                .with_context(|| format!("could not create {}", dir.display()))?;
        }
        let _lock = lock(root.join("typed-agent.lock")).await?;
        for name in layout.required {
            repository.require(&commit, name, &snapshot).await?;
        }
        // Refuse a model that cannot run before fetching its weights.
        off_runtime(&snapshot, layout.check).await??;
        for name in layout.optional {
            repository.download(&commit, name, &snapshot).await?;
        }
        for name in off_runtime(&snapshot, folder::weight_files).await?? {
            repository.require(&commit, &name, &snapshot).await?;
        }
        fs::write(main, commit).await?;
        Ok(snapshot)
    }
}

struct Repository<'a> {
    hub: &'a Hub,
    model: &'a str,
    /// Stays on the hub, whose headers the file servers behind it do not repeat.
    metadata_client: Client,
    file_client: Client,
}

impl<'a> Repository<'a> {
    fn new(hub: &'a Hub, model: &'a str) -> Result<Self> {
        let client = |policy| {
            let builder = Client::builder()
                .user_agent(concat!("typed-agent-local/", env!("CARGO_PKG_VERSION")));
            builder.read_timeout(STALL_TIMEOUT).redirect(policy).build()
        };
        let same_origin = Policy::custom(|attempt| match attempt.previous() {
            previous @ [first, ..]
                if previous.len() < MAX_REDIRECTS && first.origin() == attempt.url().origin() =>
            {
                attempt.follow()
            }
            _ => attempt.stop(),
        });
        Ok(Self {
            hub,
            model,
            metadata_client: client(same_origin)?,
            file_client: client(Policy::limited(MAX_REDIRECTS))?,
        })
    }

    fn request(
        &self,
        client: &Client,
        method: Method,
        revision: &str,
        name: &str,
    ) -> RequestBuilder {
        let endpoint = self.hub.endpoint.trim_end_matches('/');
        let request =
            client.request(method, format!("{endpoint}/{}/resolve/{revision}/{name}", self.model));
        match &self.hub.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// The hub's headers for a file, or `None` if it has no such file.
    async fn describe(&self, revision: &str, name: &str) -> Result<Option<HeaderMap>> {
        let response =
            self.request(&self.metadata_client, Method::HEAD, revision, name).send().await?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                bail!(
                    "the hub answered {status}; check the name, and set HF_TOKEN if the model is private or gated"
                )
            }
            _ => Ok(Some(response.error_for_status()?.headers().clone())),
        }
    }

    async fn latest_commit(&self) -> Result<String> {
        let headers = self.describe("main", folder::CONFIG).await?;
        let headers = headers.context("the hub has no model of that name with a config.json")?;
        hex_header(&headers, "x-repo-commit", 40).context("the hub did not name the model's commit")
    }

    async fn require(&self, commit: &str, name: &str, dir: &Path) -> Result<()> {
        ensure!(self.download(commit, name, dir).await?, "the model has no {name}");
        Ok(())
    }

    /// Makes sure that the file is in `dir`. Returns `false` if the model has no such file.
    async fn download(&self, commit: &str, name: &str, dir: &Path) -> Result<bool> {
        let target = dir.join(name);
        if fs::try_exists(&target).await? {
            return Ok(true);
        }
        let Some(headers) = self.describe(commit, name).await? else {
            return Ok(false);
        };
        fs::create_dir_all(target.parent().unwrap_or(dir)).await?;
        let partial = dir.join(format!("{name}.incomplete"));
        let transfer = self.transfer(commit, name, &partial).await;
        transfer.with_context(|| {
            format!("the transfer of {name} failed; load the model again to continue it")
        })?;
        // The tag of a large file is its SHA-256.
        let checksum =
            hex_header(&headers, "x-linked-etag", 64).or_else(|| hex_header(&headers, "etag", 64));
        if let Some(expected) = checksum
            && off_runtime(&partial, sha256).await?? != expected
        {
            fs::remove_file(&partial).await?;
            bail!("{name} does not match its checksum, and was deleted; load the model again");
        }
        fs::rename(partial, target).await?;
        Ok(true)
    }

    /// Appends whatever `partial` still lacks.
    async fn transfer(&self, commit: &str, name: &str, partial: &Path) -> Result<()> {
        let mut file =
            fs::OpenOptions::new().create(true).write(true).truncate(false).open(partial).await?;
        // Asking again for the last byte keeps the range valid when nothing is missing.
        let mut offset = file.metadata().await?.len().saturating_sub(1);
        let mut request = self.request(&self.file_client, Method::GET, commit, name);
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        let mut response = request.send().await?.error_for_status()?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            offset = 0;
        }
        file.set_len(offset).await?;
        file.seek(SeekFrom::Start(offset)).await?;
        let total = offset + response.content_length().unwrap_or(0);
        let bar = progress::bytes(&format!("Downloading {name}"), total).with_position(offset);
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk).await?;
            file.flush().await?;
            bar.inc(chunk.len() as u64);
        }
        Ok(file.sync_all().await?)
    }
}

fn is_model_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

fn is_complete(snapshot: &Path, layout: &Layout) -> bool {
    let exists = |name: &str| snapshot.join(name).exists();
    layout.required.iter().copied().all(exists)
        && folder::weight_files(snapshot).is_ok_and(|names| names.iter().all(|name| exists(name)))
}

fn hex_header(headers: &HeaderMap, name: &str, digits: usize) -> Option<String> {
    let value = headers.get(name)?.to_str().ok()?.trim_matches('"');
    (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| value.to_ascii_lowercase())
}

fn sha256(path: &Path) -> Result<String> {
    let mut hash = IoWrapper(Sha256::new());
    std::io::copy(&mut std::fs::File::open(path)?, &mut hash)?;
    Ok(hex::encode(hash.0.finalize()))
}

/// Waits until no other task or process is downloading this model.
async fn lock(path: PathBuf) -> Result<std::fs::File> {
    off_runtime(&path, |path| {
        let file = std::fs::File::create(path)?;
        file.lock()?;
        Ok(file)
    })
    .await?
}

/// Runs blocking work on a path away from the async runtime.
async fn off_runtime<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> T + Send + 'static,
) -> Result<T> {
    let path = path.to_owned();
    Ok(spawn_blocking(move || work(&path)).await?)
}
