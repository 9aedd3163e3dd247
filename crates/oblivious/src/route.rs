//! Selects the rows that one task sends to another. Their number depends on lengths alone.
//!
//! A sort across `n` tasks is Leighton's column sort, with its last steps folded into the second
//! exchange. Each task sorts, deals its rows round robin, and sorts what it receives. For any
//! threshold, the tasks' counts of rows below it now differ by at most `n`. So, with the tasks'
//! rows interleaved, every row is within `n * n` of its final position. Each task therefore takes a
//! window that much wider than its share, sorts it and trims it. Those sorts must compare whole
//! rows, or two tasks could break a tie differently.

use crate::program::Route;
use crate::rows::WordRows;

impl Route {
    /// Returns the rows that the task `from` sends to the task `to`, of `tasks` in the later stage.
    pub fn select(self, rows: &WordRows, from: usize, to: usize, tasks: usize) -> WordRows {
        let len = self.len(rows.len(), from, to, tasks);
        match self {
            Self::All | Self::Own | Self::Later => rows.slice(0..len),
            Self::Deal => {
                let mut dealt = WordRows::filler(rows.width(), len);
                (to..rows.len())
                    .step_by(tasks)
                    .enumerate()
                    .for_each(|(at, row)| dealt.copy_row(at, 0, rows, row));
                dealt
            }
            Self::Windows => {
                let start = (rows.len() / tasks * to).saturating_sub(tasks);
                rows.slice(start..start + len)
            }
        }
    }

    pub fn len(self, rows: usize, from: usize, to: usize, tasks: usize) -> usize {
        match self {
            Self::Own if to != from => 0,
            Self::Later if to <= from => 0,
            Self::All | Self::Own | Self::Later => rows,
            // Filler makes the shares equal, and long enough to be cut into windows.
            Self::Deal => rows.max(1).next_multiple_of(tasks * tasks) / tasks,
            Self::Windows => {
                rows / tasks + tasks * (usize::from(to > 0) + usize::from(to + 1 < tasks))
            }
        }
    }

    /// Returns which rows a task keeps, of the `len` that came to it by [`Self::Windows`].
    pub fn trimmed(len: usize, task: usize, tasks: usize) -> std::ops::Range<usize> {
        tasks * tasks * usize::from(task > 0)..len - tasks * tasks * usize::from(task + 1 < tasks)
    }
}
