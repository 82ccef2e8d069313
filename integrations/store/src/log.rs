//! A list of JSON records that only grows. Conversations and workflows are each one of these.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;
use typed_agent::run::FormatVersion;

use crate::database::{Database, on_pool};
use crate::{Listing, StoreError};

pub(crate) const LONGEST_ID: usize = 512;
const FORMAT: i64 = FormatVersion::CURRENT as i64;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Conversation,
    Workflow,
    Notes,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Conversation => "conversation",
            Self::Workflow => "workflow",
            Self::Notes => "notes",
        }
    }
}

/// The end of a log, as this writer last saw it.
pub(crate) struct Log {
    database: Database,
    kind: Kind,
    id: String,
    /// Tells this log from a later one of the same id. `None` before the first record.
    key: Option<i64>,
    length: i64,
    bookmark: Bookmark,
}

/// The last records that a reader has seen, by which it knows the log again.
#[derive(Clone, Default)]
pub(crate) struct Bookmark {
    position: usize,
    /// Of the record at that position, and of those after it.
    checksums: Vec<i64>,
    /// Of all the records up to the last of those.
    pub bytes: usize,
}

impl Bookmark {
    fn end(&self) -> usize {
        self.position + self.checksums.len()
    }

    fn starts(&self, rows: &[Row]) -> bool {
        let found = rows.iter().take(self.checksums.len()).map(|(.., checksum, _)| *checksum);
        found.eq(self.checksums.iter().copied().map(Some))
    }
}

/// A log's key and length, and a record's position, format, checksum and body.
type Row = (i64, i64, Option<i64>, Option<i64>, Option<i64>, Option<String>);

impl Log {
    pub async fn load<T: DeserializeOwned>(
        database: &Database,
        kind: Kind,
        id: &str,
    ) -> Result<(Self, Vec<T>), StoreError> {
        Self::load_after(database, kind, id, Bookmark::default()).await
    }

    /// Gives the records after the bookmark, or all of them if the log is no longer the one that was
    /// read, as after a restored backup.
    pub async fn load_after<T: DeserializeOwned>(
        database: &Database,
        kind: Kind,
        id: &str,
        mut bookmark: Bookmark,
    ) -> Result<(Self, Vec<T>), StoreError> {
        check_id(id)?;
        let mut rows = rows_from(database, kind, id, bookmark.position as i64).await?;
        if !bookmark.starts(&rows) {
            bookmark = Bookmark::default();
            rows = rows_from(database, kind, id, 0).await?;
        }
        let (key, length) =
            rows.first().map_or((None, 0), |(key, length, ..)| (Some(*key), *length));
        let (start, rows) = (bookmark.end(), &rows[bookmark.checksums.len()..]);
        let mut log =
            Self { database: database.clone(), kind, id: id.to_owned(), key, length, bookmark };
        let records: Vec<T> =
            (start..).zip(rows).map(|(at, row)| log.read(at, row)).collect::<Result<_, _>>()?;
        let end = start + records.len();
        if end as i64 != length {
            return Err(log.damaged(end, format!("there should be {length} records")));
        }
        Ok((log, records))
    }

    /// Marks what was loaded, by the records from `position` on. That one must be like no other.
    pub fn take_bookmark(&mut self, position: usize) -> Bookmark {
        let mut bookmark = std::mem::take(&mut self.bookmark);
        bookmark.checksums.drain(..position - bookmark.position);
        Bookmark { position, ..bookmark }
    }

    fn read<T: DeserializeOwned>(&mut self, expected: usize, row: &Row) -> Result<T, StoreError> {
        let &(_, _, Some(position), Some(format), Some(stored_checksum), Some(ref body)) = row
        else {
            return Err(self.damaged(expected, "it is missing"));
        };
        if position != expected as i64 {
            return Err(self.damaged(expected, "it is missing"));
        }
        if format > FORMAT {
            return Err(StoreError::Newer(format!(
                "record {position} of {:?}, in format {format},",
                self.id
            )));
        }
        if format < 1 || stored_checksum != checksum(body) {
            return Err(self.damaged(expected, "its format or checksum is wrong"));
        }
        self.bookmark.bytes += body.len();
        self.bookmark.checksums.push(stored_checksum);
        // Writing has no limit on nesting, and whatever was written must be read.
        let mut json = serde_json::Deserializer::from_str(body);
        json.disable_recursion_limit();
        T::deserialize(&mut json).map_err(|error| self.damaged(expected, error))
    }

    /// Commits these records together, unless the log has changed since this writer saw it.
    pub async fn append(&mut self, records: &[impl Serialize + Sync]) -> Result<(), StoreError> {
        const CREATE: &str =
            "INSERT INTO typed_agent_logs (kind, id, records, created_ms, updated_ms)
            VALUES ($1, $2, $3, $4, $4) ON CONFLICT DO NOTHING RETURNING log";
        const EXTEND: &str = "UPDATE typed_agent_logs SET records = $3, updated_ms = $4
            WHERE log = $1 AND records = $2 RETURNING log";
        const INSERT: &str = "INSERT INTO typed_agent_records (log, position, format, checksum, body) VALUES ($1, $2, $3, $4, $5)";
        let bodies = records.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>();
        let bodies = bodies.map_err(StoreError::database)?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let (kind, id, key) = (self.kind, self.id.clone(), self.key);
        let (old_length, new_length) = (self.length, self.length + bodies.len() as i64);
        let key = on_pool!(&self.database, |pool| async {
            let mut transaction = pool.begin().await?;
            let claim = match key {
                None => sqlx::query_scalar(CREATE).bind(kind.name()).bind(id),
                Some(key) => sqlx::query_scalar(EXTEND).bind(key).bind(old_length),
            };
            let Some::<i64>(key) =
                claim.bind(new_length).bind(now).fetch_all(&mut *transaction).await?.pop()
            else {
                return transaction.rollback().await.map(|()| None);
            };
            for (position, body) in (old_length..).zip(bodies) {
                let insert = sqlx::query(INSERT)
                    .bind(key)
                    .bind(position)
                    .bind(FORMAT)
                    .bind(checksum(&body))
                    .bind(body);
                insert.execute(&mut *transaction).await?;
            }
            transaction.commit().await.map(|()| Some(key))
        })?;
        self.key = Some(key.ok_or_else(|| self.conflict())?);
        self.length = new_length;
        Ok(())
    }

    /// Like `append`, for a writer that counts positions itself.
    pub async fn append_at(
        &mut self,
        position: u64,
        records: &[impl Serialize + Sync],
    ) -> Result<(), StoreError> {
        if position == self.len() { self.append(records).await } else { Err(self.conflict()) }
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn len(&self) -> u64 {
        self.length as u64
    }

    fn conflict(&self) -> StoreError {
        StoreError::Conflict(self.id.clone())
    }

    pub fn damaged(&self, position: usize, reason: impl ToString) -> StoreError {
        StoreError::Damaged {
            id: self.id.clone(),
            position: position as u64,
            reason: reason.to_string(),
        }
    }
}

async fn rows_from(
    database: &Database,
    kind: Kind,
    id: &str,
    position: i64,
) -> Result<Vec<Row>, StoreError> {
    // One statement, so that it sees one moment.
    const LOAD: &str = "SELECT l.log, l.records, r.position, r.format, r.checksum, r.body
        FROM typed_agent_logs l LEFT JOIN typed_agent_records r ON r.log = l.log AND r.position >= $3
        WHERE l.kind = $1 AND l.id = $2 ORDER BY r.position";
    let id = id.to_owned();
    on_pool!(database, |pool| sqlx::query_as(LOAD)
        .bind(kind.name())
        .bind(id)
        .bind(position)
        .fetch_all(pool))
}

pub(crate) async fn list(
    database: &Database,
    kind: Kind,
    after: Option<&str>,
    limit: u32,
) -> Result<Vec<Listing>, StoreError> {
    const LIST: &str = "SELECT id, created_ms, updated_ms FROM typed_agent_logs WHERE kind = $1 AND id > $2 ORDER BY id LIMIT $3";
    after.map(check_id).transpose()?;
    let (after, limit) = (after.unwrap_or_default().to_owned(), i64::from(limit));
    let rows: Vec<(String, i64, i64)> = on_pool!(database, |pool| sqlx::query_as(LIST)
        .bind(kind.name())
        .bind(after)
        .bind(limit)
        .fetch_all(pool))?;
    let listing =
        |(id, created, updated)| Listing { id, created: time(created), updated: time(updated) };
    Ok(rows.into_iter().map(listing).collect())
}

pub(crate) async fn delete(database: &Database, kind: Kind, id: &str) -> Result<bool, StoreError> {
    const DELETE: &str = "DELETE FROM typed_agent_logs WHERE kind = $1 AND id = $2";
    check_id(id)?;
    let id = id.to_owned();
    on_pool!(database, |pool| async {
        Ok(sqlx::query(DELETE).bind(kind.name()).bind(id).execute(pool).await?.rows_affected() > 0)
    })
}

/// PostgreSQL can hold no NUL in text, and can index only short keys.
fn check_id(id: &str) -> Result<(), StoreError> {
    let is_valid = (1..=LONGEST_ID).contains(&id.len()) && !id.contains('\0');
    is_valid.then_some(()).ok_or(StoreError::InvalidId)
}

fn checksum(body: &str) -> i64 {
    crc32fast::hash(body.as_bytes()).into()
}

fn time(milliseconds: i64) -> SystemTime {
    UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds.max(0) as u64)).unwrap_or(UNIX_EPOCH)
}
