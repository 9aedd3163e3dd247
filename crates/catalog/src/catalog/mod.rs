//! The catalog's operations, each in a file. Pins are in the home; logs, manifests and files are in
//! the store.

mod begin;
mod commit;
mod declarations;
mod directory;
mod draft;
mod exposed;
mod history;
mod inventory;
mod keys;
mod ledger;
mod lookup;
mod manifests;
mod members;
mod names;
mod recovery;
mod released;
mod remove;
mod scratch;
mod sharing;
mod stage;
mod vacuum;
mod verify;
mod widening;

use davy_control::Notices;
use davy_error::{Error, Kind};
use davy_sealed::access::LogAccess;
use davy_sealed::manifest::Reference;
use davy_sealed::random_id;
use davy_store::Store;
use davy_tables::Table;
use davy_wire::Id;

pub use self::draft::{Draft, SaveMode, Written};
pub use self::history::Version;
pub use self::ledger::{Epsilon, Usage};
pub use self::members::Member;
pub use self::recovery::Recovery;
pub use self::sharing::Grant;
pub use self::vacuum::Vacuumed;
use crate::home::{Home, Places};
use crate::log::{Head, Log, Recent, Subject, Trusts};

/// A home and the store that holds its tables.
pub struct Catalog {
    pub home: Home,
    pub store: Store,
    pub places: Places,
    /// Stands in for a table's id in the names of this process's temporary tables.
    temporary: Id,
    /// Warnings about kept results, which did not fail their call.
    pub warnings: Notices,
    /// What the user should know of a change to a table, which is committed all the same.
    pub table_warnings: Notices,
    on_rows_lost: OnRowsLost,
    heads: Recent<Head>,
    /// The version of each table that was last read or written, after the reference to its manifest.
    versions: Recent<(Reference, Table)>,
}

/// Called once a table has lost rows for good, with the table's id, so that whatever was derived
/// from those rows can be removed too.
pub type OnRowsLost = for<'a> fn(&'a Catalog, Id) -> futures::future::LocalBoxFuture<'a, ()>;

impl Catalog {
    pub fn new(home: Home, store: Store, on_rows_lost: OnRowsLost) -> Self {
        let places = Places::new(home.folder(), store.location());
        Self {
            home,
            store,
            places,
            temporary: random_id(),
            warnings: Notices::default(),
            table_warnings: Notices::default(),
            on_rows_lost,
            heads: Recent::default(),
            versions: Recent::default(),
        }
    }

    /// Adds the warning "`effect`: `cause`".
    pub fn warn(&self, effect: &str, cause: &Error) {
        self.warnings.add(match cause.kind() {
            Kind::Integrity => format!("{effect}: {}", cause.message()),
            _ => format!("{effect}: {cause}"),
        });
    }

    fn log(&self, id: Id, access: LogAccess, subject: Subject) -> Log<'_> {
        let Self { home, store, heads, .. } = self;
        Log { home, store, access, id, subject, heads, trusts: Trusts::Present }
    }
}

/// Returns the error for a write that another writer has overtaken.
fn conflict(table: &str) -> Error {
    let cause = format!("another writer changed the table {table} meanwhile");
    Error::new(Kind::Conflict, format!("{cause}; nothing was written, so try again"))
}

/// Returns the time, in microseconds since 1970.
fn now() -> i64 {
    chrono::Utc::now().timestamp_micros()
}
