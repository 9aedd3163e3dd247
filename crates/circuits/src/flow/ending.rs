//! Ends a job by deciding how many rows of its last table are output. The output's size reveals
//! only that number.

use davy_oblivious::program::Action;

use super::{Flow, Key, Stage, Table};
use crate::fault::Fault;
use crate::values::Value;
use crate::word::Word;

/// A result up to this size is sent whole, so that not even its number of rows shows.
const WHOLE_BYTES: usize = 1 << 20;
/// A larger result is cut at a multiple of this many rows.
const RESULT_UNIT: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A query's result: whole if it is small, or else cut at a multiple of `RESULT_UNIT` rows.
    Result,
    /// Only the live rows, which reveals their number.
    Exact,
    /// As many rows as the public bound allows, which reveals nothing.
    Padded,
}

impl Flow {
    /// Returns the job's stages. Each output row is the words of a cell for each column, and then 1
    /// if the row is live. `cells` gives the bytes of each column's tag and data.
    pub fn finish(
        &mut self,
        mut table: Table,
        cells: &[(usize, usize)],
        ending: Ending,
    ) -> Vec<Stage> {
        let row_bytes =
            8 + cells.iter().map(|(tag, bytes)| (tag + bytes).next_multiple_of(8)).sum::<usize>();
        let fits =
            |rows: usize| ending == Ending::Result && rows.saturating_mul(row_bytes) <= WHOLE_BYTES;
        if ending == Ending::Padded || fits(table.most) && !fits(self.rows(&table)) {
            let most = table.most;
            table = self.bounded(table, most, Fault::RowBound);
        } else if !fits(self.rows(&table)) {
            // After a sort across tasks, each task's share of the live rows follows from their
            // number, and each task has received every fault.
            let reveal = Action::Reveal(if ending == Ending::Result { RESULT_UNIT } else { 1 });
            let keys = Vec::from_iter(
                (self.tasks(table.source) > 1).then(|| Key::ascending(Table::position())),
            );
            let cut = |flow: &mut Self, id, key| {
                let id = if keys.is_empty() {
                    flow.apply(Action::Compact, id)
                } else {
                    flow.sorted(id, key)
                };
                flow.apply(reveal, id)
            };
            table = self.rearranged(table, &keys, cut).0;
        }
        let cell = |(column, (tag, bytes)): (&Value, &(usize, usize))| {
            column.clone().only_if(table.live).to_cell(*tag, *bytes)
        };
        let words: Vec<Word> =
            table.columns.iter().zip(cells).flat_map(cell).chain([table.live & 1]).collect();
        let last = self.map(&table, &words, None);
        self.stages(last)
    }
}
