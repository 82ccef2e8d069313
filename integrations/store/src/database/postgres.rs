//! Connecting to PostgreSQL.

use std::net::IpAddr;

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, PgPool};
use url::Url;

use super::{Database, StoreError, migrate};

const MIGRATIONS: &[&str] = &[include_str!("../../migrations/postgres/1_logs.sql")];
const TLS_ADVICE: &str = "a server beyond loopback needs TLS with a valid certificate; \
    name its authority with `sslrootcert=FILE` in the URL, or choose another `sslmode` there";

impl Database {
    pub async fn postgres(url: String) -> Result<Self, StoreError> {
        let url = Url::parse(&url).map_err(StoreError::database)?;
        let mut options = PgConnectOptions::from_url(&url).map_err(StoreError::database)?;
        let must_verify =
            parameter(&url, &["sslmode", "ssl-mode"]).is_none() && !is_local(&url, &options);
        if must_verify {
            options = options.ssl_mode(PgSslMode::VerifyFull);
        }
        let pool = PgPool::connect_with(options).await.map_err(|error| match error {
            error if must_verify && is_tls_failure(&error) => {
                StoreError::Database(format!("{error}; {TLS_ADVICE}").into())
            }
            error => StoreError::database(error),
        })?;
        migrate(&mut *pool.acquire().await.map_err(StoreError::database)?, MIGRATIONS).await?;
        Ok(Self::Postgres(pool))
    }
}

/// As for sqlx, the last one counts.
fn parameter(url: &Url, names: &[&str]) -> Option<String> {
    url.query_pairs()
        .filter(|(name, _)| names.contains(&&**name))
        .last()
        .map(|(_, value)| value.into_owned())
}

fn is_local(url: &Url, options: &PgConnectOptions) -> bool {
    let host = options.get_host();
    let is_socket = options.get_socket().is_some() || host.starts_with('/');
    // This address is dialled in place of the host, and sqlx does not tell it.
    let address = parameter(url, &["hostaddr"]).or_else(|| std::env::var("PGHOSTADDR").ok());
    (is_socket || is_loopback(host)) && address.is_none_or(|address| is_loopback(&address))
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

fn is_tls_failure(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Tls(_) => true,
        // A refused certificate arrives as this.
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
        _ => false,
    }
}
