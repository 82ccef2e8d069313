//! A tool as a model sees it.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

use crate::{Error, lock, schema};

pub(crate) const OUTPUT_TOOL: &str = "final_result";

pub(crate) fn is_output_tool(name: &str) -> bool {
    name.strip_prefix(OUTPUT_TOOL).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// A tool as a model sees it.
pub struct ToolSpec {
    name: String,
    description: String,
    schema: Value,
    /// The schema as it was written, unless it is a Rust type's. The normal form leaves rules out.
    pub(crate) original: Option<Arc<Value>>,
    /// What the decoder has made of the schema.
    pub(crate) compiled: OnceLock<Arc<dyn Any + Send + Sync>>,
    /// The tool's JSON for each wire format that has asked for it.
    encoded: Mutex<Vec<(&'static str, Arc<str>)>>,
}

impl ToolSpec {
    /// A tool for a layer to offer, or a schema for it to enforce. Fails if `schema` cannot be
    /// read.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: &Value,
    ) -> Result<Self, Error> {
        let name = name.into();
        let normal = schema::normalize(schema).map_err(|reason| unusable_schema(&name, &reason))?;
        Ok(Self::normal(name, description.into(), normal).written_as(Some(schema.clone())))
    }

    /// `schema` is in normal form.
    pub(crate) fn normal(name: String, description: String, schema: Value) -> Self {
        Self {
            name,
            description,
            schema,
            original: None,
            compiled: OnceLock::new(),
            encoded: Mutex::default(),
        }
    }

    pub(crate) fn written_as(self, original: Option<Value>) -> Self {
        Self { original: original.map(Arc::new), ..self }
    }

    pub(crate) fn renamed(&self, name: String) -> Self {
        Self {
            original: self.original.clone(),
            compiled: self.compiled.clone(),
            ..Self::normal(name, self.description.clone(), self.schema.clone())
        }
    }

    /// The name that calls use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the tool does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The schema for a grammar engine: closed, and without the bounds that would cut a value short
    /// while it is written.
    pub fn grammar_schema(&self) -> Value {
        schema::dialect::GRAMMAR.rewrite(&self.schema)
    }

    /// Whether a call of it gives the run's output.
    pub fn is_output(&self) -> bool {
        is_output_tool(&self.name)
    }

    /// Runs `encode` once for each `format`.
    pub(crate) fn encoded(
        &self,
        format: &'static str,
        encode: impl FnOnce(&Self) -> Value,
    ) -> Arc<str> {
        let mut encoded = lock(&self.encoded);
        if let Some((_, json)) = encoded.iter().find(|(known, _)| *known == format) {
            return json.clone();
        }
        let json: Arc<str> = encode(self).to_string().into();
        encoded.push((format, json.clone()));
        json
    }
}

pub(crate) fn unusable_schema(tool: &str, reason: &str) -> Error {
    Error::config(format!("the schema of `{tool}` cannot be used: {reason}"))
}

impl std::fmt::Debug for ToolSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ToolSpec")
            .field("name", &self.name)
            .field("description", &self.description)
            .field("schema", &format_args!("{}", self.schema))
            .finish()
    }
}
