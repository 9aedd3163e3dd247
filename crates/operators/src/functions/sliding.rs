//! Any aggregate over a moving window frame, computed afresh for each frame as Spark does.
//! Subtracting the rows that leave would be faster, but keeps their rounding errors and their NaN.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::concat;
use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_expr::function::AccumulatorArgs;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};

pub(super) const PREFIX: &str = "sliding_";

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Sliding {
    name: String,
    inner: Arc<AggregateUDF>,
}

impl Sliding {
    pub fn function(inner: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
        let name = format!("{PREFIX}{}", inner.name());
        Arc::new(AggregateUDF::new_from_impl(Self { name, inner }))
    }
}

impl AggregateUDFImpl for Sliding {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn coerce_types(&self, args: &[DataType]) -> Result<Vec<DataType>> {
        self.inner.coerce_types(args)
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        self.inner.return_type(args)
    }

    fn return_field(&self, args: &[FieldRef]) -> Result<FieldRef> {
        self.inner.return_field(args)
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let (inner, field, schema) = (self.inner.clone(), args.return_field, args.schema.clone());
        let (exprs, fields) = (args.exprs.to_vec(), args.expr_fields.to_vec());
        let (ignore_nulls, is_distinct) = (args.ignore_nulls, args.is_distinct);
        let start = move || {
            inner.accumulator(AccumulatorArgs {
                return_field: field.clone(),
                schema: &schema,
                ignore_nulls,
                order_bys: &[],
                is_reversed: false,
                name: inner.name(),
                is_distinct,
                exprs: &exprs,
                expr_fields: &fields,
            })
        };
        Ok(Box::new(Frame { start: Box::new(start), rows: VecDeque::new() }))
    }
}

struct Frame {
    start: Box<dyn Fn() -> Result<Box<dyn Accumulator>> + Send + Sync>,
    /// Runs of rows, oldest first, each with an array for every argument.
    rows: VecDeque<Vec<ArrayRef>>,
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.rows.push_back(values.to_vec());
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let mut leaving = values[0].len();
        while leaving > 0
            && let Some(run) = self.rows.pop_front()
        {
            let len = run[0].len();
            if len > leaving {
                self.rows.push_front(run.iter().map(|a| a.slice(leaving, len - leaving)).collect());
            }
            leaving = leaving.saturating_sub(len);
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        if self.rows.len() > 1 {
            let joined =
                |at: usize| concat(&self.rows.iter().map(|run| &*run[at]).collect::<Vec<_>>());
            let run = (0..self.rows[0].len()).map(joined).collect::<Result<_, _>>()?;
            self.rows = [run].into();
        }
        let mut accumulator = (self.start)()?;
        self.rows.iter().try_for_each(|run| accumulator.update_batch(run))?;
        accumulator.evaluate()
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.rows.capacity() * size_of::<Vec<ArrayRef>>()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window frame has no partial state")
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame").finish_non_exhaustive()
    }
}
