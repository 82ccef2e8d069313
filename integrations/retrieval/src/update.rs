//! Brings an index up to date, and embeds only what is new to it.

use std::collections::{BTreeMap, HashMap, HashSet};

use typed_agent::embedding::Purpose;
use typed_agent::{Error, ErrorKind};

use crate::passage::{self, Digest};
use crate::storage::{Entry, off_runtime};
use crate::{Document, DocumentIndex};

/// Documents are saved in batches of about this much text, which is all that an interruption loses.
const BATCH_BYTES: usize = 128 << 10;

/// What an update did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// Documents that were new or had changed.
    pub written: usize,
    /// Documents that were in the index as they are.
    pub unchanged: usize,
    /// Documents that were taken out.
    pub removed: usize,
    /// Passages that had to be embedded.
    pub embedded: usize,
}

impl DocumentIndex {
    /// Makes the index hold these documents and no others.
    pub async fn sync(
        &self,
        documents: impl IntoIterator<Item = Document>,
    ) -> Result<Changes, Error> {
        let documents = Vec::from_iter(documents);
        let kept: HashSet<_> = documents.iter().map(|document| document.source.clone()).collect();
        // Removal comes last, so that a document that was renamed finds its vectors.
        let changes = self.insert(documents).await?;
        let mut gone = self.storage.sources().await?;
        gone.retain(|source| !kept.contains(source));
        Ok(Changes { removed: self.storage.remove(gone).await?, ..changes })
    }

    /// Adds these documents, in place of any with the same source. A search sees each whole or not
    /// at all.
    pub async fn insert(
        &self,
        documents: impl IntoIterator<Item = Document>,
    ) -> Result<Changes, Error> {
        let documents = Vec::from_iter(documents);
        check_all(&documents)?;
        let mut changes = Changes::default();
        for batch in batches(documents) {
            let stored = self
                .storage
                .digests(batch.iter().map(|document| document.source.clone()).collect())
                .await?;
            let size = batch.len();
            let mut entries = off_runtime(move || Ok(split_changed(batch, &stored))).await?;
            changes.unchanged += size - entries.len();
            changes.written += entries.len();
            if !entries.is_empty() {
                changes.embedded += self.fill_in_vectors(&mut entries).await?;
                self.storage.write(entries).await?;
            }
        }
        Ok(changes)
    }

    /// Takes a document out. Returns whether it was there.
    pub async fn remove(&self, source: &str) -> Result<bool, Error> {
        Ok(self.storage.remove(vec![source.to_owned()]).await? > 0)
    }

    /// Returns how many had to be made.
    async fn fill_in_vectors(&self, entries: &mut [Entry]) -> Result<usize, Error> {
        let passages = || entries.iter().flat_map(|entry| &entry.passages);
        let mut vectors =
            self.storage.vectors(passages().map(|passage| passage.digest).collect()).await?;

        let missing = passages().filter(|passage| !vectors.contains_key(&passage.digest));
        let missing: BTreeMap<_, _> =
            missing.map(|passage| (passage.digest, passage.text_to_embed())).collect();
        let (digests, texts): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
        if !texts.is_empty() {
            vectors.extend(digests.into_iter().zip(self.embed(&texts, Purpose::Document).await?));
        }

        for passage in entries.iter_mut().flat_map(|entry| &mut entry.passages) {
            passage.vector.clone_from(&vectors[&passage.digest]);
        }
        Ok(texts.len())
    }
}

/// Before anything is written, so that a mistake changes nothing.
fn check_all(documents: &[Document]) -> Result<(), Error> {
    let mut sources = HashSet::new();
    for document in documents {
        document.check()?;
        if !sources.insert(&document.source) {
            return Err(Error::new(
                ErrorKind::Config,
                format!("two documents have the source {}", document.source),
            ));
        }
    }
    Ok(())
}

fn batches(documents: Vec<Document>) -> impl Iterator<Item = Vec<Document>> {
    let mut documents = documents.into_iter();
    std::iter::from_fn(move || {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(document) = documents.next()
        {
            bytes += document.text.len();
            batch.push(document);
        }
        (!batch.is_empty()).then_some(batch)
    })
}

fn split_changed(documents: Vec<Document>, stored: &HashMap<String, Digest>) -> Vec<Entry> {
    let changed = documents.into_iter().filter_map(|Document { source, text }| {
        let digest = passage::digest(&text);
        (stored.get(&source) != Some(&digest)).then(|| Entry {
            source,
            digest,
            passages: passage::split(&text),
        })
    });
    changed.collect()
}
