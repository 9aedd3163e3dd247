//! One of Spark's kernels as a DataFusion function.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use davy_functions::{Call, conform};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    call: Call,
    returns: DataType,
    signature: Signature,
}

impl Kernel {
    /// The name of the call that only changes the layout of another library's result.
    pub const CONFORM: &str = "conform";

    pub fn function(call: Call) -> Arc<ScalarUDF> {
        let signature = Signature::any(call.args.len(), Volatility::Immutable);
        let signature = if call.args.is_empty() {
            Signature::nullary(Volatility::Immutable)
        } else {
            signature
        };
        Arc::new(ScalarUDF::new_from_impl(Self { returns: call.returns.arrow(), call, signature }))
    }

    pub fn call(&self) -> &Call {
        &self.call
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.call.name
    }

    /// Returns a name that includes the result's type, leniency and zone. DataFusion takes two
    /// expressions of one name to be the same.
    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        let Call { name, returns, lenient, zone, .. } = &self.call;
        let args: Vec<_> = args.iter().map(|arg| arg.schema_name().to_string()).collect();
        let name =
            format!("{}{name}({}): {returns}", if *lenient { "try " } else { "" }, args.join(", "));
        Ok(if zone.is_default() { name } else { format!("{name} in {}", zone.name()) })
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let constant = call.args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let rows = if constant { call.number_rows.min(1) } else { call.number_rows };
        if rows == 0 {
            return Ok(ColumnarValue::Array(arrow::array::new_empty_array(&self.returns)));
        }
        let args =
            call.args.into_iter().map(|arg| arg.into_array(1)).collect::<Result<Vec<_>>>()?;
        let result = match args.as_slice() {
            [values] if self.call.name == Self::CONFORM => conform(values, &self.returns),
            args => self.call.run(args, rows),
        }?;
        Ok(match constant {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }
}
