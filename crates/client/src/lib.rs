//! The trusted client: it holds the keys, seals files, plans queries, attests enclaves, and checks
//! and opens results. [`Session`] is the way in.

#![forbid(unsafe_code)]

pub mod attest;
mod catalog;
mod code;
mod declared;
mod exposed;
mod home;
mod ingest;
mod interrupt;
mod joint;
mod oblivious;
pub mod output;
mod places;
mod plan;
mod reuse;
mod run;
mod scans;
mod session;
mod storage;
pub mod types;
pub mod zone;

pub use catalog::{Catalog, Mode, Table, Vacuumed, Version};
pub use code::{Code, RddStage, reusable};
pub use davy_error::{Error, Kind, Result};
pub use declared::Declared;
pub use exposed::Expose;
pub use home::{Home, KEYS_FILE, is_protected};
pub use ingest::{CsvOptions, Dates, Format, Notices};
pub use interrupt::Interrupt;
pub use joint::{Reviewed, Rules, Summary};
pub use output::Rows;
pub use places::{Destination, Places};
pub use reuse::{Kept, ReuseSettings};
pub use run::{Binaries, Progress, Report, Settings};
pub use session::Session;
