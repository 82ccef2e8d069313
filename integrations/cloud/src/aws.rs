//! Amazon Bedrock, with requests signed by Signature Version 4.

use std::time::{Duration, SystemTime};

pub use aws_config;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_types::service_config::ServiceConfigKey;
use tokio::sync::Mutex;
use typed_agent::providers::{Attempt, HttpModel, HttpModelBuilder, SignIn};
use typed_agent::{Error, ErrorKind};

use crate::BoxError;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(60);
/// Those with no date may still be replaced in their file.
const LONGEST_KEPT: Duration = Duration::from_secs(15 * 60);

/// A model such as `us.amazon.nova-lite-v1:0`, with the region and the credentials of AWS's default
/// chain: the environment, the profile with its roles and SSO, a web identity, and then the
/// container's or the machine's role.
pub async fn bedrock(model: &str) -> Result<HttpModelBuilder, Error> {
    bedrock_with(model, &aws_config::load_defaults(BehaviorVersion::latest()).await)
}

/// A model with the region, the credentials and the endpoint of `config`.
pub fn bedrock_with(model: &str, config: &SdkConfig) -> Result<HttpModelBuilder, Error> {
    let signer = SigV4::new(config, "bedrock")?;
    let endpoint = endpoint(config, &signer.region);
    let name = format!("bedrock:{}", model.trim_start_matches("bedrock:"));
    let builder = HttpModel::builder(name).region(&signer.region).sign_in(signer);
    Ok(match endpoint {
        Some(url) => builder.base_url(url),
        None => builder,
    })
}

/// `None` leaves it to Bedrock's own variable, and then to the region.
fn endpoint(config: &SdkConfig, region: &str) -> Option<String> {
    let is_set_in_code = config.get_origin("endpoint_url").is_client_config();
    if !is_set_in_code && std::env::var_os("AWS_ENDPOINT_URL_BEDROCK_RUNTIME").is_some() {
        return None;
    }
    let fips = || format!("https://bedrock-runtime-fips.{region}.amazonaws.com");
    let own = if is_set_in_code { None } else { endpoint_of_service(config) };
    let shared = || config.endpoint_url().map(str::to_owned);
    own.or_else(shared).or_else(|| (config.use_fips()?).then(fips))
}

/// A profile's `services` section may give Bedrock an endpoint of its own, such as a private one.
fn endpoint_of_service(config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder().service_id("Bedrock Runtime");
    let key = key.env("AWS_ENDPOINT_URL").profile("endpoint_url").build().ok()?;
    config.service_config()?.load_config(key)
}

/// Signs each attempt for an AWS service. It keeps credentials until shortly before they expire, or
/// until they are refused.
pub struct SigV4 {
    provider: SharedCredentialsProvider,
    region: String,
    service: String,
    kept: Mutex<Option<Kept>>,
}

struct Kept {
    credentials: Credentials,
    until: SystemTime,
}

impl SigV4 {
    /// `service` is its signing name, such as `bedrock`. Fails if `config` has no region or no
    /// source of credentials.
    pub fn new(config: &SdkConfig, service: &str) -> Result<Self, Error> {
        let missing =
            |what| Error::new(ErrorKind::Config, format!("AWS's configuration has {what}"));
        let region = config.region().ok_or_else(|| missing("no region; set AWS_REGION"))?;
        Ok(Self {
            provider: config.credentials_provider().ok_or_else(|| missing("no credentials"))?,
            region: region.to_string(),
            service: service.to_owned(),
            kept: Mutex::default(),
        })
    }

    /// The region in a host such as `bedrock-runtime.eu-west-1.amazonaws.com`, which takes no
    /// signature for another. The builder's `region` may have moved the model there.
    fn region_in<'a>(&self, url: &'a str) -> Option<&'a str> {
        let host = url.split('/').nth(2)?;
        let (labels, _) =
            host.split_once(".amazonaws.com").or_else(|| host.split_once(".api.aws"))?;
        let (before, region) = labels.trim_end_matches(".vpce").rsplit_once('.')?;
        before.rsplit('.').next()?.starts_with(&self.service).then_some(region)
    }

    /// The lock is held while the chain is asked, so that many runs ask it once.
    async fn credentials(&self, were_refused: bool) -> Result<Credentials, BoxError> {
        let mut kept = self.kept.lock().await;
        let now = SystemTime::now();
        if let Some(kept) = kept.as_ref().filter(|kept| now < kept.until && !were_refused) {
            return Ok(kept.credentials.clone());
        }
        let credentials = self.provider.provide_credentials().await?;
        let until = match credentials.expiry() {
            Some(expiry) => expiry.checked_sub(MARGIN).unwrap_or(now),
            None => now + LONGEST_KEPT,
        };
        *kept = Some(Kept { credentials: credentials.clone(), until });
        Ok(credentials)
    }
}

impl SignIn for SigV4 {
    async fn sign(&self, attempt: &mut Attempt<'_>) -> Result<(), BoxError> {
        let identity = self.credentials(attempt.follows_refusal()).await?.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(self.region_in(attempt.url()).unwrap_or(&self.region))
            .name(&self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        // The signature takes the place of any key.
        let headers = attempt.headers().filter(|(name, _)| *name != "authorization");
        let body = SignableBody::Bytes(attempt.body());
        let request = SignableRequest::new("POST", attempt.url(), headers, body)?;
        let (signed, _) = sign(request, &parameters.into())?.into_parts();
        Ok(signed.headers().try_for_each(|(name, value)| attempt.set_header(name, value))?)
    }
}

impl std::fmt::Debug for SigV4 {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut shown = f.debug_struct("SigV4");
        shown.field("region", &self.region).field("service", &self.service).finish_non_exhaustive()
    }
}
