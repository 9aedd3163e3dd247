//! Conversions to and from DataFusion's errors. One of ours comes back out as it went in.

use std::error::Error as StdError;

use datafusion_common::DataFusionError;

use crate::Error;

impl From<&DataFusionError> for Error {
    fn from(error: &DataFusionError) -> Self {
        let mut causes = std::iter::successors(Some(error as &dyn StdError), |e| (*e).source());
        if let Some(ours) = causes.find_map(|cause| cause.downcast_ref::<Self>()) {
            return ours.clone();
        }
        match error.find_root() {
            DataFusionError::Execution(cause)
                if cause.starts_with("Scalar subquery returned more") =>
            {
                Self::query("A subquery for one value gave several rows.")
                    .with_class("SCALAR_SUBQUERY_TOO_MANY_ROWS")
            }
            DataFusionError::Execution(cause) => Self::query(cause),
            DataFusionError::Plan(cause) => Self::analysis(cause),
            DataFusionError::SQL(cause, _) => Self::analysis(cause),
            DataFusionError::NotImplemented(what) => Self::unsupported(what),
            DataFusionError::ArrowError(cause, _) => Self::from(&**cause),
            DataFusionError::Internal(cause) => Self::bug(cause),
            other => Self::query(other.message()),
        }
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        Self::from(&error)
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}
