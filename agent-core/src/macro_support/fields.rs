//! Reads the fields that templates and steps name, and checks what is written to them.
//!
//! As in `returns`, inherent methods serve `Option` fields, and trait methods all others.

use std::fmt::{Display, Write};
use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

use crate::tool::render;
use crate::{RunContext, ToolError};

pub struct Field<'a, T: ?Sized>(pub &'a T);

pub trait AsField {
    fn __field(&self) -> Field<'_, Self> {
        Field(self)
    }
}

impl<T: ?Sized> AsField for T {}

/// Whether a field is an `Option`, as a type, so that a constant can ask.
pub struct Kind<const OPTIONAL: bool>;

pub const fn starts_unset<S, const OPTIONAL: bool>(_kind: fn(&S) -> Kind<OPTIONAL>) -> bool {
    OPTIONAL
}

#[diagnostic::on_unimplemented(
    message = "this template reads a field of type `{Self}`, which may be empty",
    label = "write `{{key?}}` instead of `{{key}}`, to show nothing when it is `None`"
)]
pub trait AlwaysSet {}

#[diagnostic::on_unimplemented(
    message = "this key holds `{T}`, but the step gives it `{Self}`",
    label = "the field's type must be `{Self}` or `Option<{Self}>`"
)]
pub trait Fits<T> {}

#[diagnostic::do_not_recommend]
impl<T> Fits<T> for T {}

impl<'a, T> Field<'a, Option<T>> {
    pub fn optional(self) -> Option<&'a T> {
        self.0.as_ref()
    }

    pub fn required(self, key: &str) -> Result<&'a T, ToolError> {
        self.0.as_ref().ok_or_else(|| format!("the state's key `{key}` is read, but it is not set").into())
    }

    pub fn always_set(self) -> &'a str
    where
        Option<T>: AlwaysSet,
    {
        unreachable!("no type is `AlwaysSet`")
    }

    pub fn kind(self) -> Kind<true> {
        Kind
    }

    pub fn content(self) -> PhantomData<T> {
        PhantomData
    }

    pub fn written<V>(self, value: V) -> Result<Value, ToolError>
    where
        V: Fits<T> + Serialize,
    {
        Ok(serde_json::to_value(value)?)
    }
}

impl<T> Field<'_, T> {
    pub fn maybe_written<V>(self, value: V) -> Result<Value, ToolError>
    where
        V: Fits<T> + Serialize,
    {
        Ok(serde_json::to_value(value)?)
    }
}

pub trait PlainField<'a, T: ?Sized + 'a>: Sized {
    fn always_set(self) -> &'a T;

    fn optional(self) -> Option<&'a T> {
        Some(self.always_set())
    }

    fn required(self, _key: &str) -> Result<&'a T, ToolError> {
        Ok(self.always_set())
    }

    fn kind(self) -> Kind<false> {
        Kind
    }

    fn content(self) -> PhantomData<T> {
        PhantomData
    }

    fn written<V>(self, value: V) -> Result<Value, ToolError>
    where
        T: Sized,
        V: Fits<T> + Serialize,
    {
        Field(self.always_set()).maybe_written(value)
    }
}

impl<'a, T: ?Sized> PlainField<'a, T> for Field<'a, T> {
    fn always_set(self) -> &'a T {
        self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "a template cannot show `{Self}`",
    label = "a `{{key}}` here names a field that is neither `Display` nor `Serialize`",
    note = "implement one of them, or name a field inside it, as in `{{key.name}}`"
)]
pub trait Showable: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + ?Sized> Showable for T {}

pub struct Shown<'a, T: ?Sized>(pub &'a T);

impl<T: Display + ?Sized> Shown<'_, T> {
    pub fn show(self, text: &mut String) -> Result<(), ToolError> {
        Ok(write!(text, "{}", self.0)?)
    }
}

pub trait ShownAsJson<T: ?Sized> {
    fn show(self, text: &mut String) -> Result<(), ToolError>
    where
        T: Showable;
}

impl<T: ?Sized> ShownAsJson<T> for Shown<'_, T> {
    fn show(self, text: &mut String) -> Result<(), ToolError>
    where
        T: Showable,
    {
        render(&self.0).map(|json| text.push_str(&json))
    }
}

pub fn state_of<S: Send + Sync + 'static, D: Send + Sync + 'static>(context: &RunContext<D>) -> Result<&S, ToolError> {
    context.state().ok_or_else(|| {
        let state = std::any::type_name::<S>();
        format!("the instructions read a state of type `{state}`; give the run one with `.state(...)`").into()
    })
}

pub fn copy_of<T: Clone>(value: &T) -> T {
    value.clone()
}
