//! When PostgreSQL must prove who it is. `hostaddr` keeps every connection on loopback, whatever
//! the host is called.

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use typed_agent_store::Store;

use crate::support::say;

/// Whether the store goes on to sign in at a server that offers no TLS.
async fn signs_in_without_tls(host: &str, parameters: &str) -> Result<bool> {
    const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!(
        "postgres://ada:sesame@{host}:{}/shop?hostaddr=127.0.0.1{parameters}",
        listener.local_addr()?.port()
    );
    let server = async {
        let (mut socket, _) = listener.accept().await?;
        let mut start = [0; 8];
        socket.read_exact(&mut start).await?;
        if start == TLS_REQUEST {
            socket.write_all(b"N").await?;
            return anyhow::Ok(socket.read(&mut start).await? > 0);
        }
        Ok(true)
    };
    let (signs_in, store) = tokio::join!(server, Store::postgres(&url));
    let (signs_in, error) = (signs_in?, store.unwrap_err().to_string());
    assert!(!error.contains("sesame") && (signs_in || error.contains("sslmode")), "{error}");
    Ok(signs_in)
}

#[tokio::test]
async fn only_loopback_or_the_url_allows_a_plain_connection() -> Result<()> {
    let cases = [
        ("db.test", "", false),
        ("localhost.db.test", "", false),
        ("localhost", "&host=db.test", false),
        ("db.test", "&application_name=sslmode", false),
        ("db.test", "&sslmode=prefer", true),
        ("db.test", "&ssl-mode=disable", true),
        ("localhost", "", true),
        ("127.0.0.1", "", true),
        ("[::1]", "", true),
    ];
    for (host, parameters, is_allowed) in cases {
        assert_eq!(
            signs_in_without_tls(host, parameters).await?,
            is_allowed,
            "{host} {parameters}"
        );
    }
    Ok(())
}

/// The server's certificate is for `db.test`, from an authority that the system does not know.
#[tokio::test]
#[ignore = "needs PostgreSQL; run .ci/integrations"]
async fn the_certificate_and_its_name_are_verified_unless_the_url_says_otherwise() -> Result<()> {
    let server = std::env::var("TEST_POSTGRES_URL")?;
    let trusted = format!("&sslrootcert={}", std::env::var("TEST_POSTGRES_AUTHORITY")?);
    let url = |host: &str, parameters: &str| {
        format!("{server}?host={host}&hostaddr=127.0.0.1{parameters}")
    };

    for refused in [url("db.test", ""), url("other.test", &trusted)] {
        let error = Store::postgres(&refused).await.unwrap_err().to_string();
        assert!(
            error.contains("invalid peer certificate") && error.contains("sslrootcert"),
            "{error}"
        );
    }
    for accepted in [url("db.test", &trusted), url("other.test", "&sslmode=require")] {
        assert_eq!(
            say(&Store::postgres(&accepted).await?, "tls", "Hello.").await?,
            "Heard: Hello."
        );
    }
    Ok(())
}
