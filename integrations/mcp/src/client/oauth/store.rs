//! Where one server's tokens are kept: in memory, or in a file that only its owner can read.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rmcp::transport::auth::{
    AuthError, CredentialRefreshGuard, CredentialStore, InMemoryCredentialStore, StoredCredentials,
};
use serde_json::json;

use crate::client::lock;

/// A request that was sent with an older token can still fail, and quote it.
const MOST_REMEMBERED: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Store {
    file: Option<PathBuf>,
    memory: InMemoryCredentialStore,
    seen: Arc<Mutex<VecDeque<String>>>,
}

impl Store {
    pub fn new(file: Option<PathBuf>) -> Self {
        Self { file, ..Self::default() }
    }

    /// The latest tokens, to keep out of errors.
    pub fn tokens(&self) -> Vec<String> {
        lock(&self.seen).iter().cloned().collect()
    }

    fn remember(&self, credentials: &StoredCredentials) {
        let response = json!(credentials.token_response);
        let mut seen = lock(&self.seen);
        for token in
            ["access_token", "refresh_token"].iter().filter_map(|key| response[key].as_str())
        {
            if !seen.iter().any(|known| known == token) {
                seen.push_front(token.to_owned());
            }
        }
        seen.truncate(MOST_REMEMBERED);
    }
}

#[async_trait::async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let credentials = match &self.file {
            // Each time, since another process may have refreshed the token.
            Some(file) => on_disk(file, read).await?,
            None => self.memory.load().await?,
        };
        Ok(credentials.inspect(|credentials| self.remember(credentials)))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.remember(&credentials);
        match &self.file {
            Some(file) => on_disk(file, move |file| write(file, Some(&credentials))).await,
            None => self.memory.save(credentials).await,
        }
    }

    async fn clear(&self) -> Result<(), AuthError> {
        match &self.file {
            Some(file) => on_disk(file, |file| write(file, None)).await,
            None => self.memory.clear().await,
        }
    }

    /// A refresh token may work only once, so processes that share the file take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let Some(file) = &self.file else { return Ok(None) };
        let turn = on_disk(file, |file| {
            let turn = File::create(file.with_extension("lock"))?;
            turn.lock().map(|()| turn)
        });
        Ok(Some(CredentialRefreshGuard::new(turn.await?)))
    }
}

async fn on_disk<T: Send + 'static>(
    file: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, AuthError> {
    let path = file.to_owned();
    let result = tokio::task::spawn_blocking(move || work(&path)).await;
    result.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        AuthError::InternalError(format!("the token file {} is unusable: {error}", file.display()))
    })
}

/// A damaged file counts as none, and signing in replaces it.
fn read(path: &Path) -> io::Result<Option<StoredCredentials>> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
        return Err(io::Error::other(
            "other users have access to it; delete it, or `chmod 600` it",
        ));
    }
    let mut json = Vec::new();
    file.read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json).ok())
}

fn write(path: &Path, credentials: Option<&StoredCredentials>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    // It is private from its creation, and replaces the old one whole or not at all.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(&credentials)?)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
