//! Jobs of several owners.
//!
//! ```text
//! offer    each owner signs a description of a table, with its terms, and notes it in the table's log
//! propose  one of them signs a query over the offers, and the digest of the job that it gives
//! review   each plans that query for itself, and must arrive at the same digest
//! approve  each records what it has agreed to, pays from its tables' budgets, and grants it to attested enclaves
//! ```
//!
//! An offer or a proposal comes from another owner, who is trusted no more than a host is.

#![forbid(unsafe_code)]

mod approval;
mod consent;
mod document;
mod offer;
mod plan;
mod proposal;
mod record;
mod review;
mod rules;
mod summary;
mod terms;
mod usage;

pub use self::approval::{Approval, DEFAULT_WAIT};
pub use self::consent::approval_warning;
pub use self::offer::{Draft, Rules};
pub use self::proposal::propose;
pub use self::record::{Record, approvals, budgets};
pub use self::review::{Reviewed, describe, review};
