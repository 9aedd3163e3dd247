//! What one stage does. All of it is public, and with the tables' lengths it fixes every length.

use serde::{Deserialize, Serialize};

use crate::circuit::{Circuit, Fold};

/// Each step makes a table, which later ones name by the step's number.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Program {
    pub steps: Vec<Step>,
    /// The tables that leave the stage.
    pub outputs: Vec<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    pub inputs: Vec<usize>,
    pub width: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    /// What that input of the stage holds, in the order of the tasks that sent it.
    Receive(usize),
    /// That many rows of filler.
    Fill(usize),
    Map(Map),
    Concat,
    /// Each row of the first input beside each row of the second.
    Product,
    /// By that many words.
    Sort(usize),
    Smallest {
        key: usize,
        rows: usize,
    },
    /// Drops the rows that [`Route::Windows`] sent twice.
    Trim,
    Compact,
    Expand(usize),
    /// The first `rows` of each task; or `across` tasks, which must be equally long, of them all.
    /// If a live row is dropped, `fault` is raised.
    Keep {
        rows: usize,
        across: bool,
        fault: u64,
    },
    /// The last row, if there is one.
    Last,
    /// The live rows, which must come first, and as many more as make a multiple of this; after a
    /// fault, none. It is a power of two. This alone makes a length that depends on the data.
    Reveal(usize),
}

/// Its inputs are the tables that its circuit takes scalars from, and then its rows unless it scans.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Map {
    pub scan: Option<Scan>,
    pub circuit: Circuit,
    pub reduce: Option<Reduce>,
}

/// Each task reads an equal share of the rows. A cell becomes as many words as hold it, the least
/// significant first, and what lies above it in the last of them is unspecified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scan {
    /// Each file's place among the job's, and its rows.
    pub files: Vec<(usize, usize)>,
    /// Each column's place in the files, and the bytes in its cells.
    pub columns: Vec<(usize, usize)>,
}

/// Folds the rows that a circuit makes into `4 * slots` rows for each of `shares` of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reduce {
    pub key: usize,
    /// Each with its number of words.
    pub folds: Vec<(Fold, usize)>,
    pub slots: usize,
    pub shares: usize,
    /// Raised if there are more keys than slots.
    pub fault: u64,
}

/// Which of a task's rows go to which task of a later stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// All to all, in one stream.
    All,
    /// All to the task with the same number.
    Own,
    /// All to each task with a greater number.
    Later,
    /// In turn, like cards.
    Deal,
    /// An equal share to each in order, with some of its neighbours' rows.
    Windows,
}

impl Scan {
    pub fn rows(&self) -> usize {
        self.files.iter().map(|(_, rows)| rows).sum()
    }
}
