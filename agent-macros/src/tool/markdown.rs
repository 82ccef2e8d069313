//! As much of rustdoc's Markdown as it takes to find headings, doctests and links to items.

/// Words after a fence that leave its code a doctest.
const DOCTEST_WORDS: [&str; 8] = [
    "rust",
    "ignore",
    "no_run",
    "should_panic",
    "compile_fail",
    "edition",
    "test_harness",
    "standalone_crate",
];

pub enum Kind {
    Prose,
    /// The title is in lower case.
    Heading {
        level: usize,
        title: String,
    },
    /// A fenced block in another language than Rust.
    Code,
    Doctest,
    /// `[name]: crate::Item`.
    LinkTarget,
}

pub fn classify<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Kind> {
    // The fence of the block that is open, and whether that is a doctest.
    let mut open: Option<(&str, bool)> = None;
    let classify_line = |line: &'a str| {
        let line = line.trim();
        let is_doctest = match (open, fence_of(line)) {
            (None, None) => return outside_code(line),
            (None, Some((fence, language))) => open.insert((fence, is_rust(language))).1,
            (Some((opening, is_doctest)), Some((fence, ""))) if fence.starts_with(opening) => {
                open = None;
                is_doctest
            }
            (Some((_, is_doctest)), _) => is_doctest,
        };
        if is_doctest { Kind::Doctest } else { Kind::Code }
    };
    lines.map(classify_line).collect()
}

/// The fence that starts a line, and the words after it.
fn fence_of(line: &str) -> Option<(&str, &str)> {
    let mark = ['`', '~'].into_iter().find(|mark| line.starts_with(*mark))?;
    let (fence, words) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !words.contains('`')).then_some((fence, words))
}

fn is_rust(language: &str) -> bool {
    let first = language.split([',', ' ']).find(|word| !word.is_empty());
    first.is_none_or(|word| DOCTEST_WORDS.iter().any(|known| word.starts_with(known)))
}

fn outside_code(line: &str) -> Kind {
    let title = line.trim_start_matches('#');
    let target = line.strip_prefix('[').and_then(|rest| rest.split_once("]: "));
    if title.len() < line.len() && title.starts_with(' ') {
        Kind::Heading {
            level: line.len() - title.len(),
            title: title.trim().trim_end_matches(':').to_lowercase(),
        }
    } else if target.is_some_and(|(_, target)| is_item_path(target)) {
        Kind::LinkTarget
    } else {
        Kind::Prose
    }
}

fn is_item_path(target: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "_:@!()`".contains(c);
    target.chars().all(is_allowed)
        && (target.contains("::") || target.starts_with(char::is_uppercase))
}

/// Leaves the text of each link to a Rust item, as in ``[`Order`]`` or `[an order](crate::Order)`.
pub fn without_links(line: &str) -> String {
    let (mut plain, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('[') {
        plain.push_str(before);
        let is_in_code = plain.matches('`').count() % 2 == 1;
        match item_link(after).filter(|_| !is_in_code) {
            Some((text, after)) => {
                plain.push_str(text);
                rest = after;
            }
            None => {
                plain.push('[');
                rest = after;
            }
        }
    }
    plain + rest
}

/// The text of the link whose `[` came just before, and what follows the link.
fn item_link(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = text.split_once(']')?;
    let is_code = label.len() > 2
        && label.starts_with('`')
        && label.ends_with('`')
        && label.matches('`').count() == 2;
    let target = match rest.chars().next() {
        Some('(') => rest[1..].split_once("())").or_else(|| rest[1..].split_once(')')),
        Some('[') => rest[1..].split_once(']'),
        _ => return is_code.then_some((label, rest)),
    };
    let (target, rest) = target?;
    (is_item_path(target) || is_code && !target.contains(['/', '.'])).then_some((label, rest))
}
