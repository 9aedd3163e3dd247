//! Tables in plans: named by a query, pinned to versions, and then bound to one job's files.

mod cells;
mod job_tables;
mod rebind;
mod source;

pub use self::job_tables::JobTables;
pub use self::rebind::{after, pinned, rebound, tables};
pub use self::source::{Source, table_of};
