//! How the output type is put to the model, and read back.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Error;
use crate::decode::{self, Accept, Decoder, Invalid};
use crate::model::ToolSpec;
use crate::schema::{self, dialect, list, properties};
use crate::text::quote;

pub(crate) const OUTPUT_TOOL: &str = "final_result";
const DESCRIPTION: &str = "Gives the final answer, once you have the facts.";
const WRAPPER_FIELD: &str = "value";

pub(crate) fn is_output_tool(name: &str) -> bool {
    name.strip_prefix(OUTPUT_TOOL).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// How a model gives a structured output. `String` output is always plain text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputMode {
    /// It calls an output tool. This works with the most models.
    #[default]
    Tool,
    /// The provider enforces the schema. Where that would switch tools off, an agent with tools uses `Tool`.
    Native,
    /// The schema is in the instructions, and nothing enforces it before the reply is checked.
    Prompted,
}

pub(crate) struct Output {
    /// The whole type, as an object.
    pub whole: OutputTool,
    /// One tool for each variant of an enum with data. Otherwise empty.
    variants: Vec<OutputTool>,
    /// For a type that is no object: models also write it without the wrapper.
    bare: Option<Decoder>,
    /// The instructions of Prompted mode.
    pub prompt: String,
}

pub(crate) struct OutputTool {
    pub spec: Arc<ToolSpec>,
    /// Whether the value is the one field of the arguments, since those must be an object.
    pub is_wrapped: bool,
    tag: Tag,
}

/// What the tool's name stands for, to be put back around its arguments.
enum Tag {
    None,
    /// `"Name"`
    Unit(String),
    /// `{"Name": arguments}`
    Outer(String),
    /// `{"key": "Name", ...arguments}`
    Inner(String, String),
}

impl Output {
    pub fn new(schema: &Value) -> Result<Self, Error> {
        let unusable = |reason| Error::config(format!("the output type cannot be used: {reason}"));
        let schema = schema::normalize(schema).map_err(unusable)?;
        let whole = OutputTool::new(OUTPUT_TOOL.into(), schema.clone(), Tag::None);
        let bare = whole.is_wrapped.then(|| Decoder::new(&schema)).transpose().map_err(unusable)?;
        let prompt = format!(
            "Give your final answer as one JSON object, with no other text. It must be an instance of this JSON Schema, not the schema itself:\n{}",
            dialect::PLAIN.rewrite(whole.spec.schema())
        );
        let output = Self { variants: variant_tools(schema), whole, bare, prompt };
        output.variants.iter().chain([&output.whole]).try_for_each(|tool| tool.spec.decoder().map(drop))?;
        Ok(output)
    }

    pub fn tools(&self) -> &[OutputTool] {
        if self.variants.is_empty() { std::slice::from_ref(&self.whole) } else { &self.variants }
    }

    /// Reads the arguments of the output tool `name`, or with no name, a reply's text.
    pub fn read(&self, name: Option<&str>, text: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        if let Some(variant) = self.variants.iter().find(|tool| Some(tool.spec.name()) == name) {
            return variant.read(text, accept);
        }
        if name.is_some_and(|name| name != OUTPUT_TOOL) {
            return Err(Invalid::whole(format!("there is no such tool; call {}", self.names())));
        }
        let wrapped = self.whole.read(text, accept);
        match (&self.bare, wrapped) {
            (Some(bare), Err(invalid)) => {
                let meant_wrapped = text.contains(&quote(WRAPPER_FIELD));
                let meant_bare = |bare: &Invalid| !meant_wrapped && (name.is_none() || bare.is_in_parts());
                bare.read(text, accept).map_err(|bare| if meant_bare(&bare) { bare } else { invalid })
            }
            (_, read) => read,
        }
    }

    pub fn names(&self) -> String {
        self.tools().iter().map(|tool| tool.spec.name()).collect::<Vec<_>>().join(" or ")
    }
}

impl OutputTool {
    fn new(name: String, mut schema: Value, tag: Tag) -> Self {
        let own = schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
        let description = match own.as_ref().and_then(Value::as_str) {
            Some(own) => format!("{DESCRIPTION} {own}"),
            None => DESCRIPTION.to_owned(),
        };
        let is_wrapped = schema["type"] != "object" || schema.get("properties").is_none();
        let schema = if is_wrapped { schema::wrap(schema, WRAPPER_FIELD) } else { schema };
        Self { spec: Arc::new(ToolSpec::new(name, description, schema)), is_wrapped, tag }
    }

    fn read(&self, text: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        #[derive(Deserialize)]
        struct Wrapper<'a> {
            #[serde(borrow)]
            value: &'a RawValue,
        }
        let decoder = self.spec.decoder().map_err(|error| Invalid::whole(error.to_string()))?;
        if !self.is_wrapped && matches!(self.tag, Tag::None) {
            return decoder.read(text, accept);
        }
        decoder.read(text, &mut |json| {
            let json = if self.is_wrapped { serde_json::from_str::<Wrapper<'_>>(json)?.value.get() } else { json };
            let accepted = match &self.tag {
                Tag::None => accept(json),
                Tag::Unit(name) => accept(&quote(name)),
                Tag::Outer(name) => accept(&format!("{{{}:{json}}}", quote(name))),
                Tag::Inner(key, name) => {
                    let fields = json.trim_start().trim_start_matches('{').trim_start();
                    let comma = if fields.starts_with('}') { "" } else { "," };
                    accept(&format!("{{{}:{}{comma}{fields}", quote(key), quote(name)))
                }
            };
            accepted.map_err(decode::without_position)
        })
    }
}

/// One tool for each variant, so that the model chooses by name. Empty unless the type is an enum with data.
fn variant_tools(mut schema: Value) -> Vec<OutputTool> {
    let definitions = schema::take_definitions(&mut schema);
    let variants = list(&schema, "anyOf");
    let tag_key = variants.first().into_iter().flat_map(properties).map(|(key, _)| key).find(|key| {
        variants.iter().all(|variant| matches!(list(&variant["properties"][key], "enum"), [Value::String(_)]))
    });
    let mut split = Vec::new();
    for variant in variants {
        let mut body = variant.clone();
        if let Some(key) = tag_key {
            let name = variant["properties"][key]["enum"][0].as_str().unwrap_or_default().to_owned();
            body["properties"].as_object_mut().map(|fields| fields.shift_remove(key));
            body["required"] = list(variant, "required").iter().filter(|name| *name != key).cloned().collect();
            split.push((name.clone(), body, Tag::Inner(key.clone(), name)));
        } else if variant["type"] == "string" && variant["enum"].is_array() {
            for name in list(variant, "enum").iter().filter_map(Value::as_str) {
                let body = json!({"type": "object", "properties": {}, "description": variant["description"]});
                split.push((name.to_owned(), body, Tag::Unit(name.to_owned())));
            }
        } else if let ([(name, inner)], Some(false)) =
            (&properties(variant).collect::<Vec<_>>()[..], variant["additionalProperties"].as_bool())
        {
            body = (*inner).clone();
            if let Some(description) = variant.get("description") {
                body["description"] = description.clone();
            }
            split.push(((*name).clone(), body, Tag::Outer((*name).clone())));
        } else if variants.iter().all(|variant| variant["properties"].is_object()) {
            split.push(((split.len() + 1).to_string(), body, Tag::None));
        } else {
            return Vec::new();
        }
    }
    let mut tools: Vec<OutputTool> = Vec::new();
    for (name, body, tag) in split {
        let legal: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(45).collect();
        let mut name = format!("{OUTPUT_TOOL}_{legal}");
        if tools.iter().any(|tool| tool.spec.name() == name) {
            name = format!("{name}_{}", tools.len());
        }
        tools.push(OutputTool::new(name, schema::with_definitions(body, definitions.clone()), tag));
    }
    tools
}
