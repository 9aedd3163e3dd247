//! Exposed columns: copies of them that stock Spark can filter, join and group, with no enclave.
//!
//! An owner `declare`s the columns, and every commit `copy`s them. A query that trusts the host is
//! `split`: each `part` that Spark can do, in `terms` of ciphertexts, becomes a `question`, and the
//! rest of the plan scans the `reply`. Columns that are not exposed pass through Spark as a row id.

mod code;
mod copies;
mod copy;
mod declare;
mod facts;
mod join;
mod part;
mod question;
mod reply;
mod split;
mod terms;

use std::sync::Arc;

use arrow::datatypes::Schema;
use davy_exposed::{Cipher, Domain, Kind};
use davy_sealed::exposure::{ExposedColumn, Exposure};
use davy_sealed::keyring::Keyring;

pub use self::code::{has, runs_user_code};
pub use self::copy::copy;
pub use self::declare::{Expose, exposure};
pub use self::facts::{explain, facts};
pub use self::question::Question;
pub use self::split::Split;

/// A copy's first column. The exposed columns follow it.
const ROW_ID: &str = "r";

fn copied_name(at: usize) -> String {
    format!("c{at}")
}

/// One for each exposed column. Nothing if this home lacks their secret, or this version a scheme.
fn ciphers(exposure: &Exposure, schema: &Schema, keys: &Keyring) -> Option<Vec<Arc<Cipher>>> {
    let secret = keys.numbered(exposure.secret as usize)?;
    let cipher = |ExposedColumn { column, scheme, group }: &ExposedColumn| {
        let (kind, field) = (Kind::named(scheme)?, schema.fields().get(*column as usize)?);
        let domain = Domain::new(field.data_type(), kind, !group.is_empty())?;
        let context = match group.as_str() {
            "" => format!("{kind} {domain} column {} {column}", hex::encode(&exposure.salt)),
            group => format!("{kind} {domain} group {group}"),
        };
        Some(Arc::new(Cipher::new(kind, domain, secret.column_key(context.as_bytes()).expose())))
    };
    exposure.columns.iter().map(cipher).collect()
}
