//! Splits a document into passages.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use sha2::{Digest as _, Sha256};
use text_splitter::MarkdownSplitter;

/// In characters. English of this length is about the 256 tokens that small embedding models read
/// at once.
const LONGEST_PASSAGE: usize = 1000;
/// In bytes. Each passage repeats the headings above it.
const LONGEST_HEADING: usize = 120;
/// In bytes. The splitter's time grows with the square of what it is given.
const LONGEST_STRETCH: usize = 32 << 10;

pub(crate) type Digest = [u8; 32];

pub(crate) fn digest(text: &str) -> Digest {
    Sha256::digest(text).into()
}

pub(crate) struct Passage {
    pub section: String,
    pub text: String,
    /// Of what is embedded. Passages with the same digest have the same vector.
    pub digest: Digest,
    /// Empty until it has been made or found.
    pub vector: Vec<f32>,
}

impl Passage {
    fn new(section: &str, text: &str) -> Self {
        let mut passage = Self {
            section: section.into(),
            text: text.into(),
            digest: Digest::default(),
            vector: vec![],
        };
        passage.digest = digest(&passage.text_to_embed());
        passage
    }

    /// A passage often leaves its subject to its headings.
    pub fn text_to_embed(&self) -> String {
        if self.section.is_empty() {
            self.text.clone()
        } else {
            format!("{}\n\n{}", self.section, self.text)
        }
    }
}

/// No passage crosses a heading, so an edit changes only the passages of its own section.
pub(crate) fn split(document: &str) -> Vec<Passage> {
    let document = document.replace("\r\n", "\n");
    let headings = headings(&document);
    let end_of = |index: usize| headings.get(index).map_or(document.len(), |next| next.start);

    let mut passages = split_section("", &document[..end_of(0)]);
    let mut above: Vec<&Heading> = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        above.retain(|outer| outer.level < heading.level);
        above.push(heading);
        let section =
            above.iter().map(|heading| heading.short_title()).collect::<Vec<_>>().join(" > ");

        let body = &document[heading.end..end_of(index + 1)];
        let has_subsections =
            headings.get(index + 1).is_some_and(|next| next.level > heading.level);
        // The heading stays in the text where no section's name would carry all of it.
        let keeps_heading =
            heading.title.len() > LONGEST_HEADING || (body.trim().is_empty() && !has_subsections);
        let text = if keeps_heading { &document[heading.start..end_of(index + 1)] } else { body };
        passages.extend(split_section(&section, text));
    }
    passages
}

fn split_section(section: &str, mut text: &str) -> Vec<Passage> {
    let splitter = MarkdownSplitter::new(LONGEST_PASSAGE);
    let mut passages = Vec::new();
    while !text.is_empty() {
        let (stretch, rest) = text.split_at(end_of_stretch(text));
        passages.extend(splitter.chunks(stretch).map(|text| Passage::new(section, text)));
        text = rest;
    }
    passages
}

fn end_of_stretch(text: &str) -> usize {
    if text.len() <= LONGEST_STRETCH {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(LONGEST_STRETCH)];
    let after_last = |gap: &str| Some(most.rfind(gap)? + gap.len());
    ["\n\n", "\n", " "].into_iter().find_map(after_last).unwrap_or(most.len())
}

struct Heading {
    level: HeadingLevel,
    title: String,
    start: usize,
    end: usize,
}

impl Heading {
    fn short_title(&self) -> &str {
        &self.title[..self.title.floor_char_boundary(LONGEST_HEADING)]
    }
}

fn headings(document: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut open = None;
    // Without this option, the line that ends front matter would underline a heading.
    for (event, range) in
        Parser::new_ext(document, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                open = Some(Heading {
                    level,
                    title: String::new(),
                    start: range.start,
                    end: range.end,
                });
            }
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.title.push_str(&text),
            (Event::SoftBreak | Event::HardBreak, Some(heading)) => heading.title.push(' '),
            (Event::End(TagEnd::Heading(_)), _) => headings.extend(open.take()),
            _ => {}
        }
    }
    headings
}
