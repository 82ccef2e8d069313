//! An authorization server that lets anyone in, and whose refresh tokens work once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::Redirect;
use axum::routing::{get, post};
use reqwest::Url;
use serde_json::{Value, json};
use typed_agent_mcp::HttpOptions;

#[derive(Default)]
pub struct Books {
    /// Each valid access token, with the server that it is for.
    pub tokens: HashMap<String, String>,
    pub refresh_token: Option<String>,
    /// The `grant_type` of each token request, and whether it had a client secret.
    pub grants: Vec<(String, bool)>,
    /// Each token that an MCP server was shown, with that server.
    pub shown: Vec<(String, String)>,
    pub denies: bool,
    pub has_forgotten_clients: bool,
}

#[derive(Clone)]
pub struct Authority {
    pub url: String,
    pub books: Arc<Mutex<Books>>,
}

fn fields(query: &str) -> HashMap<String, String> {
    Url::parse(&format!("http://form/?{query}")).unwrap().query_pairs().into_owned().collect()
}

fn reply(status: StatusCode, body: Value) -> impl axum::response::IntoResponse + Clone {
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string())
}

impl Books {
    fn grant(&mut self, form: &HashMap<String, String>, has_secret: bool) -> (StatusCode, Value) {
        let grant = &form["grant_type"];
        self.grants.push((grant.clone(), has_secret));
        if grant == "refresh_token" && self.has_forgotten_clients {
            return (StatusCode::UNAUTHORIZED, json!({"error": "invalid_client"}));
        }
        if form.get("refresh_token").is_some_and(|given| Some(given) != self.refresh_token.as_ref())
        {
            return (StatusCode::BAD_REQUEST, json!({"error": "invalid_grant"}));
        }
        let token = format!("access-hush-{}", self.grants.len());
        self.tokens.insert(token.clone(), form["resource"].clone());
        let mut body =
            json!({"access_token": token, "token_type": "Bearer", "id_token": "id-hush"});
        if grant != "client_credentials" {
            self.refresh_token = Some(format!("refresh-hush-{}", self.grants.len()));
            body["refresh_token"] = json!(self.refresh_token);
        }
        (StatusCode::OK, body)
    }
}

impl Authority {
    pub async fn start() -> Self {
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let books = Arc::<Mutex<Books>>::default();
        let metadata = json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        });
        let (for_page, for_token) = (books.clone(), books.clone());
        let page = move |uri: Uri| async move {
            let query = fields(uri.query().unwrap());
            let denies = for_page.lock().unwrap().denies;
            let verdict = if denies { "error=access_denied" } else { "code=code-hush" };
            Redirect::to(&format!("{}?{verdict}&state={}", query["redirect_uri"], query["state"]))
        };
        let token = move |headers: HeaderMap, body: String| async move {
            let form = fields(&body);
            let has_secret =
                headers.contains_key("authorization") || form.contains_key("client_secret");
            let (status, body) = for_token.lock().unwrap().grant(&form, has_secret);
            reply(status, body)
        };
        let client = reply(StatusCode::CREATED, json!({"client_id": "new", "redirect_uris": []}));
        let router = Router::new()
            .route("/.well-known/oauth-authorization-server", get(reply(StatusCode::OK, metadata)))
            .route("/register", post(client))
            .route("/authorize", get(page))
            .route("/token", post(token));
        tokio::spawn(axum::serve(socket, router).into_future());
        Self { url, books }
    }

    /// For an MCP server that takes this one's tokens.
    pub fn options(&self) -> HttpOptions {
        let books = self.books.clone();
        HttpOptions::port(0).oauth(&self.url, &["notes"], move |token, audience| {
            let mut books = books.lock().unwrap();
            let is_valid = books.tokens.get(&token) == Some(&audience);
            books.shown.push((token, audience));
            async move { is_valid }
        })
    }

    pub fn expire_tokens(&self) {
        self.books.lock().unwrap().tokens.clear();
    }
}
