//! The ways in which a guest fails, and a message for each trap.

use wasmtime::{ThrownException, Trap};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A guest's failure. The instance that failed must not be used again.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The code's own message: from an exception, a panic or an abort.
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

/// Wraps an error so that it unwinds the guest, and comes out of the call into the guest unchanged.
pub(crate) fn stop(error: Error) -> wasmtime::Error {
    wasmtime::Error::new(error)
}

impl From<wasmtime::Error> for Error {
    fn from(error: wasmtime::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(other) => other,
        };
        let cause = match error.downcast_ref::<Trap>() {
            Some(Trap::MemoryOutOfBounds) => {
                "it read or wrote outside its memory, or overflowed its stack"
            }
            Some(Trap::StackOverflow) => "it overflowed its stack",
            Some(Trap::TableOutOfBounds | Trap::IndirectCallToNull | Trap::BadSignature) => {
                "it called through a wrong pointer"
            }
            Some(Trap::IntegerDivisionByZero) => "it divided an integer by zero",
            Some(Trap::UnreachableCodeReached) => "it aborted, or reached unreachable code",
            None if error.is::<ThrownException>() => "it threw an exception that nothing caught",
            _ => return Self::Stopped(format!("{error:#}")),
        };
        Self::Stopped(cause.to_owned())
    }
}
