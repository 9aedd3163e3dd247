//! Covariance and correlation, in one pass over the pairs that have no NULL.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Paired {
    CovarPop,
    CovarSamp,
    Corr,
}

/// The number of pairs, the two means, and the sums of `xx`, `yy` and `xy` about those means.
#[derive(Debug, Clone, Copy, Default)]
struct Moments([f64; 6]);

impl Moments {
    /// Computes the moments relative to the first pair, so that equal values have a spread of
    /// exactly zero.
    fn from_pairs(xs: &[f64], ys: &[f64]) -> Self {
        let (Some(x0), Some(y0)) = (xs.first(), ys.first()) else { return Self::default() };
        let (n, pairs) = (xs.len() as f64, xs.iter().zip(ys).map(|(x, y)| (x - x0, y - y0)));
        let (sum_x, sum_y) = pairs.clone().fold((0.0, 0.0), |(a, b), (x, y)| (a + x, b + y));
        let (mean_x, mean_y) = (sum_x / n, sum_y / n);
        let [xx, yy, xy] = pairs.fold([0.0; 3], |[xx, yy, xy], (x, y)| {
            let (x, y) = (x - mean_x, y - mean_y);
            [xx + x * x, yy + y * y, xy + x * y]
        });
        Self([n, x0 + mean_x, y0 + mean_y, xx, yy, xy])
    }

    /// Merges in other moments. One pair is added by Welford's method (1962), which rounds as Spark
    /// does, and several by that of Chan, Golub and LeVeque.
    fn add(&mut self, Self([m, x, y, more_xx, more_yy, more_xy]): Self) {
        if m == 0.0 {
            return;
        }
        let [n, mean_x, mean_y, xx, yy, xy] = self.0;
        let (dx, dy) = (x - mean_x, y - mean_y);
        if m == 1.0 {
            let (n, mean_x, mean_y) = (n + m, mean_x + dx / (n + m), mean_y + dy / (n + m));
            let (left_x, left_y) = (x - mean_x, y - mean_y);
            self.0 = [n, mean_x, mean_y, xx + dx * left_x, yy + dy * left_y, xy + dx * left_y];
            return;
        }
        let share = m / (n + m);
        let (weighted_x, weighted_y) = (dx * (n * share), dy * (n * share));
        self.0 = [
            n + m,
            mean_x + dx * share,
            mean_y + dy * share,
            xx + more_xx + dx * weighted_x,
            yy + more_yy + dy * weighted_y,
            xy + more_xy + dx * weighted_y,
        ];
    }
}

/// Returns each row's moments as a group of its own, which is empty if the row has a NULL or is
/// filtered out.
fn rows(args: &[ArrayRef], filter: Option<&BooleanArray>) -> impl Iterator<Item = Moments> {
    let [xs, ys] = [0, 1].map(|at| args[at].as_primitive::<Float64Type>());
    xs.iter().zip(ys).enumerate().map(move |(row, pair)| match pair {
        (Some(x), Some(y)) if filter.is_none_or(|kept| kept.is_valid(row) && kept.value(row)) => {
            Moments([1.0, x, y, 0.0, 0.0, 0.0])
        }
        _ => Moments::default(),
    })
}

fn from_states(states: &[ArrayRef]) -> impl Iterator<Item = Moments> {
    let columns: [_; 6] = std::array::from_fn(|at| states[at].as_primitive::<Float64Type>());
    (0..states[0].len()).map(move |row| Moments(columns.map(|column| column.value(row))))
}

fn to_states(groups: &[Moments]) -> Vec<ArrayRef> {
    let column = |at: usize| Float64Array::from_iter_values(groups.iter().map(|group| group.0[at]));
    (0..6).map(|at| Arc::new(column(at)) as ArrayRef).collect()
}

impl Paired {
    pub fn function(self) -> Arc<AggregateUDF> {
        Arc::new(AggregateUDF::new_from_impl(self))
    }

    fn value(self, Moments([n, _, _, xx, yy, xy]): Moments) -> Option<f64> {
        let divisor = match self {
            Self::CovarPop => n,
            Self::CovarSamp => (n - 1.0).max(0.0),
            Self::Corr => (xx * yy).sqrt(),
        };
        (divisor != 0.0).then(|| xy / divisor)
    }
}

impl AggregateUDFImpl for Paired {
    fn name(&self) -> &str {
        match self {
            Self::CovarPop => "covar_pop",
            Self::CovarSamp => "covar_samp",
            Self::Corr => "corr",
        }
    }

    fn signature(&self) -> &Signature {
        static DOUBLES: LazyLock<Signature> =
            LazyLock::new(|| Signature::exact(vec![DataType::Float64; 2], Volatility::Immutable));
        &DOUBLES
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |at| Field::new(format!("{}[{at}]", args.name), DataType::Float64, true).into();
        Ok((0..6).map(field).collect())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup(*self, Moments::default())))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Groups(*self, Vec::new())))
    }
}

#[derive(Debug)]
struct OneGroup(Paired, Moments);

impl Accumulator for OneGroup {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        let [xs, ys] = [0, 1].map(|at| args[at].as_primitive::<Float64Type>());
        match xs.null_count() + ys.null_count() {
            0 => self.1.add(Moments::from_pairs(xs.values(), ys.values())),
            _ => rows(args, None).for_each(|row| self.1.add(row)),
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        from_states(states).for_each(|state| self.1.add(state));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(self.1.0.map(ScalarValue::from).into())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.0.value(self.1).into())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

struct Groups(Paired, Vec<Moments>);

impl Groups {
    fn add(&mut self, parts: impl Iterator<Item = Moments>, groups: &[usize], count: usize) {
        self.1.resize(count, Moments::default());
        parts.zip(groups).for_each(|(part, &group)| self.1[group].add(part));
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.add(rows(args, filter), groups, count);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.add(from_states(states), groups, count);
        Ok(())
    }

    fn convert_to_state(
        &self,
        args: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        Ok(to_states(&rows(args, filter).collect::<Vec<_>>()))
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(to_states(&emit.take_needed(&mut self.1)))
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let values = emit.take_needed(&mut self.1).into_iter().map(|group| self.0.value(group));
        Ok(Arc::new(Float64Array::from_iter(values)))
    }

    fn size(&self) -> usize {
        self.1.capacity() * size_of::<Moments>()
    }
}
