//! The embedded store.

mod file;
mod hosts;
mod rows;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, TransactionBehavior};

use self::hosts::Hosts;
use self::rows::{Appender, RUN, delete_unused, run_info};
use super::{Append, Claim, News, Query, RunInfo, Store, StoreError};
use crate::Name;

type Stored<T> = Result<T, StoreError>;

/// Keeps runs in one SQLite file, in WAL mode and with a full sync at each commit. Only its owner can read it.
///
/// Processes on one machine may share it. It does not work on a network filesystem.
///
/// ```no_run
/// use stepwell::{Engine, store::Sqlite};
///
/// # async fn example() -> Result<(), stepwell::Error> {
/// let engine = Engine::builder().store(Sqlite::open("runs.db")?).build()?;
/// let workflow = engine.load("steps/approval").await?;
/// workflow.recover().await?;
/// # Ok(())
/// # }
/// ```
pub struct Sqlite {
    path: PathBuf,
    connection: Mutex<Connection>,
    hosts: Hosts,
    /// The last commit that is no news.
    seen: AtomicI64,
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Said(String),
}

impl Sqlite {
    /// Opens the file at `path`, or `runs.db` in it if it is a folder. One that does not exist is made.
    pub fn open(path: impl AsRef<Path>) -> Stored<Self> {
        let path = file_at(path.as_ref());
        let open = || {
            let connection = file::open(&std::path::absolute(&path)?)?;
            // Every host must find the same folder, by whatever link it came.
            let path = path.canonicalize()?;
            Self::new(Hosts::join(beside(&path, "-hosts"))?, path, connection)
        };
        open().map_err(|trouble| explain(&path, &trouble))
    }

    /// A store that lasts only as long as the process: for a run's history, forks and export, with no file.
    pub fn in_memory() -> Stored<Self> {
        let path = Path::new(":memory:");
        let open = || Self::new(Hosts::alone(), path.into(), file::prepare(Connection::open_in_memory()?)?);
        open().map_err(|trouble| explain(path, &trouble))
    }

    /// The files that a store at `path` has, whether or not there is one.
    pub fn files_of(path: impl AsRef<Path>) -> Vec<PathBuf> {
        let path = file_at(path.as_ref());
        let path = path.canonicalize().unwrap_or(path);
        ["", "-wal", "-shm", "-journal", "-hosts"].map(|suffix| beside(&path, suffix)).into()
    }

    fn new(hosts: Hosts, path: PathBuf, connection: Connection) -> Result<Self, Trouble> {
        let seen = AtomicI64::new(connection.query_row("SELECT last FROM commits", [], |row| row.get(0))?);
        Ok(Self { path, connection: Mutex::new(connection), hosts, seen })
    }

    fn rows<T>(&self, sql: &str, with: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Stored<Vec<T>> {
        let connection = self.connection.lock();
        let rows = connection.prepare_cached(sql).and_then(|mut statement| statement.query_map(with, read)?.collect());
        rows.map_err(|error| explain(&self.path, &error.into()))
    }

    /// In many commits: the pages that move pass through the log, which a full disk has little room for, and other hosts
    /// wait for the lock only so long.
    fn give_back_room(&self) -> Stored<()> {
        const PAGES: usize = 1000;
        // It gives a row for each page.
        while self.rows(&format!("PRAGMA incremental_vacuum({PAGES})"), [], |_| Ok(()))?.len() == PAGES {}
        self.rows("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())).map(drop)
    }

    fn write<T>(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Stored<T> {
        let mut connection = self.connection.lock();
        let written = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let output = change(&transaction)?;
            transaction.commit().map(|()| output)
        });
        written.map_err(|error| explain(&self.path, &error.into()))
    }
}

impl Store for Sqlite {
    fn append(&self, appends: &[Append]) -> Stored<Vec<bool>> {
        let (made, version) = self.write(|connection| {
            let mut appender = Appender::new(connection, &self.hosts.own)?;
            Ok((appends.iter().map(|append| appender.append(append)).collect::<Result<_, _>>()?, appender.version))
        })?;
        self.seen.compare_exchange(version - 1, version, Relaxed, Relaxed).ok();
        Ok(made)
    }

    fn run(&self, id: &str) -> Stored<Option<RunInfo>> {
        Ok(self.rows(&format!("SELECT {RUN} FROM runs WHERE id = ?"), [id], run_info)?.pop())
    }

    fn runs(&self, Query { workflow, status, before, prefix, most }: &Query) -> Stored<Vec<RunInfo>> {
        // Two texts, so that each has its own plan. No id has the last character.
        let range = if prefix.is_some() { "id >= ?5 AND id < ?5 || char(1114111) AND +" } else { "?5 IS NULL AND " };
        let sql = format!(
            "SELECT {RUN} FROM runs WHERE {range}number < iif(?1 IS NULL, 1 << 62, (SELECT number FROM runs WHERE id = ?1))
                AND workflow = coalesce(?2, workflow) AND status = coalesce(?3, status) ORDER BY {}number DESC LIMIT ?4",
            if prefix.is_some() { "+" } else { "" }
        );
        let status = status.map(|status| status.to_string());
        self.rows(&sql, (before, workflow, status, most.map_or(-1, i64::from), prefix), run_info)
    }

    fn chunks(&self, id: &str, from: u64, most: usize) -> Stored<Vec<Vec<u8>>> {
        let sql = "SELECT body FROM chunks WHERE run = (SELECT number FROM runs WHERE id = ?) AND first >= ?
            ORDER BY first LIMIT ?";
        self.rows(sql, (id, from.cast_signed(), most as i64), |row| row.get(0))
    }

    fn snapshot(&self, id: &str) -> Stored<Option<(u64, Vec<u8>)>> {
        let sql = "SELECT records, body FROM snapshots WHERE run = (SELECT number FROM runs WHERE id = ?)";
        Ok(self.rows(sql, [id], |row| Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get(1)?)))?.pop())
    }

    fn blob(&self, digest: &[u8; 32]) -> Stored<Option<Vec<u8>>> {
        Ok(self.rows("SELECT body FROM blobs WHERE digest = ?", [digest], |row| row.get(0))?.pop())
    }

    fn claim(&self, id: &str) -> Stored<Claim> {
        self.write(|connection| {
            let mut owner = connection.prepare_cached("SELECT owner FROM runs WHERE id = ?")?;
            let Some(owner) = owner.query_row([id], |row| row.get::<_, Option<String>>(0)).optional()? else {
                return Ok(Claim::Missing);
            };
            let other = owner.filter(|owner| *owner != self.hosts.own);
            if other.as_ref().is_some_and(|other| self.hosts.is_alive(other)) {
                return Ok(Claim::Busy);
            }
            let sql = format!(
                "UPDATE runs SET owner = ?, deaths = deaths + (? AND status = 'running') WHERE id = ? RETURNING {RUN}"
            );
            let run = connection.prepare_cached(&sql)?.query_row((&self.hosts.own, other.is_some(), id), run_info)?;
            Ok(Claim::Claimed(Box::new(run)))
        })
    }

    fn release(&self, id: &str) -> Stored<()> {
        let sql = "UPDATE runs SET owner = NULL WHERE id = ? AND owner = ?";
        self.write(|connection| connection.execute(sql, (id, &self.hosts.own)).map(drop))
    }

    fn delete(&self, ids: &[Name]) -> Stored<Vec<Name>> {
        let deleted = self.write(|connection| {
            let (mut deleted, mut blobs) = (Vec::new(), BTreeSet::new());
            for id in ids {
                let sql = "SELECT number, owner FROM runs WHERE id = ? AND status NOT IN ('running', 'waiting')";
                let run = connection.prepare_cached(sql)?.query_row([id], |row| <(i64, Option<String>)>::try_from(row));
                let Some((run, _)) = run.optional()?.filter(|(_, owner)| owner.iter().all(|o| !self.hosts.is_alive(o)))
                else {
                    continue;
                };
                for table in ["chunks WHERE run", "snapshots WHERE run", "runs WHERE number"] {
                    connection.prepare_cached(&format!("DELETE FROM {table} = ?"))?.execute([run])?;
                }
                let mut uses = connection.prepare_cached("DELETE FROM uses WHERE run = ? RETURNING blob")?;
                blobs.extend(uses.query_map([run], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?);
                deleted.push(id.clone());
            }
            delete_unused(connection, blobs)?;
            Ok(deleted)
        })?;
        // The runs are gone whether or not this succeeds, and later runs use the pages that it leaves.
        if !deleted.is_empty() {
            self.give_back_room().ok();
        }
        Ok(deleted)
    }

    fn post(&self, id: &str, body: &[u8]) -> Stored<u64> {
        self.write(|connection| {
            let mut senders = connection.prepare("SELECT DISTINCT sender FROM messages")?;
            let senders = senders.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
            for dead in senders.iter().filter(|sender| !self.hosts.is_alive(sender)) {
                connection.execute("DELETE FROM messages WHERE sender = ?", [dead])?;
            }
            let mut insert = connection.prepare("INSERT INTO messages (run, sender, body) VALUES (?, ?, ?)")?;
            insert.insert((id, &self.hosts.own, body)).map(i64::cast_unsigned)
        })
    }

    fn is_replied(&self, message: u64) -> Stored<bool> {
        let sql = "SELECT 1 FROM messages WHERE number = ? AND reply IS NOT NULL";
        Ok(!self.rows(sql, [message.cast_signed()], |_| Ok(()))?.is_empty())
    }

    fn withdraw(&self, message: u64) -> Stored<Option<Vec<u8>>> {
        let sql = "DELETE FROM messages WHERE number = ? RETURNING reply";
        self.write(|connection| {
            connection.query_row(sql, [message.cast_signed()], |row| row.get(0)).optional().map(Option::flatten)
        })
    }

    fn news(&self) -> Stored<News> {
        let sql = format!("SELECT {RUN}, version FROM runs WHERE version > ?");
        let changed = self.rows(&sql, [self.seen.load(Relaxed)], |row| Ok((run_info(row)?, row.get::<_, i64>(12)?)))?;
        self.seen.fetch_max(changed.iter().map(|(_, version)| *version).max().unwrap_or(0), Relaxed);
        let sql = "SELECT messages.number, run, body, sender FROM messages CROSS JOIN runs ON id = run
            WHERE reply IS NULL AND owner = ? ORDER BY messages.number";
        let messages = self.rows(sql, [&self.hosts.own], |row| <(i64, Name, Vec<u8>, String)>::try_from(row))?;
        let from_alive = messages.into_iter().filter(|(.., sender)| self.hosts.is_alive(sender));
        Ok(News {
            changed: changed.into_iter().map(|(run, _)| run).collect(),
            messages: from_alive.map(|(number, run, body, _)| (number.cast_unsigned(), run, body)).collect(),
        })
    }

    fn files(&self) -> Vec<PathBuf> {
        Self::files_of(&self.path)
    }
}

impl std::fmt::Debug for Sqlite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sqlite").field(&self.path).finish()
    }
}

fn file_at(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("runs.db") } else { path.into() }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn explain(path: &Path, trouble: &Trouble) -> StoreError {
    let code = if let Trouble::Sqlite(error) = trouble { error.sqlite_error_code() } else { None };
    let reason = match (trouble, code) {
        (Trouble::Said(reason), _) => reason.clone(),
        (_, Some(ErrorCode::NotADatabase)) => "is not a Stepwell store, or is damaged. Give another path".into(),
        (_, Some(ErrorCode::DatabaseCorrupt)) => "is damaged. Restore it from a backup, or give another path".into(),
        (_, Some(ErrorCode::DiskFull)) => "cannot grow: the disk is full. Make room, and resume the run".into(),
        (_, Some(ErrorCode::DatabaseBusy)) => {
            "has been locked by another program for 30 s. Close that, and resume the run".into()
        }
        (_, Some(ErrorCode::ReadOnly)) => "is read-only. You must be able to write to it and to its folder".into(),
        (_, Some(ErrorCode::SystemIoFailure)) => {
            format!(
                "cannot be read or written: {trouble}. If the disk or a quota is full, make room and resume the run"
            )
        }
        _ => format!("cannot be used: {trouble}"),
    };
    StoreError(format!("the store `{}` {reason}", path.display()))
}
