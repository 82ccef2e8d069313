//! Takes what we gave a server out of the errors that quote it.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;

/// A value shorter than this is a setting, such as `v=2`, and would match all over a message.
const SHORTEST_SECRET: usize = 4;
/// Any part of a secret that is this long is hidden, since a server may cut or escape what it
/// quotes.
const PART: usize = 8;
/// Some servers take their key in the path, beside words such as `mcp`.
const SHORTEST_KEY_IN_PATH: usize = 16;

#[derive(Default)]
pub(super) struct Secrets {
    parts: HashSet<Vec<u8>>,
}

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        // Each word, since a token is quoted with or without `Bearer`.
        let words = secret.split_whitespace().filter(|word| !word.eq_ignore_ascii_case("bearer"));
        for word in words.chain([secret]).filter(|word| word.len() >= SHORTEST_SECRET) {
            self.parts.extend(word.as_bytes().windows(PART.min(word.len())).map(<[u8]>::to_vec));
        }
    }

    pub fn add_url(&mut self, url: &Url) {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let in_path = url.path().split('/').filter(|segment| segment.len() >= SHORTEST_KEY_IN_PATH);
        let pairs = url.query().unwrap_or_default().split('&');
        let in_query = pairs.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        for secret in [user, password].into_iter().chain(in_path).chain(in_query) {
            self.add(secret);
            self.add(&decoded(secret));
        }
        if !(user.is_empty() && password.is_empty()) {
            // As they are sent, in the `Authorization` header.
            self.add(&BASE64_STANDARD.encode(format!("{}:{}", decoded(user), decoded(password))));
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let mut is_secret = vec![false; text.len()];
        for length in SHORTEST_SECRET..=PART {
            let found = text
                .as_bytes()
                .windows(length)
                .enumerate()
                .filter(|(_, part)| self.parts.contains(*part));
            found.for_each(|(start, _)| is_secret[start..start + length].fill(true));
        }
        let mut redacted = String::new();
        let mut is_hiding = false;
        for (index, character) in text.char_indices() {
            match (is_secret[index], is_hiding) {
                (false, _) => redacted.push(character),
                (true, false) => redacted += "[redacted]",
                (true, true) => {}
            }
            is_hiding = is_secret[index];
        }
        redacted
    }
}
