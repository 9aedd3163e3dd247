//! Replacements for DataFusion's `sum` of decimals, which wraps around, and its `min` and `max` of
//! doubles, which order NaN differently from Spark.

use std::sync::{Arc, LazyLock};

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Float64Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use datafusion_functions_aggregate_common::aggregate::groups_accumulator::prim_op::PrimitiveGroupsAccumulator;

/// An aggregate whose result and state have the type of its argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reduce {
    /// The sum of decimals. Once it overflows 128 bits it stays at `i128::MIN`, which no decimal
    /// holds.
    ExactSum,
    /// The minimum of doubles. Here and in `FloatMax`, NaN is greater than all other values.
    FloatMin,
    FloatMax,
}

impl Reduce {
    pub fn function(self) -> Arc<AggregateUDF> {
        Arc::new(AggregateUDF::new_from_impl(self))
    }

    fn groups(self, ty: &DataType) -> Box<dyn GroupsAccumulator> {
        match self {
            Self::ExactSum => {
                Box::new(PrimitiveGroupsAccumulator::<Decimal128Type, _>::new(ty, add))
            }
            Self::FloatMin => Box::new(
                PrimitiveGroupsAccumulator::<Float64Type, _>::new(ty, |least: &mut f64, x| {
                    *least = if least.is_nan() || x < *least { x } else { *least }
                })
                .with_starting_value(f64::NAN),
            ),
            Self::FloatMax => Box::new(
                PrimitiveGroupsAccumulator::<Float64Type, _>::new(ty, |most: &mut f64, x: f64| {
                    *most = if x.is_nan() || x > *most { x } else { *most }
                })
                .with_starting_value(f64::NEG_INFINITY),
            ),
        }
    }
}

fn add(sum: &mut i128, x: i128) {
    let (next, wrapped) = sum.overflowing_add(x);
    *sum = if wrapped | (*sum == i128::MIN) | (x == i128::MIN) { i128::MIN } else { next };
}

impl AggregateUDFImpl for Reduce {
    fn name(&self) -> &str {
        match self {
            Self::ExactSum => "exact_sum",
            Self::FloatMin => "float_min",
            Self::FloatMax => "float_max",
        }
    }

    fn signature(&self) -> &Signature {
        static ONE: LazyLock<Signature> =
            LazyLock::new(|| Signature::any(1, Volatility::Immutable));
        &ONE
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(args[0].clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![
            Field::new(format!("{}[state]", args.name), args.return_type().clone(), true).into(),
        ])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup { reduce: *self, value: args.return_type().try_into()? }))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.groups(args.return_type()))
    }
}

#[derive(Debug)]
struct OneGroup {
    reduce: Reduce,
    value: ScalarValue,
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let mut groups = self.reduce.groups(&self.value.data_type());
        groups.update_batch(&[self.value.to_array()?], &[0], None, 1)?;
        groups.update_batch(values, &vec![0; values[0].len()], None, 1)?;
        self.value = ScalarValue::try_from_array(&groups.evaluate(EmitTo::All)?, 0)?;
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.value.clone()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.value.clone())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
