//! Buffers rows with their groups' numbers, and hands them over as one array for each group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, ListArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, filter, take};
use arrow::datatypes::Field;
use datafusion_common::Result;

#[derive(Debug, Default)]
pub struct GroupBuffer {
    batches: Vec<Vec<ArrayRef>>,
    groups: Vec<usize>,
}

impl GroupBuffer {
    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn size(&self) -> usize {
        let arrays = self.batches.iter().flatten().map(|array| array.get_array_memory_size());
        arrays.sum::<usize>() + size_of_val(&self.groups[..])
    }

    pub fn add(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        only: Option<&BooleanArray>,
    ) -> Result<()> {
        let Some(only) = only else {
            self.batches.push(columns.to_vec());
            self.groups.extend(groups);
            return Ok(());
        };
        let kept = columns.iter().map(|column| filter(column, only));
        self.batches.push(kept.collect::<Result<_, _>>()?);
        let passing = groups.iter().zip(only).filter(|(_, passes)| *passes == Some(true));
        self.groups.extend(passing.map(|(group, _)| group));
        Ok(())
    }

    /// Inserts row `i` of `column` as the first row of group `i`.
    pub fn add_first(&mut self, column: ArrayRef) {
        self.groups.splice(..0, 0..column.len());
        self.batches.insert(0, vec![column]);
    }

    /// Empties the buffer. Returns the groups' numbers, and for each column one array for each
    /// group, with the rows in their order of arrival. The groups are the first `count`, or if that
    /// is `None`, those that have rows.
    pub fn take_by_group(&mut self, count: Option<usize>) -> Result<(Vec<usize>, Vec<ArrayRef>)> {
        let Self { batches, groups } = std::mem::take(self);
        let mut order = Vec::from_iter(0..groups.len() as u32);
        order.sort_by_key(|row| groups[*row as usize]);

        let runs = order.chunk_by(|a, b| groups[*a as usize] == groups[*b as usize]);
        let runs = runs.map(|run| (groups[run[0] as usize], run.len()));
        let (groups, lengths): (Vec<_>, Vec<_>) = match count {
            None => runs.unzip(),
            Some(count) => {
                let mut lengths = vec![0; count];
                runs.for_each(|(group, len)| lengths[group] = len);
                ((0..count).collect(), lengths)
            }
        };
        let (order, offsets) = (UInt32Array::from(order), OffsetBuffer::from_lengths(lengths));
        let lists = |at: usize| -> Result<ArrayRef> {
            let parts: Vec<&dyn Array> = batches.iter().map(|batch| batch[at].as_ref()).collect();
            let values = take(&concat(&parts)?, &order, None)?;
            let element = Field::new_list_field(values.data_type().clone(), true);
            Ok(Arc::new(ListArray::try_new(element.into(), offsets.clone(), values, None)?))
        };
        Ok((groups, (0..batches.first().map_or(0, Vec::len)).map(lists).collect::<Result<_>>()?))
    }
}
