//! A job's graph of steps, with each step's row count in each task, and its division into stages.

use std::collections::{BTreeSet, HashMap};

use davy_oblivious::circuit::{Gate, Leaf};
use davy_oblivious::program::{Action, Map, Program, ProgramStep, Reduce, Route, Scan};

use super::Table;
use crate::word::{self, Word};

pub type Id = usize;

/// A table of up to this many rows is not worth dividing among tasks.
const SINGLE_TASK_ROWS: usize = 1 << 16;

/// Row counts saturate here, which keeps sums and small multiples of them from overflowing. No
/// machine holds such a table, so [`Flow::largest_table`] still shows that the job cannot run.
pub(super) const MAX_ROWS: usize = 1 << 44;

/// A job under construction: a graph of steps whose lengths are all public.
pub struct Flow {
    /// A step has either this many tasks, or one.
    tasks: usize,
    is_forced: bool,
    pub(super) threads: usize,
    nodes: Vec<Node>,
    /// The steps that leave each stage.
    exits: Vec<Vec<Id>>,
}

pub struct Stage {
    pub tasks: usize,
    pub program: Program,
    pub inputs: Vec<Edge>,
    /// For each step, its rows in all tasks together.
    pub rows: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub stage: usize,
    pub output: usize,
    pub route: Route,
}

struct Node {
    origin: Origin,
    width: usize,
    lens: Vec<usize>,
}

enum Origin {
    Step(Action, Vec<Id>),
    Exchange(Edge),
    /// Stored input: the files, and the size in bytes of each column's cells. Each map over this
    /// input reads the files again.
    Stored(Vec<(usize, usize)>, Vec<usize>),
}

/// Returns a placeholder for one word of a stored column. [`Flow::map`] gives it its real position.
pub(super) fn cell_word(column: usize, word: usize) -> Word {
    super::input(column << 16 | word)
}

impl Flow {
    /// Starts a job. If `is_forced`, even the shortest table is divided among the tasks.
    pub fn new(tasks: usize, is_forced: bool, threads: usize) -> Self {
        word::clear_arena();
        Self { tasks, is_forced, threads, nodes: Vec::new(), exits: Vec::new() }
    }

    /// Returns the most bytes that one task holds of one table.
    pub fn largest_table(&self) -> usize {
        self.nodes
            .iter()
            .map(|node| node.lens.iter().max().unwrap_or(&0).saturating_mul(8 * node.width))
            .max()
            .unwrap_or(0)
    }

    pub(super) fn len(&self, id: Id) -> usize {
        self.nodes[id].lens.iter().sum()
    }

    pub(super) fn width(&self, id: Id) -> usize {
        self.nodes[id].width
    }

    pub(super) fn tasks(&self, id: Id) -> usize {
        self.nodes[id].lens.len()
    }

    pub(super) fn tasks_for(&self, rows: usize) -> usize {
        if self.is_forced || rows > SINGLE_TASK_ROWS { self.tasks } else { 1 }
    }

    pub(super) fn stored(&mut self, files: Vec<(usize, usize)>, cells: Vec<usize>) -> Id {
        let rows = files.iter().map(|(_, rows)| *rows).fold(0, usize::saturating_add).min(MAX_ROWS);
        let tasks = self.tasks_for(rows);
        let lens = (0..tasks).map(|task| rows * (task + 1) / tasks - rows * task / tasks).collect();
        self.add(Origin::Stored(files, cells), 0, lens)
    }

    pub(super) fn fill(&mut self, width: usize, rows: usize, tasks: usize) -> Id {
        self.add(Origin::Step(Action::Fill(rows), vec![]), width, vec![rows; tasks])
    }

    /// Makes at least `rows` rows, and returns them with a word that numbers them.
    pub(super) fn numbers(&mut self, rows: usize, tasks: usize) -> (Id, Word) {
        let [task, index] = [Leaf::Task, Leaf::Index].map(Word::leaf);
        let first =
            task.apply(davy_oblivious::circuit::Op::MulLow, (rows.div_ceil(tasks) as u64).into());
        (self.fill(1, rows.div_ceil(tasks), tasks), first + index)
    }

    pub(super) fn map(&mut self, table: &Table, words: &[Word], reduce: Option<Reduce>) -> Id {
        let (mut circuit, source) = (word::circuit(words, table.faults), table.source);
        let (mut inputs, mut columns) = (Vec::new(), Vec::new());
        let stored = if let Origin::Stored(files, cells) = &self.nodes[source].origin {
            Some((files.clone(), cells.clone()))
        } else {
            None
        };
        for gate in &mut circuit.gates {
            match (gate, &stored) {
                (Gate::Load(_, Leaf::Scalar { table, .. }), _) => {
                    *table = place(&mut inputs, *table)
                }
                (Gate::Load(_, Leaf::Input(word)), Some((_, cells))) => {
                    let at = place(&mut columns, (*word >> 16, cells[*word >> 16]));
                    *word = *word % (1 << 16)
                        + columns[..at].iter().map(|(_, bytes)| bytes.div_ceil(8)).sum::<usize>();
                }
                _ => {}
            }
        }
        for input in &mut inputs {
            *input = if self.tasks(*input) == self.tasks(source) {
                *input
            } else {
                self.broadcast(*input)
            };
        }
        inputs.extend(stored.is_none().then_some(source));
        let lens = self.nodes[source]
            .lens
            .iter()
            .map(|len| reduce.as_ref().map_or(*len, |reduce| 4 * reduce.slots * reduce.shares))
            .collect();
        let scan = stored.map(|(files, _)| Scan { files, columns });
        self.add(
            Origin::Step(Action::Map(Map { scan, circuit, reduce }), inputs),
            words.len(),
            lens,
        )
    }

    pub(super) fn step(&mut self, action: Action, inputs: Vec<Id>) -> Id {
        let (first, tasks) = (&self.nodes[inputs[0]], self.tasks(inputs[0]));
        let len = |(task, &len): (usize, &usize)| match action {
            Action::Concat => inputs.iter().map(|input| self.nodes[*input].lens[task]).sum(),
            Action::Product => len.saturating_mul(self.len(inputs[1])),
            Action::Smallest { rows, .. } | Action::Keep { rows, across: false, .. } => {
                len.min(rows)
            }
            Action::Keep { rows, .. } => len.min(rows.saturating_sub(task * len)),
            Action::Trim => Route::trimmed(len, task, tasks).len(),
            Action::Expand(rows) => rows,
            Action::Last => len.min(1),
            _ => len,
        };
        let lens = first.lens.iter().enumerate().map(len).collect();
        let width =
            first.width + if let Action::Product = action { self.width(inputs[1]) } else { 0 };
        self.add(Origin::Step(action, inputs), width, lens)
    }

    pub(super) fn concat(&mut self, mut parts: Vec<Id>) -> Id {
        let tasks = parts.iter().map(|part| self.tasks(*part)).max().unwrap_or(1);
        for part in &mut parts {
            if self.tasks(*part) < tasks {
                [*part] = self.exchange([(*part, Route::Deal)], tasks);
            }
        }
        self.step(Action::Concat, parts)
    }

    pub(super) fn gather(&mut self, id: Id) -> Id {
        if self.tasks(id) == 1 { id } else { self.broadcast(id) }
    }

    /// Returns a step that gives every task of any later stage all the rows.
    pub(super) fn broadcast(&mut self, id: Id) -> Id {
        match self.nodes[id].origin {
            Origin::Exchange(Edge { route: Route::All, .. }) => id,
            _ => self.exchange([(id, Route::All)], 1)[0],
        }
    }

    /// Ends a stage with these steps, and returns what `tasks` tasks receive of each.
    pub(super) fn exchange<const N: usize>(
        &mut self,
        sent: [(Id, Route); N],
        tasks: usize,
    ) -> [Id; N] {
        let stage = self.exits.len();
        self.exits.push(sent.iter().map(|(id, _)| *id).collect());
        std::array::from_fn(|output| {
            let (id, route) = sent[output];
            let len = |to| {
                self.nodes[id]
                    .lens
                    .iter()
                    .enumerate()
                    .map(|(from, len)| route.len(*len, from, to, tasks))
                    .sum()
            };
            let lens = (0..tasks).map(len).collect();
            self.add(Origin::Exchange(Edge { stage, output, route }), self.width(id), lens)
        })
    }

    /// Returns the stages that `last` needs, in topological order.
    pub(super) fn stages(&mut self, last: Id) -> Vec<Stage> {
        self.exits.push(vec![last]);
        let mut stages = Vec::new();
        self.cut(self.exits.len() - 1, &mut stages, &mut HashMap::new());
        stages
    }

    fn cut(
        &self,
        exit: usize,
        stages: &mut Vec<Stage>,
        numbers: &mut HashMap<usize, usize>,
    ) -> usize {
        if let Some(number) = numbers.get(&exit) {
            return *number;
        }
        let (mut members, mut open) = (BTreeSet::new(), self.exits[exit].clone());
        while let Some(id) = open.pop() {
            if let (true, Origin::Step(_, inputs)) = (members.insert(id), &self.nodes[id].origin) {
                open.extend(inputs);
            }
        }
        let (members, mut inputs) = (Vec::from_iter(members), Vec::new());
        let numbered =
            |ids: &[Id]| ids.iter().filter_map(|id| members.binary_search(id).ok()).collect();
        let step = |id: &Id| match &self.nodes[*id] {
            Node { origin: Origin::Step(action, from), width, .. } => {
                ProgramStep { action: action.clone(), inputs: numbered(from), width: *width }
            }
            Node { origin: Origin::Exchange(edge), width, .. } => {
                inputs.push(Edge { stage: self.cut(edge.stage, stages, numbers), ..*edge });
                ProgramStep {
                    action: Action::Receive(inputs.len() - 1),
                    inputs: vec![],
                    width: *width,
                }
            }
            Node { origin: Origin::Stored(..), .. } => unreachable!("only a map reads files"),
        };
        let program = Program {
            steps: members.iter().map(step).collect(),
            outputs: numbered(&self.exits[exit]),
        };
        let rows = members.iter().map(|id| self.len(*id)).collect();
        stages.push(Stage { tasks: self.tasks(self.exits[exit][0]), program, inputs, rows });
        numbers.insert(exit, stages.len() - 1);
        stages.len() - 1
    }

    fn add(&mut self, origin: Origin, width: usize, lens: Vec<usize>) -> Id {
        let lens = lens.into_iter().map(|len| len.min(MAX_ROWS)).collect();
        self.nodes.push(Node { origin, width, lens });
        self.nodes.len() - 1
    }
}

fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
