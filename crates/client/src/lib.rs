//! The trusted client's way in: a [`Session`], its [`Settings`], and the one path that a query takes.
//!
//! 1. SQL text or DataFrame calls become a plan, which the analyzer resolves.
//! 2. The catalog gives one snapshot of the tables that the query reads.
//! 3. [`Mode::choose`] decides how the query runs. Nothing else reads the settings that ask for a mode.
//! 4. The mode gives the query's steps, which `explain` prints and the session runs.
//! 5. The rows go to the caller, or the catalog commits them.

#![forbid(unsafe_code)]

mod local;
mod mode;
mod session;
mod settings;
pub mod zone;

pub use self::mode::{Choice, Mode, Purpose};
pub use self::session::Session;
pub use self::settings::{Attachments, Settings, parse_size};
