//! Matches a URI against a template with `{name}` and `{+path}`, of RFC 6570.

use percent_encoding::percent_decode_str;
use regex::Regex;
use rmcp::model::JsonObject;

pub(super) struct UriTemplate {
    text: String,
    pattern: Regex,
}

impl UriTemplate {
    pub fn new(text: &str) -> Result<Self, String> {
        const MALFORMED: &str = "write each variable once, as `{name}` or `{+name}`";
        if !text.split('{').next().is_some_and(|start| start.contains(':')) {
            return Err("a URI starts with a scheme, as in `notes://all`".into());
        }
        let (mut pattern, mut rest) = (String::new(), text);
        while let Some((literal, after)) = rest.split_once('{') {
            let (variable, after) = after.split_once('}').ok_or(MALFORMED)?;
            let (name, value) = match variable.strip_prefix('+') {
                Some(name) => (name, ".+"),
                None => (variable, "[^/?#]+"),
            };
            if !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
                return Err(MALFORMED.into());
            }
            pattern += &format!("{}(?<{name}>{value})", regex::escape(literal));
            rest = after;
        }
        let pattern = Regex::new(&format!("^{pattern}{}$", regex::escape(rest)));
        Ok(Self { text: text.to_owned(), pattern: pattern.map_err(|_| MALFORMED)? })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.pattern.capture_names().flatten()
    }

    pub fn is_template(&self) -> bool {
        self.variables().next().is_some()
    }

    /// The decoded values of the variables, if `uri` matches.
    pub fn values(&self, uri: &str) -> Option<JsonObject> {
        let found = self.pattern.captures(uri)?;
        let value = |name: &str| {
            let value = percent_decode_str(found.name(name)?.as_str()).decode_utf8().ok()?;
            (!leaves_folder(&value)).then(|| (name.to_owned(), value.into()))
        };
        self.variables().map(value).collect()
    }
}

/// Tools often join a variable to a folder's path.
fn leaves_folder(value: &str) -> bool {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let has_drive = cfg!(windows) && value.as_bytes().get(1) == Some(&b':');
    has_drive
        || value.starts_with(SEPARATORS)
        || value.contains('\0')
        || value.split(SEPARATORS).any(|segment| segment == "..")
}
