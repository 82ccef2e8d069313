//! Opening a SQLite file.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use super::{Database, StoreError, migrate};

const MIGRATIONS: &[&str] = &[include_str!("../../migrations/sqlite/1_logs.sql")];
const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Database {
    pub async fn sqlite(path: PathBuf) -> Result<Self, StoreError> {
        // SQLite reads some relative paths, such as `:memory:`, as a database that is lost on
        // closing.
        let path = std::path::absolute(path).map_err(StoreError::database)?;
        create_private(&path)
            .map_err(|error| StoreError::Database(format!("{path:?}: {error}").into()))?;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "on")
            .busy_timeout(LONGEST_WAIT);
        let deadline = Instant::now() + LONGEST_WAIT;
        let pool = loop {
            // SQLite has one writer at a time, and the pool's queue is fairer than its busy
            // handler.
            match SqlitePoolOptions::new().max_connections(1).connect_with(options.clone()).await {
                // The switch of a new file to WAL does not wait for its lock.
                Err(error) if is_busy(&error) && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                connected => break connected.map_err(StoreError::database)?,
            }
        };
        // sqlx takes no lock for migrations on SQLite.
        let mut transaction =
            pool.begin_with("BEGIN IMMEDIATE").await.map_err(StoreError::database)?;
        migrate(&mut *transaction, MIGRATIONS).await?;
        transaction.commit().await.map_err(StoreError::database)?;
        Ok(Self::Sqlite(pool))
    }
}

fn is_busy(error: &sqlx::Error) -> bool {
    const SQLITE_BUSY: i32 = 5;
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<i32>().ok());
    code.is_some_and(|extended| extended & 0xff == SQLITE_BUSY)
}

/// SQLite would let every user of the machine read a new file.
fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing a file drops the process's locks on it, so no other thread may get that far
    // meanwhile.
    static CREATING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = CREATING.lock();
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path).map(drop) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}
