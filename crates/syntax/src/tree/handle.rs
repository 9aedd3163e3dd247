//! How a tree holds something that the analyzer has already resolved.

use std::any::{Any, type_name};
use std::sync::Arc;

use davy_error::{Error, Result};

/// A resolved relation, a resolved value or a user's function. Only the analyzer knows their types.
#[derive(Debug, Clone)]
pub struct Handle(Arc<dyn Any + Send + Sync>);

impl Handle {
    pub fn new<T: Any + Send + Sync>(contents: Arc<T>) -> Self {
        Self(contents)
    }

    /// Returns the contents. Asking for the wrong type is a bug.
    pub fn get<T: Any>(&self) -> Result<&T> {
        let mistyped = || Error::bug(format_args!("a handle holds no {}", type_name::<T>()));
        self.0.downcast_ref().ok_or_else(mistyped)
    }
}
