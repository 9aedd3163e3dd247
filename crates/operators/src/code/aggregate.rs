//! A user's aggregate: MapReduce's combiner and reducer, each called on many groups at once.
//!
//! Its three routines are functions of one row. `combine` takes some of a group's rows as arrays
//! and gives a state, `merge` takes an array of states and gives one, and `finish` gives the
//! result. So states live in Arrow's arrays, not in an instance, and shuffle like any column.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

use super::Routine;
use super::group_buffer::GroupBuffer;

/// Rows are buffered until there are this many, so that each state covers several.
const WAITING_ROWS: usize = 64 << 10;
const GROUPS_AT_ONCE: usize = 8192;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct UserAggregate {
    /// The `combine`, `merge` and `finish` routines.
    pub routines: Arc<[Routine; 3]>,
    name: String,
    signature: Signature,
}

#[derive(Debug)]
struct Groups {
    routines: Arc<[Routine; 3]>,
    count: usize,
    /// One merged state for each group that existed at the last merge.
    settled: ArrayRef,
    /// The states that have arrived since the last merge.
    states: GroupBuffer,
    rows: GroupBuffer,
}

impl UserAggregate {
    pub fn function(routines: [Routine; 3]) -> Arc<AggregateUDF> {
        let signature = Signature::any(routines[0].args.len(), Volatility::Stable);
        let name = routines[0].unique_name();
        Arc::new(AggregateUDF::new_from_impl(Self { routines: routines.into(), name, signature }))
    }
}

impl AggregateUDFImpl for UserAggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.routines[2].returns[0].arrow())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let state = self.routines[0].returns[0].arrow();
        Ok(vec![Field::new(format!("{}[state]", args.name), state, true).into()])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Groups::new(&self.routines, 1)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Groups::new(&self.routines, 0)))
    }
}

impl Groups {
    fn new(routines: &Arc<[Routine; 3]>, count: usize) -> Self {
        let settled = new_empty_array(&routines[0].returns[0].arrow());
        let (states, rows) = Default::default();
        Self { routines: routines.clone(), count, settled, states, rows }
    }

    fn combine(&mut self) -> Result<()> {
        if self.rows.len() > 0 {
            let (groups, lists) = self.rows.take_by_group(None)?;
            self.states.add(&[apply(&self.routines[0], &lists)?], &groups, None)?;
        }
        Ok(())
    }

    /// Merges all buffered rows and states, leaving exactly one state for each group.
    fn settle(&mut self) -> Result<&ArrayRef> {
        self.combine()?;
        if self.states.len() > 0 || self.settled.len() < self.count {
            self.states.add_first(self.settled.clone());
            let (_, lists) = self.states.take_by_group(Some(self.count))?;
            self.settled = apply(&self.routines[1], &lists)?;
        }
        Ok(&self.settled)
    }

    /// Combines and merges as needed to keep the buffers in proportion to the number of groups.
    fn tidy(&mut self) -> Result<()> {
        if self.rows.len() >= WAITING_ROWS {
            self.combine()?;
        }
        if self.states.len() >= WAITING_ROWS + self.count {
            self.settle()?;
        }
        Ok(())
    }

    fn emit(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let all = self.settle()?.clone();
        let len = if let EmitTo::First(len) = emit { len } else { all.len() };
        (self.settled, self.count) = (all.slice(len, all.len() - len), all.len() - len);
        Ok(all.slice(0, len))
    }

    fn held(&self) -> usize {
        self.settled.get_array_memory_size() + self.states.size() + self.rows.size()
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.count = count;
        self.rows.add(values, groups, filter)?;
        self.tidy()
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.count = count;
        self.states.add(states, groups, None)?;
        self.tidy()
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.emit(emit)?])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let states = self.emit(emit)?;
        apply(&self.routines[2], &[states])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (mut rows, count) = (GroupBuffer::default(), values[0].len());
        rows.add(values, &Vec::from_iter(0..count), filter)?;
        Ok(vec![apply(&self.routines[0], &rows.take_by_group(Some(count))?.1)?])
    }

    fn size(&self) -> usize {
        self.held()
    }
}

/// With no GROUP BY there is one group.
impl Accumulator for Groups {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::update_batch(self, values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::merge_batch(self, states, &vec![0; states[0].len()], 1)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(self.settle()?, 0)?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let state = self.settle()?.clone();
        ScalarValue::try_from_array(&apply(&self.routines[2], &[state])?, 0)
    }

    fn size(&self) -> usize {
        self.held()
    }
}

fn apply(routine: &Routine, args: &[ArrayRef]) -> Result<ArrayRef> {
    let mut parts = vec![new_empty_array(&routine.returns[0].arrow())];
    for start in (0..args[0].len()).step_by(GROUPS_AT_ONCE) {
        let len = GROUPS_AT_ONCE.min(args[0].len() - start);
        let some: Vec<_> = args.iter().map(|arg| arg.slice(start, len)).collect();
        parts.push(routine.call(&some, len)?);
    }
    Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}
