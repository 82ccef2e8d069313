//! Compares two values by the best means that their type has, to see what serde is never told of.
//!
//! `(&Pair(a, b)).is_same()` finds the first that applies: `PartialEq`, then `Debug`, then nothing.

use std::fmt::{self, Debug, Write};

pub struct Pair<'a, T>(pub &'a T, pub &'a T);

impl<T: PartialEq> Pair<'_, T> {
    #[expect(
        clippy::eq_op,
        reason = "a value with a NaN in it equals nothing, and so says nothing"
    )]
    pub fn is_same(&self) -> bool {
        self.0 == self.1 || self.0 != self.0
    }
}

pub trait ByDebug {
    fn is_same(&self) -> bool;
}

impl<T: Debug> ByDebug for Pair<'_, T> {
    fn is_same(&self) -> bool {
        ByteCounts::of(self.0) == ByteCounts::of(self.1)
    }
}

pub trait Incomparable {
    fn is_same(&self) -> bool {
        true
    }
}

impl<T> Incomparable for &Pair<'_, T> {}

/// How often each byte occurs in a text, which the order of a `HashMap` does not change.
#[derive(PartialEq)]
struct ByteCounts([usize; 256]);

impl ByteCounts {
    fn of(value: &dyn Debug) -> Option<Self> {
        let mut counts = Self([0; 256]);
        write!(counts, "{value:?}").ok().map(|()| counts)
    }
}

impl Write for ByteCounts {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.0[usize::from(byte)] += 1);
        Ok(())
    }
}
