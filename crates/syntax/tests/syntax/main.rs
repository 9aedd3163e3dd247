//! Tests of the parser: SQL text in, and a tree or an error's class out.

mod expressions;
mod statements;
mod types;

use std::fmt::Debug;

use davy_error::{Kind, Result};

/// Returns the class of the error that `result` must be, or `unsupported` for a refusal.
fn failure(result: Result<impl Debug>) -> String {
    match result.unwrap_err() {
        error if error.is(Kind::Unsupported) => "unsupported".to_owned(),
        error => error.class().unwrap_or("no class").to_owned(),
    }
}
