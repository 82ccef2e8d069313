//! Made-up credentials against loopback servers. No test here loads a default chain.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_types::service_config::{LoadServiceConfig, ServiceConfigKey};
use azure_core::credentials::{AccessToken, TokenCredential, TokenRequestOptions};
use azure_core::time::OffsetDateTime;
use serde_json::json;
use typed_agent::providers::{Attempt, HttpModel, HttpModelBuilder, SignIn};
use typed_agent::{Agent, ErrorKind};
use typed_agent_cloud::{aws, azure, google};
use typed_agent_tests::converse;
use typed_agent_tests::server::{Reply, Server};
use typed_agent_tests::support::{assert_mentions, chat_text};

fn agent_at(server: &Server, model: HttpModelBuilder) -> Agent {
    Agent::builder().model(model.base_url(&server.url).build().unwrap()).build().unwrap()
}

/// A model whose credentials last this long, and how many it has been given.
fn nova(lifetime: Duration) -> (HttpModelBuilder, Arc<AtomicUsize>) {
    let issued = Arc::new(AtomicUsize::new(0));
    let count = issued.clone();
    let provider = provide_credentials_fn(move || {
        let token = Some(format!("session-token-{}", count.fetch_add(1, SeqCst)));
        let expiry = Some(SystemTime::now() + lifetime);
        std::future::ready(Ok(Credentials::new("AKIDEXAMPLE", "made-up", token, expiry, "test")))
    });
    let config = SdkConfig::builder()
        .region(Region::new("eu-west-1"))
        .credentials_provider(SharedCredentialsProvider::new(provider));
    (aws::bedrock_with("amazon.nova-lite-v1:0", &config.build()).unwrap(), issued)
}

#[tokio::test]
async fn aws_credentials_are_kept_until_they_are_about_to_expire() {
    for (seconds, asked) in [(3600, 1), (30, 3)] {
        let server = Server::start(|seen| converse::say(seen, &[json!({"text": "Hi"})]));
        let (model, issued) = nova(Duration::from_secs(seconds));
        let agent = agent_at(&server, model);
        tokio::try_join!(agent.run("1"), agent.run("2"), agent.run("3")).unwrap();
        assert_eq!(issued.load(SeqCst), asked);
        let signed = ["credential=akidexample/", "/eu-west-1/bedrock/aws4_request"];
        assert_mentions(&server.seen()[0].headers, &signed);
    }
}

#[tokio::test]
async fn refused_aws_credentials_are_renewed_once_and_never_shown() {
    let server = Server::start(|seen| {
        let token = seen.headers.lines().find(|line| line.starts_with("x-amz-security-token"));
        Reply::json(403, json!({"message": format!("{} is expired", token.unwrap())}))
    });
    let (model, issued) = nova(Duration::from_secs(3600));
    let error = agent_at(&server, model).run("Hi").await.unwrap_err();
    assert_eq!(issued.load(SeqCst), 2);
    assert_mentions(&error, &[": [key] is expired"]);
    assert!(!format!("{error:?}").contains("session-token"));
}

fn in_ireland() -> aws_types::sdk_config::Builder {
    let credentials = Credentials::new("AKIDEXAMPLE", "made-up", None, None, "test");
    SdkConfig::builder()
        .region(Region::new("eu-west-1"))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
}

/// Signs, and then fails with the URL and the signature, so that nothing is sent.
struct Unsent(aws::SigV4);

impl SignIn for Unsent {
    async fn sign(
        &self,
        attempt: &mut Attempt<'_>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        self.0.sign(attempt).await?;
        Err(format!("{} {:?}", attempt.url(), Vec::from_iter(attempt.headers())).into())
    }
}

async fn unsent(model: HttpModelBuilder, config: &SdkConfig) -> typed_agent::Error {
    let model = model.sign_in(Unsent(aws::SigV4::new(config, "bedrock").unwrap()));
    let agent: Agent = Agent::builder().model(model.build().unwrap()).build().unwrap();
    agent.run("Hi").await.unwrap_err()
}

#[tokio::test]
async fn aws_signs_for_the_region_that_the_request_goes_to() {
    let config = in_ireland().build();
    let model = || aws::bedrock_with("m", &config).unwrap();
    let cases = [
        (model().region("us-west-2"), "/us-west-2/bedrock/"),
        (
            model().base_url("https://vpce-1.bedrock-runtime.us-east-2.vpce.amazonaws.com"),
            "/us-east-2/bedrock/",
        ),
        (model().base_url("https://bedrock.gateway.invalid"), "/eu-west-1/bedrock/"),
    ];
    for (model, scope) in cases {
        assert_mentions(unsent(model, &config).await, &[scope]);
    }
}

#[tokio::test]
async fn aws_takes_the_endpoint_that_a_profile_gives_bedrock() {
    #[derive(Debug)]
    struct Services;

    impl LoadServiceConfig for Services {
        fn load_config(&self, key: ServiceConfigKey<'_>) -> Option<String> {
            let is_asked = key.service_id() == "Bedrock Runtime" && key.profile() == "endpoint_url";
            is_asked.then(|| "https://private.invalid".into())
        }
    }

    let config = in_ireland().service_config(Services).build();
    let error = unsent(aws::bedrock_with("m", &config).unwrap(), &config).await;
    assert_mentions(error, &["https://private.invalid/model/m/converse"]);
}

#[test]
fn aws_needs_a_region() {
    let error = aws::bedrock_with("m", &SdkConfig::builder().build()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_mentions(error, &["AWS_REGION"]);
}

/// Its tokens say what they were asked for.
#[derive(Debug)]
struct MadeUp;

#[async_trait::async_trait]
impl gcp_auth::TokenProvider for MadeUp {
    async fn token(&self, scopes: &[&str]) -> Result<Arc<gcp_auth::Token>, gcp_auth::Error> {
        let token = json!({"access_token": scopes.concat(), "expires_in": 3600});
        Ok(Arc::new(serde_json::from_str(&token.to_string()).unwrap()))
    }

    async fn project_id(&self) -> Result<Arc<str>, gcp_auth::Error> {
        Ok("from-the-key".into())
    }
}

#[async_trait::async_trait]
impl TokenCredential for MadeUp {
    async fn get_token(
        &self,
        scopes: &[&str],
        _: Option<TokenRequestOptions<'_>>,
    ) -> azure_core::Result<AccessToken> {
        Ok(AccessToken::new(scopes.concat(), OffsetDateTime::now_utc()))
    }
}

#[tokio::test]
async fn vertex_gets_a_token_for_the_cloud_platform() {
    let reply =
        json!({"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]});
    let server = Server::scripted([Reply::json(200, reply)]);
    let model = google::vertex_with("gemini-2.5-pro", Arc::new(MadeUp)).await;
    agent_at(&server, model.project("shop").region("us")).run("Hi").await.unwrap();
    assert_mentions(&server.seen()[0].path, &["/v1/projects/shop/locations/us/"]);
    assert_mentions(
        &server.seen()[0].headers,
        &["bearer https://www.googleapis.com/auth/cloud-platform"],
    );
}

#[tokio::test]
async fn azure_gets_a_token_for_its_scope() {
    let server = Server::scripted([chat_text("Hi")]);
    let entra = azure::Entra::new(Arc::new(MadeUp));
    for entra in [entra.clone(), entra.scope("api://gateway/.default")] {
        let model = HttpModel::builder("azure-chat:deployment").sign_in(entra);
        agent_at(&server, model).run("Hi").await.unwrap();
    }
    assert_mentions(
        &server.seen()[0].headers,
        &["bearer https://cognitiveservices.azure.com/.default"],
    );
    assert_mentions(&server.seen()[1].headers, &["bearer api://gateway/.default"]);
}

#[tokio::test]
async fn azures_token_is_kept_until_it_is_about_to_expire_or_is_refused() {
    /// Makes a new token each time, as the credential of `az` does.
    #[derive(Debug)]
    struct Forgetful(Duration, AtomicUsize);

    #[async_trait::async_trait]
    impl TokenCredential for Forgetful {
        async fn get_token(
            &self,
            _: &[&str],
            _: Option<TokenRequestOptions<'_>>,
        ) -> azure_core::Result<AccessToken> {
            let token = format!("token-{}", self.1.fetch_add(1, SeqCst));
            Ok(AccessToken::new(token, OffsetDateTime::now_utc() + self.0))
        }
    }

    for (seconds, refused, asked) in [(3600, "none", 1), (30, "none", 3), (3600, "token-0", 2)] {
        let server = Server::start(move |seen| match seen.headers.contains(refused) {
            true => Reply::json(401, json!({})),
            false => chat_text("Hi"),
        });
        let credential = Arc::new(Forgetful(Duration::from_secs(seconds), AtomicUsize::new(0)));
        let entra = azure::Entra::new(credential.clone());
        let agent = agent_at(&server, HttpModel::builder("azure-chat:deployment").sign_in(entra));
        for _ in 0..3 {
            agent.run("Hi").await.unwrap();
        }
        assert_eq!(credential.1.load(SeqCst), asked);
    }
}
