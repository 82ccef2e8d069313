//! Reads and checks one tool: a function, or a method of a toolset.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, Safety, Signature};

use super::approval::Rule;
use super::docs::Docs;
use super::name::Name;
use super::options::Options;
use super::parameter::{Parameter, strip_attributes};
use crate::attributes::cfgs;
use crate::errors::{Errors, unknown};
use crate::function::Function;
use crate::rustdoc::Section;
use crate::syntax::{mentions, string_literal};

pub struct Definition {
    pub name: Name,
    pub description: TokenStream,
    pub options: Options,
    pub function: Function,
    pub cfgs: Vec<Attribute>,
    pub parameters: Vec<Parameter>,
    pub approval: Option<Rule>,
    /// The function itself, as a path.
    pub callee: TokenStream,
}

impl Definition {
    /// Reads the tool, and moves the docs of its parameters from `signature` to `attributes`.
    pub fn read(
        options: Options,
        prefix: Option<&syn::Expr>,
        attributes: &mut Vec<Attribute>,
        signature: &mut Signature,
        errors: &mut Errors,
    ) -> Self {
        if let Safety::Unsafe(keyword) = &signature.safety {
            errors.at(keyword, "a tool cannot be `unsafe`: a model cannot uphold its conditions");
        }
        let name = Name::read(prefix, options.name.as_ref(), &signature.ident, errors);
        let mut function = Function::read(signature, errors);
        let parameters = Vec::from_iter(
            function.parameters().filter_map(|input| errors.keep(Parameter::read(input))),
        );
        let (needs, borrowed) =
            (function.needs(), parameters.iter().filter(|p| p.is_borrowed()).map(|p| &p.owned));
        function.generics = function.generics.clone().threadsafe(&quote!(#needs #(#borrowed)*));
        for input in &mut signature.inputs {
            if let FnArg::Typed(parameter) = input {
                strip_attributes(parameter);
            }
        }
        let approval = options
            .approval_rule
            .as_ref()
            .and_then(|rule| errors.keep(Rule::read(rule, &function)));
        let callee = signature.ident.to_token_stream();
        let cfgs = cfgs(attributes);
        let mut tool = Self {
            name,
            description: quote!(),
            options,
            function,
            cfgs,
            parameters,
            approval,
            callee,
        };
        tool.check_keys(errors);
        let section = tool.rustdoc();
        tool.read_docs(Docs::of(attributes), errors);
        section.append_to(attributes);
        tool
    }

    /// Parameters under `#[cfg]` may be alternatives, and so may share a key.
    fn check_keys(&self, errors: &mut Errors) {
        let mut taken: Vec<(String, &Parameter)> = Vec::new();
        for parameter in self.parameters.iter().filter(|parameter| parameter.cfgs.is_empty()) {
            let keys = parameter.keys();
            if let Some((key, other)) = taken.iter().find(|(key, _)| keys.contains(key)) {
                let message = format!(
                    "the model would know both this parameter and `{}` as `{key}`",
                    other.ident
                );
                errors.at(&parameter.ident, format!("{message}; rename one"));
            }
            taken.extend(keys.into_iter().map(|key| (key, parameter)));
        }
    }

    fn read_docs(&mut self, docs: Docs, errors: &mut Errors) {
        for entry in &docs.arguments {
            let is_meant = |p: &&mut Parameter| {
                p.ident.unraw() == entry.name || p.keys().contains(&entry.name)
            };
            if let Some(parameter) = self.parameters.iter_mut().find(is_meant) {
                if parameter.docs.is_empty() {
                    parameter.docs = Docs::from_text(entry.text.clone());
                }
            } else if !self.declares(&entry.name) {
                let names: Vec<_> = self.parameters.iter().map(Parameter::name).collect();
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                let problem = unknown("parameter", &entry.name, &names);
                errors.at(&entry.source, format!("`# Arguments` describes an {problem}"));
            }
        }
        let description = match &self.options.description {
            Some(text)
                if string_literal(text).is_some_and(|text| text.value().trim().is_empty()) =>
            {
                None
            }
            Some(text) => Some(text.to_token_stream()),
            None => docs.for_model(),
        };
        match description {
            Some(description) => self.description = description,
            None => errors.at(
                &self.function.signature.ident,
                "this tool has no description, and the model chooses tools by it\nadd a doc comment: `/// What the tool does.`",
            ),
        }
    }

    fn declares(&self, name: &str) -> bool {
        let is_named =
            |input: &FnArg| matches!(input, FnArg::Typed(typed) if mentions(&typed.pat, name));
        self.function.signature.inputs.iter().any(is_named)
    }

    /// Says that the function is a tool, and keeps the docs of its parameters, which rustc allows
    /// no place.
    fn rustdoc(&self) -> Section {
        let mut section = Section::new("Tool");
        let called = self.name.text().map(|name| format!(" as `{name}`")).unwrap_or_default();
        section.line(&format!("A model can call this{called}."));
        section.line("");
        for parameter in self.parameters.iter().filter(|parameter| !parameter.docs.is_empty()) {
            section.line_if(
                &parameter.cfgs,
                &format!("* `{}`: {}", parameter.ident.unraw(), parameter.docs.summary()),
            );
        }
        section
    }
}
