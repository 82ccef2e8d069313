//! Documents, and reading them from a folder.

use std::path::Path;

use typed_agent::{Error, ErrorKind};
use walkdir::{DirEntry, WalkDir};

const EXTENSIONS: [&str; 4] = ["md", "markdown", "mdx", "txt"];
const LARGEST_DOCUMENT: usize = 16 << 20;
const LONGEST_SOURCE: usize = 2000;

/// A text to search in, as Markdown or plain text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Document {
    /// Its unique name, such as a path or a URL. Hits carry it, and answers cite it.
    pub source: String,
    /// Up to 16 MiB.
    pub text: String,
}

impl Document {
    /// A document.
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), text: text.into() }
    }

    /// Reads the `.md`, `.markdown`, `.mdx` and `.txt` files in and below `folder`. Their sources
    /// are their paths in it.
    ///
    /// Hidden files and links are left out. A folder with no documents is an error, since to
    /// [`sync`](crate::DocumentIndex::sync) with it would empty an index.
    pub fn read_folder(folder: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        let folder = folder.as_ref();
        let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        let mut documents = Vec::new();
        for entry in
            entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = entry.map_err(|error| Error::new(ErrorKind::Storage, error.to_string()))?;
            if is_document(&entry) {
                documents
                    .push(Self::new(source_of(entry.path(), folder), read_text(entry.path())?));
            }
        }
        if documents.is_empty() {
            let message = format!(
                "{} is no folder with .md, .markdown, .mdx or .txt files",
                folder.display()
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(documents)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if !(1..=LONGEST_SOURCE).contains(&self.source.len()) {
            return Err(Error::new(
                ErrorKind::Config,
                format!("a source must have 1 to {LONGEST_SOURCE} bytes"),
            ));
        }
        check_size(&self.source, self.text.len() as u64)?;
        if self.text.contains('\0') || self.source.contains('\0') {
            return Err(Error::new(
                ErrorKind::Config,
                format!("{} is not text: it has a NUL byte", self.source),
            ));
        }
        Ok(())
    }
}

fn is_document(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    entry.file_type().is_file()
        && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// With `/` on every system, so that an index can move between them.
fn source_of(path: &Path, folder: &Path) -> String {
    let parts: Vec<_> = path
        .strip_prefix(folder)
        .unwrap_or(path)
        .iter()
        .map(|part| part.to_string_lossy())
        .collect();
    parts.join("/")
}

fn read_text(path: &Path) -> Result<String, Error> {
    let name = path.display().to_string();
    let unreadable =
        |error| Error::new(ErrorKind::Storage, format!("could not read {name}: {error}"));
    check_size(&name, path.metadata().map_err(unreadable)?.len())?;
    let bytes = std::fs::read(path).map_err(unreadable)?;
    // This follows a byte order mark, so it also reads UTF-16.
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::new(ErrorKind::Config, format!("{name} is not UTF-8; save it as UTF-8"))),
    }
}

fn check_size(name: &str, bytes: u64) -> Result<(), Error> {
    if bytes > LARGEST_DOCUMENT as u64 {
        let message =
            format!("{name} is larger than the limit of {} MiB; split it", LARGEST_DOCUMENT >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}
