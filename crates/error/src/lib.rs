//! The one error type. It says who is at fault, what happened and what to do about it.
//!
//! Code decides by an error's [`Kind`] and class, and never by its text.

#![forbid(unsafe_code)]

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "datafusion")]
mod datafusion;
#[cfg(feature = "parquet")]
mod parquet;

use std::any::Any;
use std::borrow::Cow;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with all that the user is told about it.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

/// Who is at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The caller: a query that is wrong whatever the rows, such as one that names no table.
    Analysis,
    /// The caller: bad input, or a query that failed on its rows.
    Query,
    /// Nobody: Davy does not do this, and says so.
    Unsupported,
    /// Nobody: another writer changed the table first.
    Conflict,
    /// The home, the store, a host or the runner could not do its work.
    Environment,
    /// An untrusted part lost or changed something, and was caught.
    Integrity,
    /// An enclave did not prove an identity that the policy accepts.
    Attestation,
    /// The user stopped the call.
    Interrupted,
    /// Davy itself.
    Bug,
}

#[derive(Debug, Clone)]
struct Details {
    kind: Kind,
    class: Option<Cow<'static, str>>,
    message: String,
    remedy: Option<String>,
    /// The SQL type that a failed cast was to. Spark's exception for a class can depend on it.
    target_type: Option<String>,
    /// The mode that refused the query, if another mode could run it.
    refused_by: Option<&'static str>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// Returns a [`Kind::Query`] error. Spark's class for it may come first, as `class = "NAME"`.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => { $crate::fail_with!(query, $($message)*) };
}

/// Returns a [`Kind::Analysis`] error. Spark's class for it may come first, as `class = "NAME"`.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::fail_with!(analysis, $($message)*) };
}

/// Returns a [`Kind::Unsupported`] error that names the construct.
#[macro_export]
macro_rules! unsupported {
    ($($what:tt)*) => { $crate::fail_with!(unsupported, $($what)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! fail_with {
    ($kind:ident, class = $class:expr, $($message:tt)*) => {
        return Err($crate::Error::$kind(format!($($message)*)).with_class($class).into())
    };
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::$kind(format!($($message)*)).into())
    };
}

impl Error {
    pub fn new(kind: Kind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            kind,
            class: None,
            message,
            remedy: None,
            target_type: None,
            refused_by: None,
            source: None,
        }))
    }

    pub fn analysis(message: impl Display) -> Self {
        Self::new(Kind::Analysis, message)
    }

    pub fn query(message: impl Display) -> Self {
        Self::new(Kind::Query, message)
    }

    /// Refuses a construct. `what` names it, as in "lateral joins".
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(Kind::Unsupported, what)
    }

    /// Refuses a construct in one `mode` only, as in "oblivious mode".
    pub fn unsupported_in(mode: &'static str, what: impl Display) -> Self {
        let mut error = Self::unsupported(what);
        error.0.refused_by = Some(mode);
        error
    }

    pub fn environment(message: impl Display) -> Self {
        Self::new(Kind::Environment, message)
    }

    pub fn integrity(cause: impl Display) -> Self {
        Self::new(Kind::Integrity, cause)
    }

    pub fn interrupted() -> Self {
        Self::new(Kind::Interrupted, "interrupted")
    }

    /// Reports a fault that no input should be able to cause.
    pub fn bug(cause: impl Display) -> Self {
        Self::new(Kind::Bug, cause).with_class("INTERNAL_ERROR")
    }

    /// Reports a panic as a bug. `payload` is what `catch_unwind` or a thread's `join` returned.
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied());
        Self::bug(cause.unwrap_or("an unknown fault"))
    }

    /// Reports that a scalar subquery gave more than one row.
    pub fn too_many_rows() -> Self {
        Self::query("A subquery for one value gave several rows.")
            .with_class("SCALAR_SUBQUERY_TOO_MANY_ROWS")
    }

    /// Reports that one row of a private table would be joined to too many others.
    pub fn repeated_join_key() -> Self {
        Self::query(
            "A table that is joined to a private one repeats a key more often than the offers allow, \
             which is --max-groups times --max-rows, or than so long a query allows. Remove the repeats and offer it again, or ask \
             for higher caps.",
        )
        .with_class("REPEATED_JOIN_KEY")
    }

    /// Reports that a value would take so long to work on that a match with it could be timed.
    pub fn value_too_long() -> Self {
        Self::query(
            "A table that is joined to a private one has a value of over 4,096 bytes in a column \
             that the query uses. Shorten it and offer the table again.",
        )
        .with_class("VALUE_TOO_LONG")
    }

    /// Reports that a file which the user named cannot be read.
    pub fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::query(format_args!("cannot read {}: {cause}", path.display()))
    }

    pub fn unwritable(path: &Path, cause: std::io::Error) -> Self {
        Self::environment(format_args!("cannot write {}: {cause}", path.display()))
    }

    /// Adds Spark's name for the error, such as `DIVIDE_BY_ZERO`.
    pub fn with_class(mut self, class: impl Into<Cow<'static, str>>) -> Self {
        self.0.class = Some(class.into());
        self
    }

    /// Adds a sentence that says what to do.
    pub fn with_remedy(mut self, remedy: impl Display) -> Self {
        self.0.remedy = Some(remedy.to_string());
        self
    }

    /// Adds the SQL type that a failed cast was to, such as `DATE`.
    pub fn with_target_type(mut self, sql: impl Display) -> Self {
        self.0.target_type = Some(sql.to_string());
        self
    }

    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.0.kind == kind
    }

    /// Returns the mode that was given to [`unsupported_in`](Self::unsupported_in).
    pub fn refused_by(&self) -> Option<&str> {
        self.0.refused_by
    }

    pub fn class(&self) -> Option<&str> {
        self.0.class.as_deref()
    }

    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }

    pub fn target_type(&self) -> Option<&str> {
        self.0.target_type.as_deref()
    }

    /// Returns the error that caused this one, if it is a `T`.
    pub fn caused_by<T: std::error::Error + 'static>(&self) -> Option<&T> {
        self.0.source.as_ref()?.downcast_ref()
    }

    /// Returns what happened, without the class, the remedy or the words that its kind adds.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Returns the `Error` that libraries have wrapped in `outer`, however deeply.
    #[cfg(feature = "arrow")]
    fn wrapped_in(outer: &(dyn std::error::Error + 'static)) -> Option<Self> {
        std::iter::successors(Some(outer), |error| match error.downcast_ref::<std::io::Error>() {
            // An I/O error's `source` skips the error that it holds.
            Some(io) => io.get_ref().map(|held| held as _),
            None => error.source(),
        })
        .find_map(|error| error.downcast_ref().cloned())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, class, message, remedy, refused_by, .. } = &*self.0;
        match (class, kind) {
            (_, Kind::Bug) => write!(
                f,
                "internal error: {}. This is a bug in Davy. Please report it, with the query or \
                 command that met it",
                message.trim_end_matches('.')
            ),
            (Some(class), _) => write!(f, "[{class}] {message}"),
            (None, Kind::Unsupported) => match refused_by {
                Some(mode) => write!(f, "not supported in {mode}: {message}"),
                None => write!(f, "not supported: {message}"),
            },
            (None, Kind::Integrity) => write!(
                f,
                "integrity check failed: {message}. Nothing was accepted. Check that this is the \
                 right store, and restore it if it is damaged; otherwise someone is tampering with \
                 it or with the job"
            ),
            (None, Kind::Attestation) => {
                write!(f, "attestation failed, so the enclave was given no key: {message}")
            }
            (None, _) => f.write_str(message),
        }?;
        remedy.as_ref().map_or(Ok(()), |remedy| write!(f, ". {remedy}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
