//! Connecting and migrating: all that differs between the two databases.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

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

/// Awaits the same queries on whichever pool the database has. They run in the background, so they
/// own their values.
macro_rules! on_pool {
    ($database:expr, |$pool:ident| $queries:expr) => {{
        let database = $crate::database::Database::clone($database);
        $crate::background::run(async move {
            match &database {
                #[cfg(feature = "sqlite")]
                $crate::database::Database::Sqlite($pool) => $queries.await,
                #[cfg(feature = "postgres")]
                $crate::database::Database::Postgres($pool) => $queries.await,
            }
            .map_err(|error: sqlx::Error| $crate::StoreError::database(error))
        })
        .await
    }};
}
pub(crate) use on_pool;

async fn migrate(
    connection: &mut impl Migrate,
    scripts: &[&'static str],
) -> Result<(), StoreError> {
    let migration = |(version, script): (i64, &&'static str)| {
        Migration::new(
            version,
            "typed-agent-store".into(),
            MigrationType::Simple,
            script.into_sql_str(),
            false,
        )
    };
    let mut migrator = Migrator::with_migrations((1..).zip(scripts).map(migration).collect());
    // The application may keep its own sqlx migrations in the same database.
    migrator.dangerous_set_table_name("typed_agent_migrations");
    // Unlike `run`, this gives a future that is `Send`.
    migrator.run_direct(None, connection, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => {
            StoreError::Newer(format!("the database's schema {version}"))
        }
        other => StoreError::database(other),
    })
}
