//! How the output type is put to the model, and read back.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Error;
use crate::decode::{self, Accept, Decoder, Invalid, Json};
use crate::model::{OUTPUT_TOOL, ToolSpec};
use crate::schema::{self, Origin, dialect, list, properties};
use crate::text::{excerpt, quote};

const DESCRIPTION: &str = "Gives the final answer, once you have the facts.";
const WRAPPER_FIELD: &str = "value";

/// How a model gives a structured output. `String` output is always plain text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputMode {
    /// It calls an output tool. This works with the most models.
    #[default]
    Tool,
    /// The provider enforces the schema. Where that would switch tools off, an agent with tools
    /// uses `Tool`.
    Native,
    /// The schema is in the instructions, and nothing enforces it before the reply is checked.
    Prompted,
}

pub(crate) struct Output {
    /// The whole type, as an object.
    pub whole: OutputTool,
    /// One tool for each variant of an enum with data. Otherwise empty.
    variants: Vec<OutputTool>,
    /// Reads the type with no wrapper, as models also write one that is no object.
    bare: Decoder,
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

impl Tag {
    fn name(&self) -> Option<&str> {
        match self {
            Self::None => None,
            Self::Unit(name) | Self::Outer(name) | Self::Inner(_, name) => Some(name),
        }
    }
}

impl Output {
    pub fn new(schema: &Value, origin: Origin) -> Result<Self, Error> {
        let original = (origin == Origin::Written).then(|| Arc::new(schema.clone()));
        let unusable = |reason| Error::config(format!("the output type cannot be used: {reason}"));
        let schema = schema::normalize(schema).map_err(unusable)?;
        let bare = Decoder::new(&schema, original).map_err(unusable)?;
        let whole = OutputTool::new(OUTPUT_TOOL.into(), schema.clone(), Tag::None, origin);
        let prompt = format!(
            "Give your final answer as one JSON object, with no other text. It must be an instance of this JSON Schema, not the schema itself:\n{}",
            dialect::PLAIN.rewrite(whole.spec.schema())
        );
        let output = Self { variants: variant_tools(schema, origin), whole, bare, prompt };
        output
            .variants
            .iter()
            .chain([&output.whole])
            .try_for_each(|tool| tool.spec.decoder().map(drop))?;
        Ok(output)
    }

    pub fn tools(&self) -> &[OutputTool] {
        if self.variants.is_empty() { std::slice::from_ref(&self.whole) } else { &self.variants }
    }

    /// Reads the arguments of the output tool `name`, or with no name, a reply's text.
    pub fn read(&self, name: Option<&str>, text: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        if !self.whole.is_wrapped && name.is_none_or(|name| name == OUTPUT_TOOL) {
            return self.bare.read(text, accept);
        }
        let checked = &mut |json: &str| self.bare.validate(json).and_then(|()| accept(json));
        let arguments = decode::parse_whole(decode::unfenced(text));
        let entries = arguments.as_ref().map_or(&[][..], Json::entries);
        if let Some(variant) = self.variants.iter().find(|tool| Some(tool.spec.name()) == name) {
            return match entries.iter().find(|(key, value)| self.contradicts(variant, key, value)) {
                Some((key, _)) => Err(Invalid::whole(format!(
                    "`{}` belongs to another kind of answer than this tool's",
                    excerpt(key, 60)
                ))),
                None => variant.read(text, checked),
            };
        }
        // Runs of format 1 have a numbered tool for each variant of an untagged enum.
        let is_whole = |name: &str| {
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_') == OUTPUT_TOOL
        };
        if !name.is_none_or(is_whole) {
            return Err(Invalid::whole(format!("there is no such tool; call {}", self.names())));
        }
        // Beside keys that the type has, `value` is one of its keys too, and no wrapper.
        if entries.iter().any(|(key, _)| key != WRAPPER_FIELD && self.takes_key(key)) {
            return self.bare.read(text, accept);
        }
        let checked = &mut |json: &str| self.bare.validate(json).and_then(|()| accept(json));
        let Err(invalid) = self.whole.read(text, checked) else { return Ok(()) };
        // A map would take the wrapper with something else in it, or no arguments at all, for its
        // own entries.
        let is_wrapper = matches!(entries, [(key, _)] if key == WRAPPER_FIELD);
        let is_empty_call = name.is_some() && arguments == Some(Json::Object(Vec::new()));
        if is_empty_call || (is_wrapper && self.is_map()) {
            return Err(invalid);
        }
        let meant_wrapped = text.contains(&quote(WRAPPER_FIELD));
        let meant_bare = |bare: &Invalid| !meant_wrapped && (name.is_none() || bare.is_in_parts());
        self.bare.read(text, accept).map_err(|bare| if meant_bare(&bare) { bare } else { invalid })
    }

    /// Checks JSON that no model wrote, such as what an output tool returned.
    pub fn read_bare(&self, json: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        self.bare.read(json, accept)
    }

    fn takes_key(&self, key: &str) -> bool {
        let value = &self.whole.spec.schema()["properties"][WRAPPER_FIELD];
        self.is_map()
            || list(value, "anyOf")
                .iter()
                .chain([value])
                .any(|choice| choice["properties"].get(key).is_some())
    }

    fn is_map(&self) -> bool {
        let value = &self.whole.spec.schema()["properties"][WRAPPER_FIELD];
        let mut choices = list(value, "anyOf").iter().chain([value]);
        choices.any(|choice| {
            schema::types(choice).any(|name| name == "object") && choice.get("properties").is_none()
        })
    }

    /// Whether an argument that `tool` does not have names another variant, or is the data of one.
    fn contradicts(&self, tool: &OutputTool, key: &str, value: &Json<'_>) -> bool {
        let has = |tool: &OutputTool| tool.spec.schema()["properties"].get(key).is_some();
        let names = |tool: &OutputTool, text: &str| {
            tool.tag.name().is_some_and(|name| name.eq_ignore_ascii_case(text.trim()))
        };
        if has(tool) {
            return false;
        }
        if matches!(&tool.tag, Tag::Inner(tag_key, _) if tag_key == key) {
            return !value.as_str().is_some_and(|text| names(tool, text));
        }
        let mut others = self.variants.iter().filter(|other| !std::ptr::eq(*other, tool));
        let is_set = *value != Json::Null;
        others.any(|other| {
            let is_its_data = has(other) && !other.is_wrapped;
            (is_set && (is_its_data || names(other, key)))
                || value.as_str().is_some_and(|text| names(other, text))
        })
    }

    pub fn names(&self) -> String {
        self.tools().iter().map(|tool| tool.spec.name()).collect::<Vec<_>>().join(" or ")
    }
}

impl OutputTool {
    fn new(name: String, mut schema: Value, tag: Tag, origin: Origin) -> Self {
        let own = schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
        let description = match own.as_ref().and_then(Value::as_str) {
            Some(own) => format!("{DESCRIPTION} {own}"),
            None => DESCRIPTION.to_owned(),
        };
        let is_wrapped = schema["type"] != "object" || schema.get("properties").is_none();
        let schema = if is_wrapped { schema::wrap(schema, WRAPPER_FIELD) } else { schema };
        // The rules of a written schema are checked on the whole value, once the tag is back.
        let original = (origin == Origin::Written).then(|| schema.clone());
        Self {
            spec: Arc::new(ToolSpec::normal(name, description, schema).written_as(original)),
            is_wrapped,
            tag,
        }
    }

    fn read(&self, text: &str, accept: Accept<'_>) -> Result<(), Invalid> {
        #[derive(Deserialize)]
        struct Wrapper<'a> {
            #[serde(borrow)]
            value: &'a RawValue,
        }
        let decoder = self.spec.decoder().map_err(|error| Invalid::whole(error.to_string()))?;
        decoder.read(text, &mut |json| {
            let json = if self.is_wrapped {
                serde_json::from_str::<Wrapper<'_>>(json)?.value.get()
            } else {
                json
            };
            let accepted = match &self.tag {
                Tag::None => accept(json),
                Tag::Unit(name) => accept(&quote(name)),
                Tag::Outer(name) => accept(&format!("{{{}:{json}}}", quote(name))),
                Tag::Inner(key, name) => {
                    // Only a variant with no fields lets the model's own copy of the tag through.
                    let own = decode::parse_whole(json).filter(|value| value.get(key).is_some());
                    let rest = own.map(|own| {
                        Json::Object(
                            own.entries()
                                .iter()
                                .filter(|(other, _)| other != key)
                                .cloned()
                                .collect(),
                        )
                        .to_string()
                    });
                    let fields = rest
                        .as_deref()
                        .unwrap_or(json)
                        .trim_start()
                        .trim_start_matches('{')
                        .trim_start();
                    let comma = if fields.starts_with('}') { "" } else { "," };
                    accept(&format!("{{{}:{}{comma}{fields}", quote(key), quote(name)))
                }
            };
            accepted.map_err(decode::without_position)
        })
    }
}

/// One tool for each variant, so that the model chooses by name. Empty unless the type is an enum
/// with data.
fn variant_tools(mut schema: Value, origin: Origin) -> Vec<OutputTool> {
    let definitions = schema::take_definitions(&mut schema);
    let variants = list(&schema, "anyOf");
    let tag_key =
        variants.first().into_iter().flat_map(properties).map(|(key, _)| key).find(|key| {
            variants.iter().all(|variant| {
                matches!(list(&variant["properties"][key], "enum"), [Value::String(_)])
            })
        });
    let mut split = Vec::new();
    for variant in variants {
        let mut body = variant.clone();
        if let Some(key) = tag_key {
            let name =
                variant["properties"][key]["enum"][0].as_str().unwrap_or_default().to_owned();
            body["properties"].as_object_mut().map(|fields| fields.shift_remove(key));
            body["required"] =
                list(variant, "required").iter().filter(|name| *name != key).cloned().collect();
            split.push((name.clone(), body, Tag::Inner(key.clone(), name)));
        } else if variant["type"] == "string" && variant["enum"].is_array() {
            for name in list(variant, "enum").iter().filter_map(Value::as_str) {
                let body = json!({"type": "object", "properties": {}, "description": variant["description"]});
                split.push((name.to_owned(), body, Tag::Unit(name.to_owned())));
            }
        } else if let ([(name, inner)], Some(false)) = (
            &properties(variant).collect::<Vec<_>>()[..],
            variant["additionalProperties"].as_bool(),
        ) {
            body = (*inner).clone();
            if let Some(description) = variant.get("description") {
                body["description"] = description.clone();
            }
            split.push(((*name).clone(), body, Tag::Outer((*name).clone())));
        } else {
            // Without a tag, nothing would tell serde which tool was called.
            return Vec::new();
        }
    }
    let mut tools: Vec<OutputTool> = Vec::new();
    for (name, body, tag) in split {
        let legal: String = name
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .take(45)
            .collect();
        let mut name = format!("{OUTPUT_TOOL}_{legal}");
        if tools.iter().any(|tool| tool.spec.name() == name) {
            name = format!("{name}_{}", tools.len());
        }
        tools.push(OutputTool::new(
            name,
            schema::with_definitions(body, definitions.clone()),
            tag,
            origin,
        ));
    }
    tools
}
