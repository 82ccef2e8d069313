//! Questions that a constant asks about types.

use super::message::Message;

/// Yes or no as a type. A constant cannot call a closure, but it can see what one would return.
pub struct Answer<const YES: bool>;

pub const fn ask<T, const YES: bool>(_question: Option<&impl Fn(&T) -> Answer<YES>>) -> bool {
    YES
}

/// An argument for a call that is only type-checked.
pub fn any<T>() -> T {
    unreachable!("questions about types are never called")
}

/// What `instructions = NAME` names: text if `IS_TEXT`, and otherwise something that a constant
/// cannot read.
pub struct Named<T: 'static, const IS_TEXT: bool = false>(pub &'static T);

impl Named<&'static str> {
    pub fn is_text(&self) -> Answer<true> {
        Answer
    }
}

pub trait NotText: Sized {
    fn is_text(&self) -> Answer<false> {
        Answer
    }
}

impl<T> NotText for Named<T> {}

pub const fn named<T, const IS_TEXT: bool>(
    value: &'static T,
    _: &impl Fn() -> Answer<IS_TEXT>,
) -> Named<T, IS_TEXT> {
    Named(value)
}

impl<T> Named<T, false> {
    pub const fn unfilled_key(self) -> Option<Message> {
        None
    }
}

impl Named<&'static str, true> {
    /// A macro cannot read a constant, so a `{key}` in one would reach the model as it stands.
    pub const fn unfilled_key(self) -> Option<Message> {
        let (text, mut open, mut index) = (*self.0, None, 0);
        while index < text.len() {
            match (text.as_bytes()[index], open) {
                (b'{', _) => open = Some(index),
                (b'}', Some(start)) if index > start + 1 => {
                    let key = text.split_at(index + 1).0.split_at(start).1;
                    return Some(Message::of(&[
                        "a constant is not a template, so `",
                        key,
                        "` would not be filled in\n",
                        "write the text or its `include_str!` here, or `|| NAME` to send it as it is",
                    ]));
                }
                (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => {}
                (b'0'..=b'9' | b'.' | b'?', Some(start)) if index > start + 1 => {}
                _ => open = None,
            }
            index += 1;
        }
        None
    }
}
