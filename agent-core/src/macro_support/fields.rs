//! Reads the fields that templates and steps name, and checks what is written to them.
//!
//! As in `returns`, inherent methods serve `Option` fields, and trait methods all others.

use std::fmt::{Display, Write};
use std::sync::Arc;

use serde::Serialize;

use super::constants::Answer;
use crate::tool::render;
use crate::workflow::held::Typed;
use crate::{RunContext, ToolError};

pub struct Field<'a, T: ?Sized>(pub &'a T);

pub trait AsField {
    fn __field(&self) -> Field<'_, Self> {
        Field(self)
    }
}

impl<T: ?Sized> AsField for T {}

/// What a field holds, apart from an `Option` around it.
pub struct Content<T>(pub(crate) fn(T) -> Typed);

#[diagnostic::on_unimplemented(
    message = "this template reads a field of type `{Self}`, which may be empty",
    label = "write `{{key?}}` instead of `{{key}}`, to show nothing when it is `None`"
)]
pub trait AlwaysSet {}

#[diagnostic::on_unimplemented(
    message = "this key holds `{T}`, but the step gives it `{Self}`",
    label = "the field's type must be `{Self}` or `Option<{Self}>`"
)]
pub trait Fits<T> {
    fn fitted(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T> Fits<T> for T {
    fn fitted(self) -> T {
        self
    }
}

impl<'a, T> Field<'a, Option<T>> {
    pub fn optional(self) -> Option<&'a T> {
        self.0.as_ref()
    }

    pub fn required(self, key: &str) -> Result<&'a T, ToolError> {
        self.0
            .as_ref()
            .ok_or_else(|| format!("the state's key `{key}` is read, but it is not set").into())
    }

    pub fn always_set(self) -> &'a str
    where
        Option<T>: AlwaysSet,
    {
        unreachable!("no type is `AlwaysSet`")
    }

    pub fn is_option(&self) -> Answer<true> {
        Answer
    }

    pub fn content(self) -> Content<T>
    where
        T: Send + Sync + 'static,
    {
        Content(|value| Arc::new(Some(value)))
    }
}

impl<T: Send + Sync + 'static> Field<'_, T> {
    /// The field with its `Option`, for a step that may unset it.
    pub fn whole(self) -> Content<T> {
        Content(|value| Arc::new(value))
    }
}

impl<T> Content<T> {
    /// The field's new value.
    pub fn written<V>(self, value: V) -> Typed
    where
        V: Fits<T>,
    {
        self.0(value.fitted())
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

    fn is_option(&self) -> Answer<false> {
        Answer
    }

    fn content(self) -> Content<T>
    where
        T: Sized + Send + Sync + 'static,
    {
        Field(self.always_set()).whole()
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

pub fn state_of<S: 'static, D: 'static>(context: &RunContext<D>) -> Result<&S, ToolError> {
    context.state().ok_or_else(|| {
        let state = std::any::type_name::<S>();
        format!(
            "the instructions read a state of type `{state}`; give the run one with `.state(...)`"
        )
        .into()
    })
}

pub fn copy_of<T: Clone>(value: &T) -> T {
    value.clone()
}
