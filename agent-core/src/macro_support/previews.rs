//! The fields of a derived preview.

use std::fmt::Debug;

use crate::Preview;

/// The type of a field, once the constant `CHECK` has found that it has a preview. If that constant
/// fails, rustc says nothing more about the field, however often it is used.
pub trait CheckedPreview<const CHECK: usize> {
    type Partial;
}

impl<T: Preview, const CHECK: usize> CheckedPreview<CHECK> for T {
    type Partial = T::Partial;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no preview",
    label = "this type, or one inside it, lacks `#[derive(typed_agent::Preview)]`",
    note = "add the derive, or put `#[preview(whole)]` on the field to show it once it is complete"
)]
pub trait HasPreview {}

#[diagnostic::do_not_recommend]
impl<T: Preview> HasPreview for T {}

pub const fn has_preview<T: HasPreview>() -> usize {
    0
}

/// Lets a preview be `Debug` whether or not all of its fields are.
pub struct Debugged<'a, T>(pub &'a T);

impl<'a, T: Debug> Debugged<'a, T> {
    pub fn debugged(self) -> &'a dyn Debug {
        self.0
    }
}

pub trait Opaque: Sized {
    fn debugged(self) -> &'static dyn Debug {
        &(..)
    }
}

impl<T> Opaque for Debugged<'_, T> {}
