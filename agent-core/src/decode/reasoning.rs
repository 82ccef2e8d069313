//! The delimiters that open models put around their reasoning.

/// Each opening with its closing.
pub(crate) const REASONING_TAGS: [(&str, &str); 14] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<longcat_think>", "</longcat_think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
    ("<|start|>assistant<|channel|>analysis<|message|>", "<|end|>"),
];

pub(crate) fn without_leading_blanks(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// What follows any leading reasoning blocks. `None` if one is never closed.
pub(crate) fn without_reasoning(mut text: &str) -> Option<&str> {
    loop {
        text = without_leading_blanks(text);
        match REASONING_TAGS.iter().find(|(open, _)| text.starts_with(open)) {
            Some((_, close)) => text = text.split_once(close)?.1,
            None => return Some(text),
        }
    }
}

/// Whether reasoning ends somewhere in `text`, so that what stands before that was a draft.
pub(super) fn closes_reasoning(text: &str) -> bool {
    REASONING_TAGS.iter().any(|(_, close)| text.contains(close))
}
