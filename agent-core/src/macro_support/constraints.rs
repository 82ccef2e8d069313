//! Refuses a constraint that does not apply to its parameter's type, which schemars would drop.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator};

pub struct Text;
pub struct Number;
pub struct List;
pub struct Other;
/// A type whose schema is known only at run time.
pub struct Unknown;

/// A type whose kind of JSON is known.
pub trait Standard {
    type Kind;
}

macro_rules! kinds {
    ($($kind:ty: $($type:ty $(where $($generic:ident),*)?)|*;)*) => {
        $($(impl<$($($generic),*)?> Standard for $type { type Kind = $kind; })*)*
    };
}

kinds! {
    Text: String | str | char | PathBuf | Path;
    Number: i8 | i16 | i32 | i64 | i128 | isize | u8 | u16 | u32 | u64 | u128 | usize | f32 | f64;
    List: Vec<T> where T | VecDeque<T> where T | BTreeSet<T> where T | HashSet<T, S> where T, S;
    Other: bool | BTreeMap<K, V> where K, V | HashMap<K, V, S> where K, V, S;
}

impl<T: Standard> Standard for Option<T> {
    type Kind = T::Kind;
}

impl<T: Standard + ?Sized> Standard for Box<T> {
    type Kind = T::Kind;
}

#[diagnostic::on_unimplemented(
    message = "`range` limits a number, and would have no effect on `{T}`",
    label = "for the size of a string or a list, write `length(min = ..., max = ...)`"
)]
pub trait TakesRange<T> {}

#[diagnostic::on_unimplemented(
    message = "`length` limits a string or a list, and would have no effect on `{T}`",
    label = "for the size of a number, write `range(min = ..., max = ...)`"
)]
pub trait TakesLength<T> {}

#[diagnostic::on_unimplemented(
    message = "this constraint is for a string, and would have no effect on `{T}`",
    label = "for the items of a list, write it inside `inner(...)`"
)]
pub trait TakesPattern<T> {}

#[diagnostic::on_unimplemented(
    message = "`inner` is for the items of a list, and would have no effect on `{T}`"
)]
pub trait TakesInner<T> {}

macro_rules! takes {
    ($($trait:ident: $($kind:ty),*;)*) => { $($(#[diagnostic::do_not_recommend] impl<T> $trait<T> for $kind {})*)* };
}

takes! {
    TakesRange: Number, Unknown;
    TakesLength: Text, List, Unknown;
    TakesPattern: Text, Unknown;
    TakesInner: List, Unknown;
}

pub struct Constrained<T, Kind = Unknown>(pub PhantomData<(T, Kind)>);

impl<T: Standard> Constrained<T> {
    pub fn classified(self) -> Constrained<T, T::Kind> {
        Constrained(PhantomData)
    }
}

pub trait Unclassified: Sized {
    fn classified(self) -> Self {
        self
    }
}

impl<T> Unclassified for Constrained<T> {}

impl<T, Kind> Constrained<T, Kind> {
    pub fn range(self)
    where
        Kind: TakesRange<T>,
    {
    }

    pub fn length(self)
    where
        Kind: TakesLength<T>,
    {
    }

    pub fn pattern(self)
    where
        Kind: TakesPattern<T>,
    {
    }

    pub fn inner(self)
    where
        Kind: TakesInner<T>,
    {
    }
}

/// The key of a parameter, and the kind of a constraint on it.
pub type Constraints = &'static [(&'static str, &'static str)];

/// The schema of `A` with its types written out. On a `$ref`, such as that of a newtype, schemars
/// drops a constraint.
pub(super) struct Inlined<A>(PhantomData<A>);

impl<A: JsonSchema> JsonSchema for Inlined<A> {
    fn schema_name() -> Cow<'static, str> {
        A::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut inlining = generator
            .settings()
            .clone()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator();
        let schema = A::json_schema(&mut inlining);
        generator.definitions_mut().extend(inlining.take_definitions(false));
        schema
    }
}

/// The same check for any type, once its schema is known.
pub(super) fn misplaced(constraints: Constraints, arguments: &Schema) -> Option<String> {
    constraints.iter().find_map(|(key, constraint)| {
        let wanted: &[&str] = match *constraint {
            "range" => &["number", "integer"],
            "length" => &["string", "array"],
            "pattern" => &["string"],
            _ => &["array"],
        };
        let types = &arguments.get("properties")?.get(key)?["type"];
        let mut types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice).iter();
        let applies = types.any(|name| wanted.iter().any(|wanted| name == wanted));
        let wanted = wanted.join(" or ");
        (!applies).then(|| {
            format!(
                "`{constraint}` would have no effect on `{key}`, whose JSON type is not {wanted}"
            )
        })
    })
}
