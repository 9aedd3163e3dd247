//! The program of one stage. It is public, and with the inputs' lengths it fixes every other
//! length, except after [`Action::Reveal`].

use serde::{Deserialize, Serialize};

use crate::circuit::{Circuit, Fold};

/// A list of steps. Each makes a table, which later steps name by the step's index.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    pub steps: Vec<ProgramStep>,
    /// The tables that leave the stage.
    pub outputs: Vec<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProgramStep {
    pub action: Action,
    pub inputs: Vec<usize>,
    pub width: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    /// The rows of that input of the stage, in the order of the tasks that sent them.
    Receive(usize),
    /// That many rows of filler.
    Fill(usize),
    Map(Map),
    Concat,
    /// Each row of the first input beside each row of the second.
    Product,
    /// Sorts by that many leading words.
    Sort(usize),
    Smallest {
        key: usize,
        rows: usize,
    },
    /// Drops the rows that [`Route::Windows`] sent twice.
    Trim,
    Compact,
    Expand(usize),
    /// Keeps the first `rows` rows of each task. With `across`, it keeps the first `rows` of all
    /// tasks together, which must be equally long. Dropping a live row raises `fault`.
    Keep {
        rows: usize,
        across: bool,
        fault: u64,
    },
    /// The last row, if there is one.
    Last,
    /// Keeps the live rows, which must come first, rounded up to a multiple of this power of two.
    /// After a fault it keeps none. This is the only action whose output length depends on the
    /// data.
    Reveal(usize),
}

/// Runs a circuit on each row. The step's inputs are the tables from which the circuit loads
/// scalars, and then the table of rows, unless those come from `scan`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Map {
    pub scan: Option<Scan>,
    pub circuit: Circuit,
    pub reduce: Option<Reduce>,
}

/// Reads stored cells, with an equal share of the rows for each task. A cell becomes as many words
/// as hold it, the least significant first. The unused bits of the last word are unspecified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scan {
    /// Each file's index among the job's files, and its number of rows.
    pub files: Vec<(usize, usize)>,
    /// Each column's index in the files, and the number of bytes in its cells.
    pub columns: Vec<(usize, usize)>,
}

/// Folds a circuit's output. The input is cut into `shares` portions, and each gives `4 * slots`
/// rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reduce {
    pub key: usize,
    /// The folds, each with its number of words.
    pub folds: Vec<(Fold, usize)>,
    pub slots: usize,
    pub shares: usize,
    /// The fault to raise if there are more keys than slots.
    pub fault: u64,
}

/// Which of a task's rows go to which task of a later stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// Every row to every task, in one stream.
    All,
    /// Every row to the task with the same number.
    Own,
    /// Every row to each task with a greater number.
    Later,
    /// Round robin.
    Deal,
    /// An equal, contiguous share to each task, which overlaps its neighbours' shares.
    Windows,
}

impl Scan {
    pub fn rows(&self) -> usize {
        self.files.iter().map(|(_, rows)| rows).sum()
    }
}
