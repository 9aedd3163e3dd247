//! Tables in plans: named by a query, pinned to versions, pruned to the files that its filters can
//! match, and then bound to one job's files.

mod cells;
mod condition;
mod estimates;
mod job_tables;
mod operand;
mod prune;
mod rebind;
mod source;

pub use self::job_tables::{JobTables, versions};
pub(crate) use self::prune::pruned;
pub use self::rebind::{after, pinned, rebound, tables};
pub use self::source::{Source, table_of};
