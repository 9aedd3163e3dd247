//! The errors that kernels raise. `class` is Spark's name for one, such as `DIVIDE_BY_ZERO`.

use std::fmt::{self, Display};

use davy_error::{Error, Kind};

/// The source that marks an error as a [`bad_value`].
#[derive(Debug)]
struct BadValue;

/// Reports that one row's values have no answer. A lenient call gives NULL for that row instead.
pub fn bad_value(class: &'static str, message: impl Display) -> Error {
    bad_call(class, message).with_source(BadValue)
}

pub fn is_bad_value(error: &Error) -> bool {
    error.caused_by::<BadValue>().is_some()
}

/// Reports a failure that ends even a lenient call.
pub fn bad_call(class: &'static str, message: impl Display) -> Error {
    Error::query(format_args!("{message}.")).with_class(class)
}

pub fn unsupported(what: impl Display) -> Error {
    Error::new(Kind::Unsupported, format_args!("{what} is not supported."))
        .with_class("UNSUPPORTED_FEATURE")
}

/// Reports a bug in the analyzer, which chooses a kernel's types.
pub fn mistyped() -> Error {
    Error::bug("a kernel was called with types that it does not take")
}

pub fn too_large() -> Error {
    bad_call("EXCEED_LIMIT_LENGTH", "The results for one batch of rows are too large")
}

impl Display for BadValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row's values have no answer")
    }
}

impl std::error::Error for BadValue {}
