//! Exposed columns: which they are, their ciphers, and what they show the host.
//!
//! Each sealed file has a plain Parquet copy that holds a row id and the exposed columns'
//! ciphertexts. The catalog writes the copies, and the planner writes Spark's queries over them.

mod declare;
mod facts;

use std::sync::Arc;

use arrow::datatypes::Schema;
use davy_exposed::{Cipher, Domain, SchemeKind};
use davy_sealed::exposure::{ExposedColumn, Exposure};
use davy_sealed::keyring::Keyring;

pub use self::declare::Expose;
pub use self::facts::{FEW, facts};

/// The name of a copy's first column, the row id. The exposed columns follow it.
pub const ROW_ID: &str = "r";

/// Returns the name that a copy gives to the exposed column with index `at`.
pub fn copied_name(at: usize) -> String {
    format!("c{at}")
}

/// Returns a cipher for each exposed column, or `None` if the home lacks the key or this release
/// does not know a scheme.
pub fn ciphers(exposure: &Exposure, schema: &Schema, keys: &Keyring) -> Option<Vec<Arc<Cipher>>> {
    let secret = keys.numbered(exposure.secret as usize)?;
    let cipher = |ExposedColumn { column, scheme, group }: &ExposedColumn| {
        let (kind, field) = (SchemeKind::named(scheme)?, schema.fields().get(*column as usize)?);
        let domain = Domain::new(field.data_type(), kind, !group.is_empty())?;
        let context = match group.as_str() {
            "" => format!("{kind} {domain} column {} {column}", hex::encode(&exposure.salt)),
            group => format!("{kind} {domain} group {group}"),
        };
        Some(Arc::new(Cipher::new(kind, domain, secret.column_key(context.as_bytes()).expose())))
    };
    exposure.columns.iter().map(cipher).collect()
}
