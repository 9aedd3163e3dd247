//! Runs a stage's program.

use std::ops::Range;

use crate::compact::{compact, count_live, expand};
use crate::lanes::Machine;
use crate::program::{Action, Program, ProgramStep, Route};
use crate::rows::WordRows;
use crate::secret::{self, mask};
use crate::sort::{smallest, sort};

/// Where a task's rows come from.
pub trait World: Sync {
    type Error: Send;

    /// Calls `each` with the cells of some columns of a file, for `rows` in order.
    fn read(
        &self,
        file: usize,
        columns: &[(usize, usize)],
        rows: Range<usize>,
        each: &mut dyn FnMut(Cells),
    ) -> Result<(), Self::Error>;

    /// Returns the rows of an input of the stage, and the faults of the tasks that sent them.
    fn receive(&self, input: usize, width: usize) -> Result<(WordRows, u64), Self::Error>;
}

/// For each column, the cells of some rows, one after another.
pub struct Cells<'a> {
    pub columns: &'a [&'a [u8]],
    pub rows: usize,
}

pub struct Task<'a, W> {
    pub world: &'a W,
    pub machine: Machine,
    pub task: usize,
    pub tasks: usize,
    /// A bit for each kind of error that a live row has met, here or upstream. The bits are as
    /// secret as the rows, so the task runs to its end whatever they are.
    pub faults: u64,
}

impl<W: World> Task<'_, W> {
    /// Returns the program's outputs.
    pub fn run(&mut self, program: &Program) -> Result<Vec<WordRows>, W::Error> {
        let mut tables = Tables { rows: Vec::new(), uses: vec![0; program.steps.len()] };
        let named = program.steps.iter().flat_map(|step| &step.inputs).chain(&program.outputs);
        named.for_each(|table| tables.uses[*table] += 1);
        for step in &program.steps {
            let made = self.step(step, &mut tables)?;
            tables.rows.push(made);
        }
        Ok(program.outputs.iter().map(|table| tables.take(*table)).collect())
    }

    fn step(
        &mut self,
        ProgramStep { action, inputs, width }: &ProgramStep,
        tables: &mut Tables,
    ) -> Result<WordRows, W::Error> {
        Ok(match action {
            Action::Receive(input) => {
                let (rows, faults) = self.world.receive(*input, *width)?;
                let faults = [faults];
                secret::mark(&rows.quads);
                secret::mark(&faults);
                self.faults |= std::hint::black_box(&faults)[0];
                rows
            }
            Action::Fill(rows) => WordRows::filler(*width, *rows),
            Action::Concat => {
                WordRows::concat(*width, inputs.iter().map(|table| tables.take(*table)))
            }
            Action::Map(map) => tables.lend(inputs, |inputs| self.map(map, inputs))?,
            Action::Product => tables.lend(inputs, |inputs| product(inputs[0], inputs[1])),
            Action::Last => tables.lend(inputs, |inputs| {
                inputs[0].slice(inputs[0].len().saturating_sub(1)..inputs[0].len())
            }),
            action => self.rearrange(action, tables.take(inputs[0])),
        })
    }

    fn rearrange(&mut self, action: &Action, mut rows: WordRows) -> WordRows {
        match *action {
            Action::Sort(key) => sort(self.machine, &mut rows, key),
            Action::Smallest { key, rows: count } => {
                return smallest(self.machine, rows, key, count);
            }
            Action::Trim => return rows.slice(Route::trimmed(rows.len(), self.task, self.tasks)),
            Action::Compact => compact(self.machine, &mut rows),
            Action::Expand(len) => expand(self.machine, &mut rows, len),
            Action::Keep { rows: kept, across, fault } => {
                let kept = kept
                    .saturating_sub(if across { self.task * rows.len() } else { 0 })
                    .min(rows.len());
                let dropped = (kept..rows.len()).fold(0, |all, row| all | rows.get(row, 0));
                self.faults |= fault & mask((dropped as i64) < 0);
                rows.resize(kept);
            }
            Action::Reveal(unit) => {
                let live = count_live(self.machine, &mut rows) & mask(self.faults == 0);
                let rounded = live.wrapping_add(unit as u64 - 1) & !(unit as u64 - 1);
                rows.resize(rows.len().min(secret::reveal(rounded) as usize));
            }
            _ => unreachable!("`step` has the other actions"),
        }
        rows
    }
}

/// The tables that steps have made. Each is freed at its last use.
struct Tables {
    rows: Vec<WordRows>,
    uses: Vec<usize>,
}

impl Tables {
    fn take(&mut self, table: usize) -> WordRows {
        self.release(table).unwrap_or_else(|| self.rows[table].clone())
    }

    fn lend<T>(&mut self, tables: &[usize], work: impl FnOnce(&[&WordRows]) -> T) -> T {
        let made = work(&tables.iter().map(|table| &self.rows[*table]).collect::<Vec<_>>());
        tables.iter().for_each(|table| drop(self.release(*table)));
        made
    }

    fn release(&mut self, table: usize) -> Option<WordRows> {
        self.uses[table] -= 1;
        (self.uses[table] == 0)
            .then(|| std::mem::replace(&mut self.rows[table], WordRows::zeroed(1, 0)))
    }
}

fn product(left: &WordRows, right: &WordRows) -> WordRows {
    let mut pairs = WordRows::zeroed(left.width() + right.width(), left.len() * right.len());
    for (at, (a, b)) in
        (0..left.len()).flat_map(|a| (0..right.len()).map(move |b| (a, b))).enumerate()
    {
        pairs.copy_row(at, 0, left, a);
        pairs.copy_row(at, left.width(), right, b);
    }
    pairs
}
