//! Exposed columns: copies of them that stock Spark can filter, join and group, with no enclave.
//!
//! A query that trusts the host is divided by `split`. Each `part` that Spark can do is written in
//! `terms` of ciphertexts and becomes a `spark_query`, and the rest of the plan scans the `reply`.
//! Columns that are not exposed pass through Spark as a row id.

mod copies;
mod explain;
mod join;
mod part;
mod reply;
mod spark_query;
mod split;
mod terms;

pub use self::copies::ColumnKeys;
pub use self::explain::explain;
pub use self::spark_query::SparkQuery;
pub use self::split::Split;
