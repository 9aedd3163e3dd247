//! Conversions to and from Arrow's errors.

use arrow_schema::ArrowError;

use crate::Error;

impl From<&ArrowError> for Error {
    fn from(error: &ArrowError) -> Self {
        Self::wrapped_in(error).unwrap_or_else(|| match error {
            ArrowError::ExternalError(cause) => Self::query(cause),
            other => Self::query(other),
        })
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::from(&error)
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}
