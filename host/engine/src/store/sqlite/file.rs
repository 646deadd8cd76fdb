//! Opens the database file, and refuses one that is not ours without touching it.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::Trouble;

/// "Stpw".
const APPLICATION: u32 = 0x5374_7077;
/// Covers the tables, and the encoding of records and plans.
const FORMAT: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(30);

pub fn private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub fn open(path: &Path) -> Result<Connection, Trouble> {
    // Not opened if it exists: closing any descriptor of a file drops the locks that SQLite holds on it in this process.
    if !path.exists() {
        private_folder(path.parent().unwrap_or(path))?;
        let mut options = OpenOptions::new();
        // SQLite gives its log and its index the same mode.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        match options.write(true).create_new(true).open(path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
    }
    // SQLite takes a file of one byte for an empty one, and would write over it.
    if path.metadata()?.len() == 1 {
        return Err(Trouble::Said("is not a Stepwell store. Give another path".into()));
    }
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    // Until it is known to be ours, closing it must not fold another program's log into it.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if is_empty(&connection)? {
        #[cfg(unix)]
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    prepare(connection)
}

pub fn prepare(mut connection: Connection) -> Result<Connection, Trouble> {
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216")?;
    connection.set_prepared_statement_cache_capacity(64);
    let is_new = is_empty(&connection)?;
    // Also for a store that exists: a backup made by `VACUUM INTO` has a rollback journal, whose commits `FULL` does not
    // make durable.
    let modes = if is_new {
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
    } else {
        "PRAGMA journal_mode = WAL"
    };
    // Changing the journal mode does not wait for a lock, as other statements do.
    let began = Instant::now();
    while let Err(error) = connection.execute_batch(modes) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > PATIENCE {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    if is_new {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_empty(&transaction)? {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction
                .execute_batch(&format!("PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}"))?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

/// False for a store of this format, and an error for any other database.
fn is_empty(connection: &Connection) -> Result<bool, Trouble> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (application, _, _) if application != i64::from(APPLICATION) => {
            Err(Trouble::Said("is another program's database. Give another path".into()))
        }
        (_, format, _) if format != i64::from(FORMAT) => Err(Trouble::Said(format!(
            "has format {format}, and this release reads format {FORMAT}. Use the newer Stepwell that wrote it"
        ))),
        _ => Ok(false),
    }
}
