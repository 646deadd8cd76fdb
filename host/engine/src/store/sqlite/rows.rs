//! Runs and appends as rows.

use std::collections::{BTreeSet, HashMap};

use rusqlite::types::Type;
use rusqlite::{Connection, Error, OptionalExtension, Result, Row, params};
use serde::de::DeserializeOwned;

use crate::Timestamp;
use crate::store::{Append, Blob, RunInfo};

/// The columns that [`run_info`] reads.
pub const RUN: &str = "id, workflow, status, started, updated, wakes, labels, records, entries, bytes, deaths, plan";

pub fn run_info(row: &Row) -> Result<RunInfo> {
    fn parse<T: DeserializeOwned>(column: usize, text: &str) -> Result<T> {
        serde_json::from_str(text).map_err(|error| Error::FromSqlConversionFailure(column, Type::Text, error.into()))
    }
    let count = |column| row.get(column).map(i64::cast_unsigned);
    Ok(RunInfo {
        id: row.get(0)?,
        workflow: row.get(1)?,
        status: parse(2, &format!("{:?}", row.get::<_, String>(2)?))?,
        started: Timestamp(count(3)?),
        updated: Timestamp(count(4)?),
        wakes: row.get::<_, Option<i64>>(5)?.map(|at| Timestamp(at.cast_unsigned())),
        labels: parse(6, &row.get::<_, String>(6)?)?,
        records: count(7)?,
        entries: count(8)?,
        bytes: count(9)?,
        deaths: row.get(10)?,
        plan: row.get(11)?,
    })
}

/// Deletes those of `blobs` that no run refers to.
pub fn delete_unused(connection: &Connection, mut blobs: BTreeSet<i64>) -> Result<()> {
    // There is no index by blob. But most runs refer only to code, and so do the newest, which ends the search.
    let mut statement = connection.prepare_cached("SELECT blob FROM uses ORDER BY run DESC")?;
    let mut uses = statement.query([])?;
    while !blobs.is_empty()
        && let Some(row) = uses.next()?
    {
        blobs.remove(&row.get(0)?);
    }
    let mut delete = connection.prepare_cached("DELETE FROM blobs WHERE number = ?")?;
    blobs.into_iter().try_for_each(|blob| delete.execute([blob]).map(drop))
}

/// Writes the appends of one transaction.
pub struct Appender<'a> {
    connection: &'a Connection,
    host: &'a str,
    pub version: i64,
    /// Most runs of a batch refer to the same code.
    blobs: HashMap<[u8; 32], i64>,
}

impl<'a> Appender<'a> {
    pub fn new(connection: &'a Connection, host: &'a str) -> Result<Self> {
        connection.prepare_cached("UPDATE commits SET last = last + 1")?.execute([])?;
        let version = connection.prepare_cached("SELECT last FROM commits")?.query_row([], |row| row.get(0))?;
        Ok(Self { connection, host, version, blobs: HashMap::new() })
    }

    pub fn append(&mut self, append: &Append) -> Result<bool> {
        let Some(run) = self.write_run(append)? else { return Ok(false) };
        let statement = |sql| self.connection.prepare_cached(sql);
        let (from, records) = (append.from.cast_signed(), append.run.records.cast_signed());
        if from < records {
            statement("INSERT INTO chunks VALUES (?, ?, ?)")?.execute((run, from, &append.chunk))?;
        }
        if let Some(snapshot) = &append.snapshot {
            statement("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)")?.execute((run, records, snapshot))?;
        }
        for (message, reply) in &append.replies {
            statement("UPDATE messages SET reply = ? WHERE number = ?")?.execute((reply, message.cast_signed()))?;
        }
        for blob in &append.blobs {
            let blob = self.keep(blob)?;
            self.connection.prepare_cached("INSERT OR IGNORE INTO uses VALUES (?, ?)")?.execute((run, blob))?;
        }
        Ok(true)
    }

    /// The run's number, unless the append is refused.
    fn write_run(&self, Append { run, from, release, .. }: &Append) -> Result<Option<i64>> {
        let statement = |sql: &str| self.connection.prepare_cached(sql);
        let [started, updated, records, entries, bytes] =
            [run.started.0, run.updated.0, run.records, run.entries, run.bytes].map(u64::cast_signed);
        let (status, wakes) = (run.status.to_string(), run.wakes.map(|at| at.0.cast_signed()));
        let owner = (!release).then_some(self.host);
        let changing = params![status, updated, wakes, records, entries, bytes, run.deaths, owner, self.version];
        if *from == 0 {
            let labels = serde_json::json!(run.labels).to_string();
            let insert = "INSERT OR IGNORE INTO runs (status, updated, wakes, records, entries, bytes, deaths, owner,
                version, id, workflow, started, labels, plan) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
            let made = statement(insert)?
                .execute(&*[changing, params![run.id, run.workflow, started, labels, run.plan]].concat())?;
            return Ok((made == 1).then(|| self.connection.last_insert_rowid()));
        }
        let mut find = statement("SELECT number FROM runs WHERE id = ? AND owner = ? AND records = ?")?;
        let number: Option<i64> =
            find.query_row((&run.id, self.host, from.cast_signed()), |row| row.get(0)).optional()?;
        let update =
            "UPDATE runs SET status = ?, updated = ?, wakes = ?, records = ?, entries = ?, bytes = ?, deaths = ?,
            owner = ?, version = ? WHERE number = ?";
        statement(update)?.execute(&*[changing, params![number]].concat())?;
        Ok(number)
    }

    fn keep(&mut self, Blob { digest, bytes }: &Blob) -> Result<i64> {
        if let Some(&number) = self.blobs.get(digest) {
            return Ok(number);
        }
        let mut find = self.connection.prepare_cached("SELECT number FROM blobs WHERE digest = ?")?;
        let number = match find.query_row([digest], |row| row.get(0)).optional()? {
            Some(number) => number,
            None => self
                .connection
                .prepare_cached("INSERT INTO blobs (digest, body) VALUES (?, ?)")?
                .insert((digest, &**bytes))?,
        };
        self.blobs.insert(*digest, number);
        Ok(number)
    }
}
