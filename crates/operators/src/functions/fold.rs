//! `fold(array, start, (state, element) -> state)`, for all rows at once: step `n` evaluates the
//! lambda on the `n`th element of every array that has one.

use std::sync::Arc;

use arrow::array::{Array, AsArray, UInt32Array};
use arrow::compute::{interleave, take, take_arrays};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result, internal_err};
use datafusion_expr::ValueOrLambda::{self, Lambda, Value};
use datafusion_expr::{
    ColumnarValue, HigherOrderFunctionArgs, HigherOrderReturnFieldArgs, HigherOrderSignature,
    HigherOrderUDF, HigherOrderUDFImpl, LambdaParametersProgress, Volatility,
};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Fold(HigherOrderSignature);

impl Fold {
    pub fn function() -> Arc<HigherOrderUDF> {
        let signature = HigherOrderSignature::variadic_any(Volatility::Immutable);
        Arc::new(HigherOrderUDF::new_from_impl(Self(signature)))
    }
}

impl HigherOrderUDFImpl for Fold {
    fn name(&self) -> &str {
        "fold"
    }

    fn signature(&self) -> &HigherOrderSignature {
        &self.0
    }

    fn lambda_parameters(
        &self,
        _: usize,
        args: &[ValueOrLambda<FieldRef, Option<FieldRef>>],
    ) -> Result<LambdaParametersProgress> {
        if let [Value(array), Value(start), Lambda(_)] = args
            && let DataType::List(element) = array.data_type()
        {
            return Ok(LambdaParametersProgress::Complete(vec![vec![
                state(start),
                element.clone(),
            ]]));
        }
        misused()
    }

    fn return_field_from_args(&self, args: HigherOrderReturnFieldArgs) -> Result<FieldRef> {
        if let [_, Value(start), _] = args.arg_fields { Ok(state(start)) } else { misused() }
    }

    fn invoke_with_args(&self, call: HigherOrderFunctionArgs) -> Result<ColumnarValue> {
        let [Value(arrays), Value(start), Lambda(merge)] = call.args.as_slice() else {
            return misused();
        };
        let arrays = arrays.to_array(call.number_rows)?;
        let arrays = arrays.as_list::<i32>();
        // `steps` holds each step's states, and `latest` the step and index of each row's newest
        // state.
        let mut steps = vec![start.to_array(call.number_rows)?];
        let mut latest: Vec<_> = (0..arrays.len()).map(|row| (0, row)).collect();
        let mut rows: Vec<_> = (0..arrays.len()).filter(|&row| arrays.is_valid(row)).collect();
        for step in 0.. {
            rows.retain(|&row| arrays.value_length(row) as usize > step);
            if rows.is_empty() {
                break;
            }
            let places = |place: &dyn Fn(usize) -> usize| {
                UInt32Array::from_iter_values(rows.iter().map(|&row| place(row) as u32))
            };
            let states = || Ok(take(&steps[step], &places(&|row| latest[row].1), None)?);
            let nth = |row: usize| arrays.offsets()[row] as usize + step;
            let elements = || Ok(take(arrays.values(), &places(&nth), None)?);
            let merged = merge.evaluate(&[&states, &elements], |captured| {
                Ok(take_arrays(captured, &places(&|row| row), None)?)
            })?;
            steps.push(merged.into_array(rows.len())?);
            rows.iter().enumerate().for_each(|(place, &row)| latest[row] = (step + 1, place));
        }
        let steps: Vec<_> = steps.iter().map(AsRef::as_ref).collect();
        Ok(ColumnarValue::Array(interleave(&steps, &latest)?))
    }
}

fn state(start: &FieldRef) -> FieldRef {
    Field::new("state", start.data_type().clone(), true).into()
}

fn misused<T>() -> Result<T> {
    internal_err!("fold takes an array, a value and a lambda")
}
