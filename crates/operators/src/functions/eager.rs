//! `CASE`, `AND` and `OR` as functions, whose operands are computed for every row.
//!
//! DataFusion's own forms skip an operand, or give one value for a whole batch, if all the rows of
//! the batch agree. So one row could decide the work that is done for thousands of others, and a
//! joint job's time would show that row.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{and_kleene, or_kleene};
use arrow::datatypes::DataType;
use datafusion_common::{Result, internal_err};
use datafusion_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Eager {
    And,
    Or,
    /// Takes pairs of a test and its value, and then the value for the other rows.
    Case,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function(Eager, Signature);

impl Eager {
    pub fn function(self) -> Arc<ScalarUDF> {
        let signature = Signature::variadic_any(Volatility::Immutable);
        Arc::new(ScalarUDF::new_from_impl(Function(self, signature)))
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        match self.0 {
            Eager::And => "eager_and",
            Eager::Or => "eager_or",
            Eager::Case => "eager_case",
        }
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(args.get(1).cloned().unwrap_or(DataType::Null))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (rows, ty) = (call.number_rows, call.return_type().clone());
        let column = |arg: &ColumnarValue, ty| arg.cast_to(ty, None)?.into_array(rows);
        let test = |arg| column(arg, &DataType::Boolean).map(|test| test.as_boolean().clone());
        let result: ArrayRef = match (self.0, &call.args[..]) {
            (Eager::And, [a, b]) => Arc::new(and_kleene(&test(a)?, &test(b)?)?),
            (Eager::Or, [a, b]) => Arc::new(or_kleene(&test(a)?, &test(b)?)?),
            (Eager::Case, [.., otherwise]) if ty == DataType::Null => column(otherwise, &ty)?,
            (Eager::Case, [branches @ .., otherwise]) => {
                let mut chosen = column(otherwise, &ty)?;
                for [when, then] in branches.as_chunks().0.iter().rev() {
                    chosen = zip(&test(when)?, &column(then, &ty)?, &chosen)?;
                }
                chosen
            }
            _ => return internal_err!("{} has the wrong operands", self.name()),
        };
        Ok(ColumnarValue::Array(result))
    }
}
