//! Encodes the built-in scalar functions.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_expr::ScalarUDF;

use crate::functions::{Kernel, SCALAR, SPARK, find};
use crate::plan::bug;
use crate::random::Draw;

const SPARK_MARK: &[u8] = b"spark";

/// Returns the bytes that a plan must carry besides the function's name.
pub(super) fn encode(function: &ScalarUDF) -> Result<Vec<u8>> {
    if let Some(kernel) = function.inner().downcast_ref::<Kernel>() {
        return serde_json::to_vec(kernel.call()).map_err(bug);
    }
    if let Some(draw) = Draw::in_function(function) {
        return serde_json::to_vec(draw).map_err(bug);
    }
    let is_spark = SPARK.get(function.name()).is_some_and(|listed| **listed == *function);
    Ok(if is_spark { SPARK_MARK.to_vec() } else { vec![] })
}

pub(super) fn decode(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    match bytes {
        [] => find(&SCALAR, name),
        SPARK_MARK => find(&SPARK, name),
        draw if name == Draw::NAME => serde_json::from_slice(draw).map(Draw::function).map_err(bug),
        call => serde_json::from_slice(call).map(Kernel::function).map_err(bug),
    }
}
