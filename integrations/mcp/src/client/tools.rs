//! Turns what a server lists into tools that an agent can call.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::Tool as Listed;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use typed_agent::{Error, IntoToolset, RunContext, Tool};

use super::call::{Caller, request};
use super::connector::Options;
use super::endpoint::{Endpoint, Failure, Service};
use crate::extension;

/// The longest name that model providers accept.
const MAX_NAME: usize = 64;

/// One connection, and the last list that it gave.
pub(super) struct Session {
    caller: Arc<Caller>,
    known: Mutex<(Vec<Listed>, Vec<Tool>)>,
}

impl Session {
    pub async fn open(endpoint: &Arc<Endpoint>, options: Options) -> Result<Arc<Self>, Failure> {
        let (service, endpoint) = (endpoint.open(options).await?, endpoint.clone());
        let caller = Arc::new(Caller { service, endpoint, options, parked: Arc::default() });
        Ok(Arc::new(Self { caller, known: Mutex::default() }))
    }

    pub fn service(&self) -> &Service {
        &self.caller.service
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, ServiceError> {
        let listed = self.caller.service.list_all_tools().await?;
        let mut known = self.known.lock().await;
        // Tools that are kept also keep their compiled and encoded schemas.
        if known.0 != listed {
            let tools = self.convert_all(&listed).await;
            *known = (listed, tools);
        }
        Ok(known.1.clone())
    }

    async fn convert_all(&self, listed: &[Listed]) -> Vec<Tool> {
        // A tool whose name is legal has first claim on it. The others' claims do not depend on the
        // list's order.
        let mut listed: Vec<_> = listed.iter().collect();
        listed.sort_by_key(|tool| (legal_name(&tool.name) != tool.name).then(|| tool.name.clone()));
        let (mut tools, mut taken) = (Vec::new(), HashSet::new());
        for listed in listed {
            let mut name = free_name(&legal_name(&listed.name), &taken);
            if check(&self.unchecked_tool(listed, &name)).await.is_err() {
                // The name starts with a digit, or is reserved.
                name = free_name(&format!("_{name}"), &taken);
            }
            let mut tool =
                self.tool(listed, &name, description(listed), listed.schema_as_json_value());
            if let Err(error) = check(&tool).await {
                tracing::warn!(server = %self.caller.endpoint, %error, "only the MCP server checks this tool");
                tool = self.unchecked_tool(listed, &name);
            }
            tools.push(tool);
            taken.insert(name);
        }
        tools
    }

    /// Takes any object, and shows the model the schema as text.
    fn unchecked_tool(&self, listed: &Listed, name: &str) -> Tool {
        let (description, schema) = (description(listed), listed.schema_as_json_value());
        let description =
            format!("{description}\n\nIts arguments follow this JSON Schema: {schema}");
        self.tool(listed, name, &description, json!({"type": "object"}))
    }

    fn tool(&self, listed: &Listed, name: &str, description: &str, schema: Value) -> Tool {
        let (caller, remote_name) = (self.caller.clone(), listed.name.clone());
        let is_marked = |key| listed.meta.as_ref().is_some_and(|meta| meta.contains_key(key));
        let is_ours = is_marked(extension::ARGUMENTS);
        let call = move |ctx: RunContext, arguments: Box<RawValue>| {
            let request = request(&ctx, &remote_name, arguments.get(), is_ours);
            let caller = caller.clone();
            async move { caller.call(&ctx, request?).await }
        };
        let mut tool = Tool::from_schema(name, description, schema, call);
        // A false claim to be sequential costs only time, but one to be idempotent repeats an effect.
        if is_marked(extension::SEQUENTIAL) {
            tool = tool.sequential();
        }
        let claims_idempotence = is_marked(extension::IDEMPOTENT)
            || listed.annotations.as_ref().is_some_and(|hints| {
                hints.idempotent_hint == Some(true) || hints.read_only_hint == Some(true)
            });
        if claims_idempotence && self.caller.options.trusts_hints {
            tool = tool.idempotent();
        }
        tool
    }
}

async fn check(tool: &Tool) -> Result<(), Error> {
    tool.clone().into_toolset().tools(&RunContext::new(())).await.map(drop)
}

fn description(listed: &Listed) -> &str {
    let texts = [listed.description.as_deref(), listed.title.as_deref(), Some(&listed.name)];
    texts
        .into_iter()
        .flatten()
        .find(|text| !text.trim().is_empty())
        .unwrap_or("A tool without a name.")
}

fn legal_name(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// The ASCII `name`, cut to length, and numbered if it is taken.
fn free_name(name: &str, taken: &HashSet<String>) -> String {
    let with =
        |suffix: String| format!("{}{suffix}", &name[..name.len().min(MAX_NAME - suffix.len())]);
    let suffixes =
        std::iter::once(String::new()).chain((2_u64..).map(|number| format!("_{number}")));
    suffixes
        .map(with)
        .find(|name| !taken.contains(name))
        .expect("only finitely many names are taken")
}
