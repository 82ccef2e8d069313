//! Reads and checks one tool: a function, or a method of a toolset.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, GenericParam, Safety, Signature};

use super::docs::Docs;
use super::options::{Options, name_problem};
use super::parameter::{Parameter, strip_attributes};
use crate::context::{Context, provides};
use crate::emit::replace;
use crate::errors::{Errors, unknown};
use crate::syntax::{cfgs, mentions, named, string_literal};

pub struct Definition {
    pub name: String,
    pub description: TokenStream,
    pub options: Options,
    pub signature: Signature,
    pub cfgs: Vec<Attribute>,
    pub context: Option<Context>,
    pub parameters: Vec<Parameter>,
    /// What the tool asks of the agent's deps, `__Deps`, as `where` predicates.
    pub bounds: Vec<TokenStream>,
}

impl Definition {
    /// Reads the tool, and removes the attributes of its parameters from `signature`.
    pub fn read(
        options: Options,
        prefix: &str,
        attributes: &[Attribute],
        signature: &mut Signature,
        errors: &mut Errors,
    ) -> Self {
        let mut tool = Self {
            name: String::new(),
            description: TokenStream::new(),
            options,
            signature: signature.clone(),
            cfgs: cfgs(attributes),
            context: None,
            parameters: Vec::new(),
            bounds: Vec::new(),
        };
        if let Safety::Unsafe(keyword) = &signature.safety {
            errors.at(keyword, "a tool cannot be `unsafe`: a model cannot uphold its conditions");
        }
        tool.read_name(prefix, errors);
        tool.read_parameters(signature, errors);
        tool.read_docs(Docs::of(attributes), errors);
        tool.read_bounds(errors);
        tool
    }

    /// The tokens that give the tool its name.
    pub fn name_source(&self) -> TokenStream {
        match &self.options.name {
            Some(name) => name.to_token_stream(),
            None => self.signature.ident.to_token_stream(),
        }
    }

    fn read_name(&mut self, prefix: &str, errors: &mut Errors) {
        let (name, advice) = match &self.options.name {
            Some(name) => (name.value(), ""),
            None => {
                (self.signature.ident.unraw().to_string(), "\nrename the function, or set `#[tool(name = \"...\")]`")
            }
        };
        self.name = format!("{prefix}{name}");
        if let Some(problem) = name_problem(&self.name) {
            errors.at(self.name_source(), format!("{problem}{advice}"));
        }
    }

    fn read_parameters(&mut self, signature: &mut Signature, errors: &mut Errors) {
        let typed = signature.inputs.iter_mut().filter_map(|input| match input {
            FnArg::Typed(parameter) => Some(parameter),
            FnArg::Receiver(_) => None,
        });
        for (index, parameter) in typed.enumerate() {
            if Context::is_meant(parameter) {
                Context::read(parameter, index == 0, &mut self.context, errors);
            } else {
                self.parameters.extend(errors.keep(Parameter::read(parameter)));
            }
            strip_attributes(parameter);
        }
    }

    fn read_docs(&mut self, mut docs: Docs, errors: &mut Errors) {
        for entry in docs.take_arguments() {
            if let Some(parameter) = self.parameters.iter_mut().find(|p| p.name() == entry.name) {
                let text = entry.text;
                parameter.description.get_or_insert_with(|| quote!(#text));
            } else if !self.declares(&entry.name) {
                let names: Vec<_> = self.parameters.iter().map(Parameter::name).collect();
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                let problem = unknown("parameter", &entry.name, &names);
                errors.at(entry.source, format!("`# Arguments` describes an {problem}"));
            }
        }
        let description = match &self.options.description {
            Some(text) if string_literal(text).is_some_and(|text| text.value().trim().is_empty()) => None,
            Some(text) => Some(text.to_token_stream()),
            None => docs.text(),
        };
        match description {
            Some(description) => self.description = description,
            None => errors.at(
                &self.signature.ident,
                "this tool has no description, and the model chooses tools by it\nadd a doc comment: `/// What the tool does.`",
            ),
        }
    }

    fn declares(&self, name: &str) -> bool {
        let is_named = |input: &FnArg| matches!(input, FnArg::Typed(typed) if mentions(&typed.pat, name));
        self.signature.inputs.iter().any(is_named)
    }

    /// A type parameter may stand for the deps, and for nothing else.
    fn read_bounds(&mut self, errors: &mut Errors) {
        let generics = &self.signature.generics;
        let needs = self.context.as_mut().and_then(|context| context.needs.as_mut());
        let mut generic_deps = None;
        for generic in &generics.params {
            match generic {
                GenericParam::Lifetime(_) => {}
                GenericParam::Type(generic)
                    if needs.as_deref().is_some_and(|ty| named(ty, &generic.ident.to_string()).is_some())
                        && !self.parameters.iter().any(|p| mentions(&p.owned, &generic.ident.to_string())) =>
                {
                    generic_deps = Some(generic);
                }
                _ => errors.at(
                    generic,
                    "a tool has one schema, so it cannot be generic; name a concrete type\nonly the deps may be generic, as in `ctx: RunContext<D>`",
                ),
            }
        }
        let Some(needs) = needs else { return };
        let Some(generic) = generic_deps else {
            return self.bounds.push(provides(needs, &self.options.runtime));
        };
        let inline = generic.bounds.iter().filter(|bound| !mentions(bound, "?")).map(|bound| quote!(__Deps: #bound));
        let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates).map(|p| quote!(#p));
        self.bounds
            .extend(inline.chain(clauses).map(|bound| replace(bound, &generic.ident.to_string(), &quote!(__Deps))));
        *needs = syn::parse_quote!(__Deps);
    }
}
