//! Exposed columns: copies of them that stock Spark can filter, join and group, with no enclave.
//!
//! A query that trusts the host is
//! `split`: each `part` that Spark can do, in `terms` of ciphertexts, becomes a `question`, and the
//! rest of the plan scans the `reply`. Columns that are not exposed pass through Spark as a row id.

mod copies;
mod explain;
mod join;
mod part;
mod question;
mod reply;
mod split;
mod terms;

pub use self::copies::ColumnKeys;
pub use self::explain::explain;
pub use self::question::SparkQuery;
pub use self::split::Split;
