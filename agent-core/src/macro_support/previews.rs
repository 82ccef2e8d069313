//! Lets a preview be `Debug` whether or not all of its fields are.

use std::fmt::Debug;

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
