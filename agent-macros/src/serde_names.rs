//! What serde's attributes say about the JSON that a type is read from.

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Expr, LitStr, Token, token};

#[derive(Default)]
pub struct Serde {
    pub rename: Option<String>,
    pub rename_all: Option<String>,
    pub aliases: Vec<String>,
    pub skip: bool,
    pub flatten: bool,
    pub transparent: bool,
    /// The JSON has another form than the fields or the type suggest.
    pub converted: bool,
}

impl Serde {
    pub fn of(attributes: &[Attribute]) -> Self {
        let mut serde = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("serde")) {
            // serde's own derive reports what is malformed.
            attribute.parse_nested_meta(|meta| serde.read(&meta)).ok();
        }
        serde
    }

    fn read(&mut self, meta: &ParseNestedMeta) -> syn::Result<()> {
        let value = deserialize_value(meta)?;
        match meta.path.require_ident()?.to_string().as_str() {
            "rename" => self.rename = value.or(self.rename.take()),
            "rename_all" => self.rename_all = value.or(self.rename_all.take()),
            "alias" => self.aliases.extend(value),
            "skip" | "skip_deserializing" => self.skip = true,
            "flatten" => self.flatten = true,
            "transparent" => self.transparent = true,
            "with" | "deserialize_with" | "from" | "try_from" => self.converted = true,
            _ => {}
        }
        Ok(())
    }
}

/// The text of `key = "text"` or `key(deserialize = "text")`.
fn deserialize_value(meta: &ParseNestedMeta) -> syn::Result<Option<String>> {
    let mut value = None;
    if meta.input.peek(Token![=]) {
        value = crate::syntax::string_literal(&meta.value()?.parse::<Expr>()?).map(LitStr::value);
    } else if meta.input.peek(token::Paren) {
        meta.parse_nested_meta(|direction| {
            let text = deserialize_value(&direction)?;
            if direction.path.is_ident("deserialize") {
                value = text;
            }
            Ok(())
        })?;
    }
    Ok(value)
}

/// Applies a `rename_all` rule to a field's name.
pub fn recased(name: &str, rule: Option<&str>) -> String {
    let pascal = || {
        name.split('_').map(|word| with_first(word, char::to_ascii_uppercase)).collect::<String>()
    };
    match rule {
        Some("UPPERCASE" | "SCREAMING_SNAKE_CASE") => name.to_ascii_uppercase(),
        Some("PascalCase") => pascal(),
        Some("camelCase") => with_first(&pascal(), char::to_ascii_lowercase),
        Some("kebab-case") => name.replace('_', "-"),
        Some("SCREAMING-KEBAB-CASE") => name.to_ascii_uppercase().replace('_', "-"),
        _ => name.to_owned(),
    }
}

fn with_first(word: &str, change: fn(&char) -> char) -> String {
    let mut letters = word.chars();
    letters.next().as_ref().map(change).into_iter().chain(letters).collect()
}
