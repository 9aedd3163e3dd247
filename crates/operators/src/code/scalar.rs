//! A user's function of one row, called on whole batches among the other expressions of a stage.

use std::sync::Arc;

use arrow::array::new_empty_array;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature,
    Volatility,
};

use super::Routine;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct UserScalar {
    pub routine: Routine,
    name: String,
    signature: Signature,
}

impl UserScalar {
    pub fn function(routine: Routine) -> Arc<ScalarUDF> {
        // Never `Immutable`: the analyzer would count on knowing its value for constant arguments.
        let volatility =
            if routine.deterministic { Volatility::Stable } else { Volatility::Volatile };
        let arity = match routine.args.len() {
            0 => TypeSignature::Nullary,
            count => TypeSignature::Any(count),
        };
        let (name, signature) = (routine.unique_name(), Signature::new(arity, volatility));
        Arc::new(ScalarUDF::new_from_impl(Self { routine, name, signature }))
    }
}

impl ScalarUDFImpl for UserScalar {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.routine.returns[0].arrow())
    }

    /// Calls the user's function. As in Spark, it runs for every row even if its arguments are
    /// constant.
    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = call.number_rows;
        if rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(call.return_type())));
        }
        let args = call.args.into_iter().map(|arg| arg.into_array(rows));
        self.routine.call(&args.collect::<Result<Vec<_>>>()?, rows).map(ColumnarValue::Array)
    }
}
