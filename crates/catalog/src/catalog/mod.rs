//! The catalog's operations, each in a file. Pins are in the home; manifests, files and heads are
//! in the store.

mod commit;
mod declarations;
mod draft;
mod exposed;
mod heads;
mod history;
mod lookup;
mod manifests;
mod recovery;
mod remove;
mod scratch;
mod sharing;
mod vacuum;
mod verify;

use davy_error::{Error, Kind};
use davy_sealed::random_id;
use davy_store::Store;
use davy_wire::Id;

pub use self::draft::{Draft, SaveMode, Written};
pub use self::history::Version;
pub use self::vacuum::Vacuumed;
use crate::home::{Home, Places};

/// A home and the store that holds its tables.
pub struct Catalog {
    pub home: Home,
    pub store: Store,
    pub places: Places,
    /// Stands in for a table's id in the names of this process's temporary tables.
    temporary: Id,
    /// Warnings about failures that did not fail their call.
    pub warnings: davy_control::Notices,
    on_rows_lost: OnRowsLost,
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
            warnings: Default::default(),
            on_rows_lost,
        }
    }

    /// Adds the warning "`effect`: `cause`".
    pub fn warn(&self, effect: &str, cause: &Error) {
        self.warnings.add(match cause.kind() {
            Kind::Integrity => format!("{effect}: {}", cause.message()),
            _ => format!("{effect}: {cause}"),
        });
    }
}

/// Returns the error for a write that another writer has overtaken.
fn conflict(table: &str) -> Error {
    let cause = format!("another writer changed the table {table} meanwhile");
    Error::new(Kind::Conflict, format!("{cause}; nothing was written, so try again"))
}
