//! Conversions to and from Parquet's errors.

use parquet::errors::ParquetError;

use crate::Error;

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::wrapped_in(&error).unwrap_or_else(|| Self::query(error))
    }
}

impl From<Error> for ParquetError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}
