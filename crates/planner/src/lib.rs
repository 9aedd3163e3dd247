//! From a resolved query to the stages of a job. It reads no store, home or clock.
//!
//! [`Planner`] optimises a query whose tables are [`scan::pinned`] to fixed versions, and then makes
//! one of three things of it:
//!
//! - DataFusion operators, cut into stages wherever rows must change enclaves (`physical`);
//! - programs whose every length is public ([`oblivious`]);
//! - queries for stock Spark over ciphertexts, and a plan for the rest ([`exposed`]).

#![forbid(unsafe_code)]

mod code;
mod explain;
pub mod exposed;
mod inspect;
mod layout;
pub mod oblivious;
mod options;
mod physical;
mod planned;
mod planner;
mod privacy;
pub mod scan;
mod sizing;
mod thread;

pub use self::code::{Code, RddStage, reusable};
pub use self::explain::explain;
pub use self::options::{Options, Placement};
pub use self::planned::{Planned, Work};
pub use self::planner::{Optimized, Planner, Query, lay_out};
pub use self::privacy::PrivacyNode;
