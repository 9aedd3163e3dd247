//! Runs compiled jobs in this process, on tables of 64-bit integers.

use std::convert::Infallible;
use std::ops::Range;

use davy_circuits::{Data, Ending, Fault, Flow, Stage, Table, Value};
use davy_oblivious::{Cells, Machine, Task, WordRows, World};

/// The bytes of data in a result's cell. A cell also has one byte of tag, which is zero for NULL.
const RESULT_LEN: usize = 16;
const INPUT_LEN: usize = 8;

pub struct Job {
    pub flow: Flow,
    /// For each file, each column's cells.
    files: Vec<Vec<Vec<u8>>>,
}

impl Job {
    pub fn new(tasks: usize) -> Self {
        Self { flow: Flow::new(tasks, true, 1), files: Vec::new() }
    }

    pub fn table<const N: usize>(&mut self, rows: &[[i64; N]]) -> Table {
        let cell = |value: i64| [&[1][..], &(value ^ i64::MIN).to_le_bytes()].concat();
        let column = |at| rows.iter().flat_map(|row: &[i64; N]| cell(row[at])).collect();
        self.files.push((0..N).map(column).collect());
        scan(&mut self.flow, (self.files.len() - 1, rows.len()), N)
    }

    /// Returns the live rows of `table`, whose columns must be integers, or the first fault.
    pub fn run(mut self, table: Table) -> Result<Vec<Vec<Option<i128>>>, Fault> {
        let cells = vec![(1, RESULT_LEN); table.columns.len()];
        let mut outputs = Vec::new();
        for stage in &self.flow.finish(table, &cells, Ending::Exact) {
            let run = |task| {
                let world = &Inputs { files: &self.files, outputs: &outputs, stage, task };
                let (machine, tasks) = (Machine::new(1), stage.tasks);
                let mut task = Task { world, machine, task, tasks, faults: 0 };
                let Ok(tables) = task.run(&stage.program);
                (tables, task.faults)
            };
            let made = (0..stage.tasks).map(run).collect();
            outputs.push(made);
        }
        let last = outputs.pop().unwrap();
        match Fault::first_of(last.iter().fold(0, |all, (_, faults)| all | faults)) {
            Some(fault) => Err(fault),
            None => Ok(last.iter().flat_map(|(tables, _)| decode(&tables[0])).collect()),
        }
    }
}

/// Adds a scan of one file, given by its number and its rows, whose columns hold no NULL.
pub fn scan(flow: &mut Flow, file: (usize, usize), columns: usize) -> Table {
    flow.scan(vec![file], vec![1 + INPUT_LEN; columns], |_, words| {
        let int = |bits, _| Data::int_in(bits, i64::MIN.into(), i64::MAX.into());
        Value::new(Value::from_cell(words, 1, INPUT_LEN, int).data)
    })
}

fn decode(rows: &WordRows) -> impl Iterator<Item = Vec<Option<i128>>> {
    let (live, words) = (rows.width() - 1, (1 + RESULT_LEN).div_ceil(8));
    let value = move |row: usize, word| {
        let cell = rows.cells(row..row + 1, word, 1 + RESULT_LEN);
        (cell[0] != 0).then(|| i128::from_le_bytes(cell[1..].try_into().unwrap()) ^ i128::MIN)
    };
    let live_rows = (0..rows.len()).filter(move |row| rows.get(*row, live) == 1);
    live_rows.map(move |row| (0..live).step_by(words).map(|word| value(row, word)).collect())
}

struct Inputs<'a> {
    files: &'a [Vec<Vec<u8>>],
    /// For each earlier stage, each task's output tables and faults.
    outputs: &'a [Vec<(Vec<WordRows>, u64)>],
    stage: &'a Stage,
    task: usize,
}

impl World for Inputs<'_> {
    type Error = Infallible;

    fn read(
        &self,
        file: usize,
        columns: &[(usize, usize)],
        rows: Range<usize>,
        each: &mut dyn FnMut(Cells),
    ) -> Result<(), Infallible> {
        let cells =
            |&(at, len): &(usize, usize)| &self.files[file][at][rows.start * len..rows.end * len];
        each(Cells { columns: &columns.iter().map(cells).collect::<Vec<_>>(), rows: rows.len() });
        Ok(())
    }

    fn receive(&self, input: usize, width: usize) -> Result<(WordRows, u64), Infallible> {
        let edge = self.stage.inputs[input];
        let senders = &self.outputs[edge.stage];
        let parts = senders.iter().enumerate().map(|(from, (tables, _))| {
            edge.route.select(&tables[edge.output], from, self.task, self.stage.tasks)
        });
        Ok((
            WordRows::concat(width, parts),
            senders.iter().fold(0, |all, (_, faults)| all | faults),
        ))
    }
}
