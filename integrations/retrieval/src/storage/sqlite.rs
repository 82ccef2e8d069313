//! An index in a SQLite file: FTS5 for keywords, and sqlite-vec for distances.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::path::Path;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Result, TransactionBehavior, ffi, params};
use tokio::sync::Mutex;
use typed_agent::{Error, ErrorKind};

use super::{Entry, Pending, Storage, VectorKind, failure, off_runtime};
use crate::Hit;
use crate::passage::Digest;

/// For another process that is writing.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(crate) struct Sqlite(Arc<Mutex<Connection>>);

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self, Error> {
        // SQLite reads some relative paths, such as `:memory:`, as a database that is lost on
        // closing.
        let path = std::path::absolute(path).map_err(failure)?;
        let connection = off_runtime(move || {
            connect(&path).map_err(|error| {
                Error::new(
                    ErrorKind::Storage,
                    format!("could not open {}: {error}", path.display()),
                )
            })
        });
        Ok(Self(Arc::new(Mutex::new(connection.await?))))
    }

    fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Pending<'_, T> {
        Box::pin(async {
            let mut connection = self.0.clone().lock_owned().await;
            off_runtime(move || work(&mut connection).map_err(failure)).await
        })
    }

    fn in_transaction<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Pending<'_, T> {
        self.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        })
    }
}

fn connect(path: &Path) -> Result<Connection, Box<dyn std::error::Error>> {
    #[cfg(unix)]
    let is_new = !path.exists();
    let connection = Connection::open(path)?;
    // SQLite would let every user of the machine read the documents.
    #[cfg(unix)]
    if is_new {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    connection.busy_timeout(LONGEST_WAIT)?;
    // Pages of the default size would hold two vectors each, and waste a quarter of their space.
    connection.execute_batch("PRAGMA page_size = 16384; PRAGMA foreign_keys = ON;")?;
    add_vector_functions(&connection)?;
    Ok(connection)
}

/// To this connection alone, so that the program's other databases are left as they are.
#[expect(unsafe_code)]
fn add_vector_functions(connection: &Connection) -> Result<()> {
    type Init = unsafe extern "C" fn(
        *mut ffi::sqlite3,
        *mut *mut c_char,
        *const ffi::sqlite3_api_routines,
    ) -> c_int;
    let mut message = ptr::null_mut();
    // SAFETY: The crate declares the function without its parameters, which are those of every
    // SQLite extension. It is linked statically, and so does not read the table of routines. The
    // connection is open.
    let code = unsafe {
        let init =
            std::mem::transmute::<*const (), Init>(sqlite_vec::sqlite3_vec_init as *const ());
        let code = init(connection.handle(), &mut message, ptr::null());
        ffi::sqlite3_free(message.cast());
        code
    };
    if code == ffi::SQLITE_OK {
        Ok(())
    } else {
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None))
    }
}

impl Storage for Sqlite {
    fn vector_kind(&self) -> Pending<'_, Option<VectorKind>> {
        self.with(|connection| {
            if !is_created(connection)? {
                return Ok(None);
            }
            connection.query_one("SELECT embedder, dimensions FROM retrieval_settings", [], |row| {
                Ok(Some(VectorKind {
                    embedder: row.get(0)?,
                    dimensions: row.get::<_, u32>(1)? as usize,
                }))
            })
        })
    }

    fn create(&self, kind: VectorKind) -> Pending<'_, ()> {
        self.in_transaction(move |connection| {
            if !is_created(connection)? {
                connection.execute_batch(include_str!("sqlite.sql"))?;
                let settings = params![kind.embedder, kind.dimensions as i64];
                connection.execute("INSERT INTO retrieval_settings VALUES (?, ?)", settings)?;
            }
            Ok(())
        })
    }

    fn sources(&self) -> Pending<'_, Vec<String>> {
        self.with(|connection| {
            connection
                .prepare("SELECT source FROM retrieval_documents")?
                .query_map([], |row| row.get(0))?
                .collect()
        })
    }

    fn digests(&self, sources: Vec<String>) -> Pending<'_, HashMap<String, Digest>> {
        self.with(|connection| {
            let mut select =
                connection.prepare("SELECT digest FROM retrieval_documents WHERE source = ?")?;
            let mut digests = HashMap::new();
            for source in sources {
                if let Some(digest) = select.query_row([&source], |row| row.get(0)).optional()? {
                    digests.insert(source, digest);
                }
            }
            Ok(digests)
        })
    }

    fn vectors(&self, digests: Vec<Digest>) -> Pending<'_, HashMap<Digest, Vec<f32>>> {
        self.with(|connection| {
            let sql = "SELECT vector FROM retrieval_passages JOIN retrieval_vectors USING (id) WHERE digest = ?";
            let mut select = connection.prepare(sql)?;
            let mut vectors = HashMap::new();
            for digest in digests {
                if let Some(bytes) = select.query_row([digest], |row| row.get::<_, Vec<u8>>(0)).optional()? {
                    vectors.insert(digest, bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect());
                }
            }
            Ok(vectors)
        })
    }

    fn write(&self, entries: Vec<Entry>) -> Pending<'_, ()> {
        self.in_transaction(move |connection| {
            delete(connection, entries.iter().map(|entry| &entry.source))?;
            let mut add_document =
                connection.prepare("INSERT INTO retrieval_documents VALUES (?, ?)")?;
            let mut add_passage =
                connection.prepare("INSERT INTO retrieval_passages VALUES (NULL, ?, ?, ?, ?)")?;
            let mut add_vector =
                connection.prepare("INSERT INTO retrieval_vectors VALUES (?, ?)")?;
            let mut add_words = connection
                .prepare("INSERT INTO retrieval_words (rowid, section, text) VALUES (?, ?, ?)")?;
            for Entry { source, digest, passages } in &entries {
                add_document.execute(params![source, digest])?;
                for passage in passages {
                    let id = add_passage.insert(params![
                        source,
                        passage.section,
                        passage.text,
                        passage.digest
                    ])?;
                    add_vector.execute(params![id, as_bytes(&passage.vector)])?;
                    add_words.execute(params![id, passage.section, passage.text])?;
                }
            }
            Ok(())
        })
    }

    fn remove(&self, sources: Vec<String>) -> Pending<'_, usize> {
        self.in_transaction(move |connection| delete(connection, sources.iter()))
    }

    fn matching(&self, phrases: String, limit: usize) -> Pending<'_, Vec<Hit>> {
        let best = "SELECT rowid AS id, bm25(retrieval_words) AS place FROM retrieval_words \
            WHERE retrieval_words MATCH ? ORDER BY place LIMIT ?";
        self.with(move |connection| hits(connection, best, params![phrases, limit as i64]))
    }

    fn nearest(&self, vector: Vec<f32>, limit: usize) -> Pending<'_, Vec<Hit>> {
        // A vector of zeros has no direction, and so no distance.
        let best = "SELECT id, vec_distance_cosine(vector, ?) AS place FROM retrieval_vectors \
            ORDER BY place NULLS LAST LIMIT ?";
        self.with(move |connection| {
            hits(connection, best, params![as_bytes(&vector), limit as i64])
        })
    }
}

/// `Connection::table_exists` would miss a table that another connection has just made.
fn is_created(connection: &Connection) -> Result<bool> {
    connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'retrieval_settings'")?.exists([])
}

fn delete<'a>(connection: &Connection, sources: impl Iterator<Item = &'a String>) -> Result<usize> {
    let mut delete = connection.prepare("DELETE FROM retrieval_documents WHERE source = ?")?;
    sources.map(|source| delete.execute([source])).sum()
}

/// `best` selects an `id` and a `place` to sort by. Only those passages' text is read.
fn hits(connection: &Connection, best: &str, parameters: impl Params) -> Result<Vec<Hit>> {
    let sql = format!(
        "SELECT source, section, text FROM ({best}) JOIN retrieval_passages USING (id) ORDER BY place NULLS LAST, id"
    );
    let hit = |row: &rusqlite::Row<'_>| {
        Ok(Hit { source: row.get(0)?, section: row.get(1)?, text: row.get(2)? })
    };
    connection.prepare(&sql)?.query_map(parameters, hit)?.collect()
}

fn as_bytes(vector: &[f32]) -> &[u8] {
    bytemuck::cast_slice(vector)
}
