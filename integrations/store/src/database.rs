//! Connecting and migrating: all that differs between the two databases.

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migrate, MigrateError, Migration, MigrationType, Migrator};

use crate::StoreError;

#[derive(Clone)]
pub(crate) enum Database {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::SqlitePool),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::PgPool),
}

/// Awaits the same queries on whichever pool the database has.
macro_rules! on_pool {
    ($database:expr, |$pool:ident| $queries:expr) => {
        match $database {
            #[cfg(feature = "sqlite")]
            $crate::database::Database::Sqlite($pool) => $queries.await,
            #[cfg(feature = "postgres")]
            $crate::database::Database::Postgres($pool) => $queries.await,
        }
        .map_err(|error: sqlx::Error| $crate::StoreError::database(error))
    };
}
pub(crate) use on_pool;

async fn migrate(connection: &mut impl Migrate, scripts: &[&'static str]) -> Result<(), StoreError> {
    let migration = |(version, script): (i64, &&'static str)| {
        Migration::new(version, "typed-agent-store".into(), MigrationType::Simple, script.into_sql_str(), false)
    };
    let mut migrator = Migrator::with_migrations((1..).zip(scripts).map(migration).collect());
    // The application may keep its own sqlx migrations in the same database.
    migrator.dangerous_set_table_name("typed_agent_migrations");
    // Unlike `run`, this gives a future that is `Send`.
    migrator.run_direct(None, connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => StoreError::Newer(format!("the database's schema {version}")),
        other => StoreError::database(other),
    })
}

#[cfg(feature = "sqlite")]
mod sqlite {
    use std::path::Path;
    use std::time::{Duration, Instant};

    use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

    use super::{Database, StoreError, migrate};

    const MIGRATIONS: &[&str] = &[include_str!("../migrations/sqlite/1_logs.sql")];
    const LONGEST_WAIT: Duration = Duration::from_secs(30);

    impl Database {
        pub async fn sqlite(path: &Path) -> Result<Self, StoreError> {
            // SQLite reads some relative paths, such as `:memory:`, as a database that is lost on closing.
            let path = std::path::absolute(path).map_err(StoreError::database)?;
            create_private(&path).map_err(|error| StoreError::Database(format!("{path:?}: {error}").into()))?;
            let options = SqliteConnectOptions::new()
                .filename(path)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .pragma("secure_delete", "on")
                .busy_timeout(LONGEST_WAIT);
            let deadline = Instant::now() + LONGEST_WAIT;
            let pool = loop {
                // SQLite has one writer at a time, and the pool's queue is fairer than its busy handler.
                match SqlitePoolOptions::new().max_connections(1).connect_with(options.clone()).await {
                    // The switch of a new file to WAL does not wait for its lock.
                    Err(error) if is_busy(&error) && Instant::now() < deadline => {
                        tokio::time::sleep(Duration::from_millis(20)).await;
                    }
                    connected => break connected.map_err(StoreError::database)?,
                }
            };
            // sqlx takes no lock for migrations on SQLite.
            let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await.map_err(StoreError::database)?;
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
        // Closing a file drops the process's locks on it, so no other thread may get that far meanwhile.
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
}

#[cfg(feature = "postgres")]
impl Database {
    pub async fn postgres(url: &str) -> Result<Self, StoreError> {
        const MIGRATIONS: &[&str] = &[include_str!("../migrations/postgres/1_logs.sql")];
        let pool = sqlx::PgPool::connect(url).await.map_err(StoreError::database)?;
        migrate(&mut *pool.acquire().await.map_err(StoreError::database)?, MIGRATIONS).await?;
        Ok(Self::Postgres(pool))
    }
}
