//! Runs users' WebAssembly on batches, with no way out.
//!
//! A guest is given its arguments and a seed. It has no file, socket, clock or thread, and all that
//! it returns is copied out and checked. So code that is wrong, even C that is wrong, can spoil
//! only its own memory and its own answer.

mod ballast;
pub mod batch;
mod bounds;
mod fence;
mod module;
mod program;
mod python;

pub use bounds::Bounds;
pub use module::Module;
pub use program::Program;
pub use python::{Interpreter, Pipe};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The instance that gave one of these is not to be used again.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The code's own account: an exception, a panic or an abort.
    #[error("{0}")]
    Raised(String),
    #[error("{0}")]
    Stopped(String),
    #[error("it returned a malformed result ({0})")]
    Malformed(String),
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::Malformed(error.to_string())
    }
}
