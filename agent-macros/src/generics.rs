//! The type parameters of a definition, as generated code declares them.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    GenericArgument, GenericParam, Generics, Ident, PathArguments, Type, WherePredicate,
    parse_quote,
};

use crate::emit::replace;
use crate::syntax::{bare_type, mentions};

/// Type and const parameters, with all of their bounds as `where` predicates.
#[derive(Clone, Default)]
pub struct Parameters {
    /// Without bounds or defaults.
    declared: Vec<GenericParam>,
    pub predicates: Vec<TokenStream>,
}

impl Parameters {
    /// Those of an `impl` block or a struct.
    pub fn of(generics: &Generics) -> Self {
        let mut parameters = Self::default();
        for mut parameter in generics.params.iter().cloned() {
            match &mut parameter {
                GenericParam::Type(parameter) => {
                    let (name, bounds) = (&parameter.ident, std::mem::take(&mut parameter.bounds));
                    parameters.predicates.extend(bounds.iter().map(|bound| quote!(#name: #bound)));
                    (parameter.colon_token, parameter.default) = (None, None);
                }
                GenericParam::Const(parameter) => parameter.default = None,
                GenericParam::Lifetime(_) => {}
            }
            parameters.declared.push(parameter);
        }
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            let WherePredicate::Type(predicate) = predicate else { continue };
            let (binder, ty) = (&predicate.lifetimes, &predicate.bounded_ty);
            parameters
                .predicates
                .extend(predicate.bounds.iter().map(|bound| quote!(#binder #ty: #bound)));
        }
        parameters
    }

    /// Those of a function. Its lifetimes are chosen at each call, so they are left out.
    pub fn of_function(generics: &Generics) -> Self {
        let mut parameters = Self::of(generics);
        parameters.declared.retain(|parameter| !matches!(parameter, GenericParam::Lifetime(_)));
        for lifetime in generics.lifetimes().map(|parameter| parameter.lifetime.ident.to_string()) {
            parameters
                .predicates
                .retain(|predicate| !(mentions(predicate, "'") && mentions(predicate, &lifetime)));
        }
        parameters
    }

    /// Adds the bounds that a run needs anyway, so that users need not write them: every type is
    /// sent to other threads, and those in `shared` are also used by several at once.
    pub fn threadsafe(mut self, shared: &impl ToTokens) -> Self {
        for name in self.type_names() {
            self.predicates.push(quote!(#name: ::core::marker::Send + 'static));
            if mentions(shared, &name.to_string()) {
                self.predicates.push(quote!(#name: ::core::marker::Sync));
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    pub fn declare(&mut self, name: &Ident) {
        self.declared.push(parse_quote!(#name));
    }

    /// Adds the parameters of `other`, apart from those that have the name of one here.
    pub fn merge(&mut self, other: &Self) {
        let names = self.names();
        self.declared.extend(
            other.declared.iter().filter(|parameter| !names.contains(&name_of(parameter))).cloned(),
        );
        for predicate in &other.predicates {
            if !self.predicates.iter().any(|known| known.to_string() == predicate.to_string()) {
                self.predicates.push(predicate.clone());
            }
        }
    }

    /// Leaves out the parameters that `keep` refuses, and the predicates that mention them.
    pub fn filtered(&self, keep: impl Fn(&Ident) -> bool) -> Self {
        let (declared, dropped): (Vec<_>, Vec<_>) =
            self.declared.iter().cloned().partition(|p| keep(&name_of(p)));
        let dropped = Self { declared: dropped, predicates: Vec::new() };
        Self {
            declared,
            predicates: self.predicates.iter().filter(|p| !dropped.occur_in(p)).cloned().collect(),
        }
    }

    /// For an item in which `Self` would mean something else.
    pub fn without_self(mut self, owner: &TokenStream) -> Self {
        self.predicates = self
            .predicates
            .into_iter()
            .map(|predicate| replace(predicate, "Self", owner))
            .collect();
        self
    }

    /// Takes out one parameter, and keeps the predicates about it.
    pub fn undeclare(&mut self, name: &Ident) {
        self.declared.retain(|parameter| name_of(parameter) != *name);
    }

    pub fn names(&self) -> Vec<Ident> {
        self.declared.iter().map(name_of).collect()
    }

    pub fn type_names(&self) -> Vec<Ident> {
        self.declared
            .iter()
            .filter(|parameter| matches!(parameter, GenericParam::Type(_)))
            .map(name_of)
            .collect()
    }

    pub fn are_all_types(&self) -> bool {
        self.names() == self.type_names()
    }

    pub fn occur_in(&self, tokens: &impl ToTokens) -> bool {
        self.names().iter().any(|name| mentions(tokens, &name.to_string()))
    }

    /// The parameter that `ty` is, with nothing around it.
    pub fn bare(&self, ty: &Type) -> Option<Ident> {
        let Type::Path(path) = bare_type(ty) else { return None };
        self.type_names().into_iter().find(|name| path.qself.is_none() && path.path.is_ident(name))
    }

    /// `A, const N: usize,`, to go between angle brackets.
    pub fn declaration(&self) -> TokenStream {
        let declared = &self.declared;
        quote!(#(#declared,)*)
    }

    /// The declaration for a type that only carries the parameters, and so asks nothing of them.
    pub fn unbounded(&self, default: Option<&TokenStream>) -> TokenStream {
        let default = default.map(|ty| quote!(= #ty));
        let relax = |parameter: &GenericParam| match parameter {
            GenericParam::Type(_) => quote!(#parameter: ?::core::marker::Sized #default,),
            _ => quote!(#parameter,),
        };
        self.declared.iter().map(relax).collect()
    }

    /// `A, N,`.
    pub fn arguments(&self) -> TokenStream {
        let argument = |parameter: &GenericParam| match parameter {
            GenericParam::Lifetime(parameter) => parameter.lifetime.to_token_stream(),
            _ => name_of(parameter).into_token_stream(),
        };
        let arguments = self.declared.iter().map(argument);
        quote!(#(#arguments,)*)
    }

    /// `A: Clone, A: Send,`, to go after `where`.
    pub fn bounds(&self) -> TokenStream {
        let predicates = &self.predicates;
        quote!(#(#predicates,)*)
    }

    /// A type of no size that uses every parameter.
    pub fn marker(&self) -> TokenStream {
        let uses = self.declared.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(quote!(*const #parameter)),
            GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => {
                Some(quote!(&#lifetime ()))
            }
            GenericParam::Const(_) => None,
        });
        quote!(::core::marker::PhantomData<fn(#(#uses),*)>)
    }

    /// `impl<..> #header where .. { #body }`.
    pub fn implement(&self, header: &TokenStream, body: &TokenStream) -> TokenStream {
        let (declaration, bounds) = (self.declaration(), self.bounds());
        quote! {
            #[allow(private_bounds, private_interfaces, deprecated)]
            impl<#declaration> #header where #bounds { #body }
        }
    }
}

fn name_of(parameter: &GenericParam) -> Ident {
    match parameter {
        GenericParam::Type(parameter) => parameter.ident.clone(),
        GenericParam::Const(parameter) => parameter.ident.clone(),
        GenericParam::Lifetime(parameter) => parameter.lifetime.ident.clone(),
    }
}

/// Whether a predicate starts with `parameter`, as `T: Clone` does with `T`.
pub fn is_about(predicate: &TokenStream, parameter: &Ident) -> bool {
    predicate.clone().into_iter().next().is_some_and(|first| *parameter == first.to_string())
}

/// Whether knowing `ty` tells what `parameter` is. `Sql<B>` does, and `B::Row` does not.
pub fn determines(ty: &Type, parameter: &Ident) -> bool {
    match bare_type(ty) {
        Type::Path(path) if path.qself.is_none() => {
            let arguments =
                path.path.segments.iter().filter_map(|segment| match &segment.arguments {
                    PathArguments::AngleBracketed(arguments) => Some(&arguments.args),
                    _ => None,
                });
            let is_within = |argument: &_| matches!(argument, GenericArgument::Type(ty) if determines(ty, parameter));
            path.path.is_ident(parameter) || arguments.flatten().any(is_within)
        }
        Type::Tuple(tuple) => tuple.elems.iter().any(|ty| determines(ty, parameter)),
        Type::Reference(reference) => determines(&reference.elem, parameter),
        Type::Slice(slice) => determines(&slice.elem, parameter),
        Type::Array(array) => determines(&array.elem, parameter),
        Type::TraitObject(object) => mentions(object, &parameter.to_string()),
        _ => false,
    }
}

/// Gives each `impl Trait` in `ty` a parameter of its own.
pub fn name_anonymous(ty: &mut Type, parameters: &mut Parameters) {
    match ty {
        Type::ImplTrait(anonymous) => {
            let name = quote::format_ident!("__Anonymous{}", parameters.declared.len());
            parameters
                .predicates
                .extend(anonymous.bounds.iter().map(|bound| quote!(#name: #bound)));
            parameters.declare(&name);
            *ty = parse_quote!(#name);
        }
        Type::Path(path) => {
            for segment in &mut path.path.segments {
                let PathArguments::AngleBracketed(arguments) = &mut segment.arguments else {
                    continue;
                };
                for argument in &mut arguments.args {
                    if let GenericArgument::Type(ty) = argument {
                        name_anonymous(ty, parameters);
                    }
                }
            }
        }
        _ => {}
    }
}
