//! A typed view of an output that is still being written.
//!
//! `#[derive(Preview)]` on `Report` makes `ReportPreview`, which
//! [`RunStream::preview`](crate::RunStream::preview) updates in place: each byte is read once,
//! however often the caller looks. Nothing in a preview has been validated.
//!
//! | Field | In the preview |
//! |---|---|
//! | `String` | a `String` that grows |
//! | a number, `bool`, `char`, enum, or `#[preview(whole)] T` | `None` until it is complete |
//! | a list or set of `T`, a map to `T` | a `Vec` or `BTreeMap` of previews that grows |
//! | `Option<T>`, `Box<T>` | `None` until it starts, then the preview of `T` |

mod json;
mod scanner;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

pub(crate) use scanner::Scanner;
use serde::de::DeserializeOwned;

/// A type that can be previewed. Derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no preview",
    note = "add `#[derive(typed_agent::Preview)]` to it, or `#[preview(whole)]` to the field that holds it"
)]
pub trait Preview {
    /// The value so far.
    type Partial: Grow + Default + Send + 'static;
}

/// One step from a value into a part of it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// How a preview takes in JSON. The scanner walks from the root by `child` for every change.
#[doc(hidden)]
pub trait Grow {
    /// The part at `step`, made if it is new. `None` makes this the value that `finish` is called
    /// on.
    fn child(&mut self, _step: Step<'_>) -> Option<&mut dyn Grow> {
        None
    }

    /// More of a string.
    fn text(&mut self, _more: &str) {}

    /// The value is complete, and `json` is all of it.
    fn finish(&mut self, _json: &str) {}
}

/// The preview of a value that is shown only once it is complete. It dereferences to an `Option`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(transparent)]
pub struct Whole<T>(pub Option<T>);

impl<T> Default for Whole<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> std::ops::Deref for Whole<T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.0
    }
}

impl<T: DeserializeOwned> Grow for Whole<T> {
    fn finish(&mut self, json: &str) {
        self.0 = serde_json::from_str(json).ok();
    }
}

impl Grow for String {
    fn text(&mut self, more: &str) {
        self.push_str(more);
    }
}

impl<P: Grow + Default> Grow for Vec<P> {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        let Step::Index(index) = step else { return None };
        if self.len() <= index {
            self.resize_with(index + 1, P::default);
        }
        Some(&mut self[index])
    }
}

impl<P: Grow + Default> Grow for BTreeMap<String, P> {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        let Step::Key(key) = step else { return None };
        if !self.contains_key(key) {
            self.insert(key.to_owned(), P::default());
        }
        self.get_mut(key).map(|part| part as _)
    }
}

impl<P: Grow + Default> Grow for Option<P> {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        self.get_or_insert_default().child(step)
    }

    fn text(&mut self, more: &str) {
        self.get_or_insert_default().text(more);
    }

    fn finish(&mut self, json: &str) {
        if json != "null" {
            self.get_or_insert_default().finish(json);
        }
    }
}

impl<P: Grow> Grow for Box<P> {
    fn child(&mut self, step: Step<'_>) -> Option<&mut dyn Grow> {
        (**self).child(step)
    }

    fn text(&mut self, more: &str) {
        (**self).text(more);
    }

    fn finish(&mut self, json: &str) {
        (**self).finish(json);
    }
}

macro_rules! previews {
    ($([$($generics:tt)*] $type:ty => $partial:ty;)*) => {
        $(impl<$($generics)*> Preview for $type { type Partial = $partial; })*
    };
    (whole: $($type:ty),*) => { previews! { $([] $type => Whole<Self>;)* } };
}

previews!(whole: bool, char, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64, serde_json::Value);
previews! {
    [] String => Self;
    [T: Preview] Option<T> => Option<T::Partial>;
    [T: Preview] Box<T> => Option<Box<T::Partial>>;
    [T: Preview] Vec<T> => Vec<T::Partial>;
    [T: Preview, const N: usize] [T; N] => Vec<T::Partial>;
    [T: Preview] VecDeque<T> => Vec<T::Partial>;
    [T: Preview] BTreeSet<T> => Vec<T::Partial>;
    [T: Preview, S] HashSet<T, S> => Vec<T::Partial>;
    [K, T: Preview] BTreeMap<K, T> => BTreeMap<String, T::Partial>;
    [K, T: Preview, S] HashMap<K, T, S> => BTreeMap<String, T::Partial>;
    [A: DeserializeOwned + Send + 'static, B: DeserializeOwned + Send + 'static] (A, B) => Whole<Self>;
}
