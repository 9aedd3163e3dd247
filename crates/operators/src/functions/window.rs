//! Wraps DataFusion's window functions so that they survive encoding.
//!
//! DataFusion's encoding keeps neither `IGNORE NULLS` nor the fact that the optimizer has reversed
//! a function. The wrapper makes the first part of its name, and cannot be reversed.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::Result;
use datafusion_expr::function::{ExpressionArgs, PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion_expr::{LimitEffect, PartitionEvaluator, Signature, WindowUDF, WindowUDFImpl};
use datafusion_physical_expr::PhysicalExpr;

pub const IGNORING_NULLS: &str = "_ignoring_nulls";

#[derive(Debug, PartialEq, Eq, Hash)]
struct Fixed {
    name: String,
    inner: Arc<WindowUDF>,
}

pub fn all() -> impl Iterator<Item = Arc<WindowUDF>> {
    datafusion_functions_window::all_default_window_functions().into_iter().flat_map(|inner| {
        let fixed =
            |suffix| Fixed { name: format!("{}{suffix}", inner.name()), inner: inner.clone() };
        ["", IGNORING_NULLS].map(|suffix| Arc::new(WindowUDF::new_from_impl(fixed(suffix))))
    })
}

impl WindowUDFImpl for Fixed {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn coerce_types(&self, args: &[DataType]) -> Result<Vec<DataType>> {
        self.inner.coerce_types(args)
    }

    fn expressions(&self, args: ExpressionArgs) -> Vec<Arc<dyn PhysicalExpr>> {
        self.inner.expressions(args)
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        self.inner.field(args)
    }

    fn limit_effect(&self, _: &[Arc<dyn PhysicalExpr>]) -> LimitEffect {
        LimitEffect::Unknown
    }

    fn partition_evaluator(
        &self,
        args: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        let ignore_nulls = self.name.ends_with(IGNORING_NULLS);
        let args = PartitionEvaluatorArgs::new(
            args.input_exprs(),
            args.input_fields(),
            false,
            ignore_nulls,
        );
        self.inner.partition_evaluator_factory(args)
    }
}
