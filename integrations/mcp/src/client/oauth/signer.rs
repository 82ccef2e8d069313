//! Signs in to one server. rmcp does the discovery, registration, PKCE and refreshing.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use reqwest::redirect::{Attempt, Policy};
use reqwest::{StatusCode, Url};
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    ClientCredentialsConfig, CredentialStore, OAuthClientConfig, WWWAuthenticateParams,
};
use tokio::sync::{Mutex, OnceCell};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use typed_agent::{Error, ErrorKind};

use super::loopback::{Loopback, parameter};
use super::store::Store;
use super::{BoxError, Challenge, Client, Flow, OAuth};
use crate::client::detached;
use crate::id;

const MOST_REDIRECTS: usize = 10;

pub(in crate::client) struct Signer {
    options: OAuth,
    url: Url,
    store: Store,
    http: AuthClient<reqwest::Client>,
    restored: OnceCell<()>,
    /// Held while signing in, so that a person is asked once however many runs are refused.
    turn: Mutex<()>,
    sign_ins: AtomicU64,
}

impl Signer {
    pub async fn new(options: OAuth, url: &Url) -> Result<Self, Error> {
        let unusable = |reason: String| {
            Error::new(ErrorKind::Config, format!("the MCP client cannot use `oauth`: {reason}"))
        };
        if !is_protected(url) {
            return Err(unusable("its tokens would travel unencrypted; use an https URL".into()));
        }
        // A file for each server and client, so that no token goes where it was not issued for.
        let client = options.client.as_ref().map_or("", |client| &client.id);
        let name = format!("{}.json", id::digest(&[url.as_str(), client]));
        let store = Store::new(options.folder.as_ref().map(|folder| folder.join(name)));
        let manager = manager(&options, url, &store).await;
        let manager = manager.map_err(|error| unusable(error.to_string()))?;
        let http = reqwest::Client::builder().redirect(Policy::custom(within_origin));
        // As in rmcp's own client, since a stream that was dropped leaves its connection unusable.
        let http = http.pool_max_idle_per_host(0).build();
        let http = AuthClient::new(http.map_err(|error| unusable(error.to_string()))?, manager);
        let (restored, turn, sign_ins) = Default::default();
        Ok(Self { options, url: url.clone(), store, http, restored, turn, sign_ins })
    }

    /// Adds the token to each request.
    pub fn http(&self) -> AuthClient<reqwest::Client> {
        self.http.clone()
    }

    pub fn secrets(&self) -> Vec<String> {
        let secret = self.options.client.as_ref().and_then(|client| client.secret.clone());
        self.store.tokens().into_iter().chain(secret).collect()
    }

    pub fn sign_ins(&self) -> u64 {
        self.sign_ins.load(Ordering::SeqCst)
    }

    /// Takes up the tokens of an earlier start, unless the server now trusts another issuer.
    pub async fn restore(&self) -> Result<(), AuthError> {
        let restore = async || {
            let mut manager = self.http.auth_manager.lock().await;
            if manager.initialize_from_store().await?
                && let Some(Client { id, secret: Some(secret), .. }) = &self.options.client
            {
                // A refresh needs the secret, which is not stored, and no redirect URI.
                let client = OAuthClientConfig::new(id, self.url.as_str());
                manager.configure_client(client.with_client_secret(secret))?;
            }
            Ok(())
        };
        self.restored.get_or_try_init(restore).await.copied()
    }

    /// `sign_ins` is their number when the refused request was sent.
    pub async fn sign_in(
        self: &Arc<Self>,
        challenge: Challenge,
        sign_ins: u64,
    ) -> Result<(), BoxError> {
        let signer = self.clone();
        // In a task, so that a run which waits for its reader holds no lock that other runs need.
        detached(async move {
            let limit = signer.options.timeout;
            let signed = tokio::time::timeout(limit, signer.take_turn(challenge, sign_ins)).await;
            signed.map_err(|_| format!("it took longer than the OAuth `timeout` of {limit:?}"))?
        })
        .await?
    }

    async fn take_turn(&self, Challenge(header): Challenge, sign_ins: u64) -> Result<(), BoxError> {
        let _turn = self.turn.lock().await;
        if self.sign_ins() != sign_ins {
            return Ok(());
        }
        // A new manager, so that other requests go on meanwhile with the token that they have.
        let mut manager = manager(&self.options, &self.url, &self.store).await?;
        let metadata = manager.resolve_metadata_from_challenge(header.as_deref()).await?.metadata;
        let scopes = self.scopes(header.as_deref(), metadata.issuer.as_deref()).await?;
        if !Url::parse(&metadata.token_endpoint).is_ok_and(|url| is_protected(&url)) {
            return Err("its authorization server does not use https".into());
        }
        manager.set_metadata(metadata);
        let manager = match &self.options.flow {
            Flow::Browser(show) => {
                let loopback = Loopback::bind(self.options.port).await?;
                let session = self.start(manager, &loopback.uri, scopes).await?;
                show(&session.auth_url);
                let returned = loopback.wait(&session.auth_url).await?;
                finish(session, &returned).await?
            }
            Flow::Redirect { uri, visit } => {
                let session = self.start(manager, uri, scopes).await?;
                let returned = visit(session.auth_url.clone()).await?;
                finish(session, &returned).await?
            }
            Flow::ClientCredentials => self.as_client(manager, scopes).await?,
        };
        *self.http.auth_manager.lock().await = manager;
        self.sign_ins.fetch_add(1, Ordering::SeqCst);
        Ok(())
    }

    /// Those already granted stay, or two tools would take each other's scopes away in turn.
    async fn scopes(
        &self,
        header: Option<&str>,
        issuer: Option<&str>,
    ) -> Result<Vec<String>, AuthError> {
        let stored = self.store.load().await?.filter(|stored| stored.issuer.as_deref() == issuer);
        let demanded =
            header.and_then(|header| WWWAuthenticateParams::parse(header, &self.url).scope);
        let mut scopes = self.options.scopes.clone();
        scopes.extend(stored.into_iter().flat_map(|stored| stored.granted_scopes));
        scopes.extend(demanded.iter().flat_map(|all| all.split_whitespace()).map(str::to_owned));
        scopes.sort();
        scopes.dedup();
        Ok(scopes)
    }

    async fn start(
        &self,
        manager: AuthorizationManager,
        redirect_uri: &str,
        scopes: Vec<String>,
    ) -> Result<AuthorizationSession, BoxError> {
        let mut request = AuthorizationRequest::new(redirect_uri)
            .with_initial_scope_selection()
            .with_scopes(scopes)
            .with_client_name(&self.options.name);
        request.client_metadata_url = self.options.metadata_url.clone();
        if let Some(client) = &self.options.client {
            (request.client_id, request.client_secret) =
                (Some(client.id.clone()), client.secret.clone());
        }
        if Url::parse(redirect_uri).is_ok_and(|uri| uri.scheme() == "https") {
            request = request.with_application_type("web");
        }
        let session =
            AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        // The server chose this URL, and the application may well open it.
        if !Url::parse(&session.auth_url).is_ok_and(|url| is_protected(&url)) {
            return Err("its page to sign in at does not use https".into());
        }
        Ok(session)
    }

    async fn as_client(
        &self,
        mut manager: AuthorizationManager,
        scopes: Vec<String>,
    ) -> Result<AuthorizationManager, BoxError> {
        let Some(Client { id, secret: Some(secret), .. }) = self.options.client.clone() else {
            return Err("`client_credentials` needs a secret".into());
        };
        let scopes =
            if scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { scopes };
        let resource =
            Some(self.url.as_str().split(['?', '#']).next().unwrap_or_default().to_owned());
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: id,
            client_secret: secret,
            scopes,
            resource,
        };
        manager.validate_client_credentials_metadata(&config)?;
        manager.configure_client_credentials(&config)?;
        unlogged(manager.exchange_client_credentials(&config)).await?;
        Ok(manager)
    }
}

async fn manager(
    options: &OAuth,
    url: &Url,
    store: &Store,
) -> Result<AuthorizationManager, AuthError> {
    let mut manager = match options.allows_private_network {
        true => AuthorizationManager::new_allowing_private_addresses(url.as_str()).await?,
        false => AuthorizationManager::new(url.as_str()).await?,
    };
    manager.set_credential_store(store.clone());
    if let Some(client) = &options.client {
        manager.set_expected_issuer(&client.issuer)?;
    }
    Ok(manager)
}

async fn finish(
    session: AuthorizationSession,
    returned: &str,
) -> Result<AuthorizationManager, BoxError> {
    if let Some(error) = parameter(returned, "error") {
        return Err(format!("the authorization server answered {error:?}").into());
    }
    unlogged(session.handle_callback_url(returned)).await?;
    Ok(session.auth_manager)
}

/// rmcp logs the authorization code, and whatever comes beside a token, such as an ID token.
fn unlogged<T>(exchange: impl Future<Output = T>) -> impl Future<Output = T> {
    exchange.with_subscriber(NoSubscriber::new())
}

/// Whether what is sent to `url` is encrypted, or stays on this machine.
fn is_protected(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}

/// Follows only a redirect that keeps the request whole, and its token with the same server.
fn within_origin(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    let keeps_request =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_request && stays && attempt.previous().len() <= MOST_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}
