//! The settings of reuse, and the parts of a session that it uses.

use std::path::{Path, PathBuf};

use davy_catalog::Catalog;
use davy_control::Interrupt;
use davy_planner::Planner;

#[derive(Debug, Clone)]
pub struct ReuseSettings {
    /// The most bytes that this home keeps in the store.
    pub limit: u64,
    /// The file that names other writers, and a result service.
    pub policy: Option<PathBuf>,
}

/// The parts of a session that reuse works with.
pub struct Context<'a> {
    pub catalog: &'a Catalog,
    pub planner: &'a Planner,
    pub interrupt: &'a Interrupt,
    pub planning: &'a davy_planner::Options,
    pub running: &'a davy_runtime::Options,
    /// The installed enclave, whose hash is part of every entry's address.
    pub enclave: &'a Path,
}
