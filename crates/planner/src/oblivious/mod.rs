//! Oblivious mode on the client: from an analysed query to programs whose every length is public.
//!
//! DataFusion only rewrites the logical plan here. What has no translation is refused by name, and
//! there is no way from this module to an ordinary plan.

mod aggregates;
mod calls;
mod explain;
mod expressions;
mod inner_joins;
mod joins;
mod outcome;
mod relation;

use datafusion::logical_expr::{LogicalPlan, Subquery};
use davy_circuits::{Ending, Fault, Flow, Value};
use davy_error::{Result, refuse};
use davy_functions::{Cell, Member, Type};
use davy_oblivious::program::Route;
use davy_operators::oblivious::{self as running, encode};
use davy_sealed::job::{Input, Stage};
use davy_sealed::manifest::Layout;
use davy_tables::oblivious as layout;
use davy_wire::ObjectName;

pub use self::explain::explain;
pub use self::outcome::error;
use crate::options::Options;
use crate::scan::JobTables;

/// The most tasks in a stage. A sort across tasks pads its input to the cube of their number.
const MAX_TASKS: usize = 256;
/// The most memory that a task is planned to use, if `--memory` is not given.
const TASK_BYTES: u64 = 6 << 30;
/// A table is divided among enclaves only above this size, since sorting across tasks is three
/// times the work.
const SHARED_BYTES: usize = 32 << 20;

/// Returns an error that names what has no oblivious form.
macro_rules! cannot {
    ($($what:tt)*) => { return Err(davy_tables::oblivious::refusal(format_args!($($what)*))) };
}
use cannot;

/// An oblivious job: its stages' programs, and what is needed to read its result.
pub struct Job {
    pub stages: Vec<davy_circuits::Stage>,
    columns: Vec<(Member, Cell)>,
    pub sink: Option<Sink>,
    /// The faults held back in the temporary tables that the job reads.
    faults: u64,
    bound: Option<usize>,
}

/// The table that a job is to write.
#[derive(Clone)]
pub struct Sink {
    pub folder: ObjectName,
    /// The table's layout. The planner fills in each width that is zero, and for a padded table
    /// also its unique keys and distinct counts.
    pub layout: Layout,
    /// The declared length of a padded table.
    pub rows: Option<usize>,
}

struct Compiler<'a> {
    flow: Flow,
    tables: &'a JobTables,
    bound: Option<usize>,
    subqueries: Vec<(Subquery, Value)>,
    faults: u64,
}

impl Job {
    /// Compiles a query, with more tasks each time until each task's tables fit in memory.
    pub fn plan(
        query: &LogicalPlan,
        columns: &[Member],
        sink: Option<Sink>,
        tables: &JobTables,
        bound: Option<u64>,
        options: &Options,
    ) -> Result<Self> {
        // One table may take a quarter of the heap: a step holds its input and its output, while
        // the other side of a join waits.
        let heap = |cap: u64| cap.saturating_sub(72 << 20).max(1 << 20);
        let room = (options.memory.map_or(heap(options.default_memory).min(TASK_BYTES), heap) / 4)
            as usize;
        let mut tasks = options.partitions.unwrap_or(1);
        while tasks <= MAX_TASKS {
            let flow = Flow::new(tasks, options.partitions.is_some(), options.threads);
            let bound = bound.map(|rows| rows as usize);
            let mut compiler = Compiler { flow, tables, bound, subqueries: vec![], faults: 0 };
            let job = compiler.job(query, columns, sink.clone())?;
            let largest = compiler.flow.largest_table();
            tasks = match tasks {
                _ if options.partitions.is_some() => return Ok(job),
                1 if options.enclaves > 1 && largest > SHARED_BYTES => {
                    options.enclaves.min(MAX_TASKS)
                }
                _ if largest <= room => return Ok(job),
                _ => (tasks * largest.div_ceil(room).min(MAX_TASKS)).min(MAX_TASKS.max(tasks + 1)),
            };
        }
        refuse!(
            "an oblivious job has at most {MAX_TASKS} tasks a stage, and this one needs more; raise --memory, or lower --bound or --partitions"
        )
    }

    pub fn encode(&self) -> Vec<Stage> {
        let write = self.sink.as_ref().map(|sink| {
            let columns = self.columns.iter().map(|(column, cell)| (column.name.clone(), *cell));
            (sink.folder.to_string(), layout::stored_columns(columns, sink.layout.padded))
        });
        let stage = |(number, stage): (usize, &davy_circuits::Stage)| {
            let input = |edge: &davy_circuits::Edge| Input {
                stage: edge.stage as u32,
                broadcast: edge.route == Route::All,
                routing: encode(&(edge.output, edge.route)),
            };
            let write = write.clone().filter(|_| number + 1 == self.stages.len());
            Stage {
                tasks: stage.tasks as u32,
                inputs: stage.inputs.iter().map(input).collect(),
                plan: encode(&running::Stage { program: stage.program.clone(), write }),
            }
        };
        self.stages.iter().enumerate().map(stage).collect()
    }
}

impl Compiler<'_> {
    fn job(
        &mut self,
        query: &LogicalPlan,
        columns: &[Member],
        mut sink: Option<Sink>,
    ) -> Result<Job> {
        let slots = query.schema().columns();
        let mut rows = self.relation(query, &slots.iter().cloned().collect())?;
        rows.arrange(&slots)?;
        let mut cells = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let (value, is_text) =
                (rows.table.columns[at].clone(), matches!(column.ty, Type::String | Type::Binary));
            let mut width = if is_text { value.text().width().max(1) } else { 0 };
            if let Some(declared) =
                sink.as_mut().map(|sink| &mut sink.layout.widths[at]).filter(|_| is_text)
            {
                width = if *declared == 0 { width } else { *declared as usize };
                *declared = width as u32;
                rows.table.raise(
                    Fault::Width,
                    value.present.and_not(value.text().byte_count().within(0, width)),
                );
            }
            cells.push((column.clone(), layout::cell(column, width)?));
        }
        let ending = match &mut sink {
            None => Ending::Result,
            Some(Sink { layout: layout @ Layout { padded: true, .. }, rows: declared, .. }) => {
                rows.describe(layout);
                if let Some(declared) = *declared {
                    rows.table = self.flow.bounded(rows.table, declared, Fault::RowBound);
                }
                Ending::Padded
            }
            Some(_) => Ending::Exact,
        };
        let sizes: Vec<_> = cells.iter().map(|(_, cell)| (cell.tag, cell.bytes)).collect();
        let stages = self.flow.finish(rows.table, &sizes, ending);
        Ok(Job { stages, columns: cells, sink, faults: self.faults, bound: self.bound })
    }
}
