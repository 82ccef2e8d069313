//! Markdown as a flat list from which the page makes elements. It never passes through HTML.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// Past this depth nothing is marked up, so that no text can make the page's tree too deep.
const DEEPEST: usize = 32;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Token {
    Text(String),
    Open {
        tag: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        href: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<u64>,
    },
    Close,
}

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let (mut tokens, mut depth) = (Vec::new(), 0);
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(tag) => {
                depth += 1;
                tokens.extend((depth <= DEEPEST).then(|| open(&tag)));
            }
            Event::End(_) => {
                tokens.extend((depth <= DEEPEST).then_some(Token::Close));
                depth -= 1;
            }
            Event::Code(code) => {
                tokens.extend([plain("code"), Token::Text(code.into_string()), Token::Close]);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                tokens.push(Token::Text(text.into_string()));
            }
            Event::SoftBreak | Event::HardBreak => tokens.extend([plain("br"), Token::Close]),
            Event::Rule => tokens.extend([plain("hr"), Token::Close]),
            _ => {}
        }
    }
    tokens
}

fn open(tag: &Tag<'_>) -> Token {
    plain(match tag {
        // An image is a link: loading it would send whatever the model put in its address.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_web(dest_url) => {
            return Token::Open { tag: "a", href: Some(dest_url.to_string()), start: None };
        }
        Tag::List(start @ Some(_)) => return Token::Open { tag: "ol", href: None, start: *start },
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph => "p",
        Tag::Heading { .. } => "h3",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    })
}

fn plain(tag: &'static str) -> Token {
    Token::Open { tag, href: None, start: None }
}

fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}
