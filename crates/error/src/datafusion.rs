//! Conversions to and from DataFusion's errors. An [`Error`] passes through unchanged.

use datafusion_common::DataFusionError;

use crate::Error;

impl From<&DataFusionError> for Error {
    fn from(error: &DataFusionError) -> Self {
        if let Some(ours) = Self::wrapped_in(error) {
            return ours;
        }
        match error.find_root() {
            // DataFusion gives only text for this failure. No other code may match on a message.
            DataFusionError::Execution(cause)
                if cause.starts_with("Scalar subquery returned more") =>
            {
                Self::too_many_rows()
            }
            DataFusionError::Execution(cause) => Self::query(cause),
            DataFusionError::Plan(cause) => Self::analysis(cause),
            DataFusionError::SQL(cause, _) => Self::analysis(cause),
            DataFusionError::NotImplemented(what) => Self::unsupported(what),
            DataFusionError::ArrowError(cause, _) => Self::from(&**cause),
            DataFusionError::Internal(cause) => Self::bug(cause),
            DataFusionError::ExecutionJoin(_) => Self::bug("an operator's thread ended early"),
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_schema::ArrowError;

    use super::*;
    use crate::Kind;

    #[test]
    fn an_error_keeps_its_kind_and_class_under_any_wrapping() {
        let ours = Error::unsupported("x").with_class("A_CLASS");
        let in_io = DataFusionError::IoError(std::io::Error::other(ours));
        let in_arrow = ArrowError::from(DataFusionError::Shared(Arc::new(in_io.context("above"))));
        let error = Error::from(DataFusionError::from(in_arrow));
        assert_eq!((error.kind(), error.class()), (Kind::Unsupported, Some("A_CLASS")));
    }

    #[test]
    fn text_chooses_no_kind_or_class() {
        let error =
            Error::from(DataFusionError::Execution("[DIVIDE_BY_ZERO] not supported".into()));
        assert_eq!((error.kind(), error.class()), (Kind::Query, None));
    }

    #[test]
    fn an_internal_error_and_a_panic_ask_for_a_report() {
        let panic = std::panic::catch_unwind(|| std::panic::panic_any("no rows")).unwrap_err();
        for error in [DataFusionError::Internal("no rows.".into()).into(), Error::from_panic(panic)]
        {
            assert_eq!((error.kind(), error.class()), (Kind::Bug, Some("INTERNAL_ERROR")));
            assert_eq!(
                error.to_string(),
                "internal error: no rows. This is a bug in Davy. Please report it, with the query \
                 or command that met it"
            );
        }
    }
}
