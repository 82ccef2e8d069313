//! Text handling for checks that run in constants.

const CAPACITY: usize = 512;

/// Text that a constant has put together: a compile error, or a name with its prefix.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Message {
    /// Joins `pieces`, leaving out any that do not fit.
    pub const fn of(mut pieces: &[&str]) -> Self {
        let mut message = Self { bytes: [0; CAPACITY], length: 0 };
        while let [piece, rest @ ..] = pieces {
            let (_, free) = message.bytes.split_at_mut(message.length);
            if let Some((target, _)) = free.split_at_mut_checked(piece.len()) {
                target.copy_from_slice(piece.as_bytes());
                message.length += piece.len();
            }
            pieces = rest;
        }
        message
    }

    pub const fn text(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

pub(crate) const fn same_text(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
        if *a != *b {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}

/// FNV-1a.
pub(crate) const fn hash(text: &str) -> u32 {
    let (mut hash, mut bytes) = (0x811c_9dc5_u32, text.as_bytes());
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
        bytes = rest;
    }
    hash
}
