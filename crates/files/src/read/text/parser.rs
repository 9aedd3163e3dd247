//! Turns chunks into batches of the table, by one plan.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringViewArray};
use arrow::compute::filter_record_batch;
use davy_error::{Error, Result, unsupported};
use davy_functions::{Member, Type};
use davy_sealed_io::table::BatchSink;

use super::bad_rows::{Policy, Problem};
use super::block::{ABSENT, Block, Fault};
use super::build::{Builder, Cause, Flaw};
use super::chunk::Chunk;
use super::plan::Plan;
use super::rejects::{Reject, Rejects};
use super::rules::{Misfit, Rules};
use super::survey::Survey;
use super::{corrupt_name, known_columns};
use crate::limits::MAX_BATCH_LEN;
use crate::read::Reading;
use crate::read::output::Output;
use crate::read::spark_options::Mode;

const BLOCK_ROWS: usize = 4096;
/// The most values in a block, counting those whose keys the file leaves out.
const BLOCK_VALUES: usize = 1 << 20;

pub struct Parser<R> {
    reading: Arc<Reading>,
    pub plan: Plan<R>,
    pub output: Output,
    policy: Policy,
    /// The place of the column that holds the text of malformed records.
    corrupt: Option<usize>,
    /// Set once a row shows that the plan, made from some of the rows, may not suit them all.
    is_outdated: AtomicBool,
}

/// The problem that makes each bad row one, by the row's index in its block.
type BadRows<'a, R> = BTreeMap<usize, Problem<'a, R>>;

impl<R: Rules> Parser<R> {
    /// Returns `None` if the survey has found no column.
    pub fn new(
        reading: &Arc<Reading>,
        rules: &R,
        survey: &Survey<R>,
        is_partial: bool,
    ) -> Result<Option<Self>> {
        let (known, policy) = (known_columns(reading), Policy::of(reading));
        // Spark's rules have no conventions to find, so with a schema they need no second look.
        let is_partial = is_partial && (known.is_none() || reading.options.spark.is_none());
        let plan = Plan::new(
            reading,
            rules,
            survey,
            known.as_ref().map(|(columns, _)| &columns[..]),
            is_partial,
        )?;
        let mut columns = plan.row.ty.members().unwrap_or_default().to_vec();
        if let Some(column) =
            columns.iter().find(|column| column.ty.is_nested() && !reading.format.is_json())
        {
            unsupported!(
                "the column {}, of type {}, in {}; use JSON or Parquet",
                column.name,
                column.ty,
                reading.format
            );
        }
        let has_other_keys = |ty: &Type| matches!(ty, Type::Map(key, _) if **key != Type::String);
        if let Some(column) = columns
            .iter()
            .find(|column| column.ty.holds(&has_other_keys) && reading.options.spark.is_some())
        {
            unsupported!(
                "the column {}, of type {}: Spark reads only strings as the keys of JSON",
                column.name,
                column.ty
            );
        }
        let name = reading.options.spark.as_deref().map(corrupt_name).unwrap_or_default();
        let corrupt = match known {
            Some((_, corrupt)) => corrupt,
            None if survey.broken_record.is_some() && policy == Policy::Spark(Mode::Permissive) => {
                Some(columns.partition_point(|column| column.name.as_str() < name))
            }
            None => None,
        };
        corrupt.inspect(|at| columns.insert(*at, Member::new(name, Type::String)));
        if columns.is_empty() {
            return Ok(None);
        }
        let (output, is_outdated) = (Output::new(reading, &columns)?, false.into());
        Ok(Some(Self { reading: reading.clone(), plan, output, policy, corrupt, is_outdated }))
    }

    pub fn is_outdated(&self) -> bool {
        self.is_outdated.load(Relaxed)
    }

    /// Hands on the good rows of some chunks, and returns the rejected ones.
    pub fn parse(&self, chunks: Vec<Chunk>, sink: BatchSink) -> Result<Vec<RecordBatch>> {
        let (max_rows, mut rejected) =
            ((BLOCK_VALUES / self.plan.row.width()).clamp(1, BLOCK_ROWS), Vec::new());
        for chunk in chunks {
            chunk.blocks(&self.reading, max_rows, &mut |block| {
                sink(self.batch(&chunk, block, &mut rejected)?).map(|()| true)
            })?;
        }
        Ok(rejected)
    }

    fn batch(
        &self,
        chunk: &Chunk,
        block: &Block,
        rejected: &mut Vec<RecordBatch>,
    ) -> Result<RecordBatch> {
        let (source, is_spark) =
            (&self.reading.files[chunk.file].source, self.reading.options.spark.is_some());
        let (mut columns, flaws) =
            self.columns(chunk, block).map_err(|cause| source.error(cause))?;
        let bad = self.bad_rows(chunk, block, flaws)?;
        let first = bad.iter().find(|(_, problem)| {
            self.policy.stops() || matches!(problem, Problem::Row(Fault::Fatal(_)))
        });
        if let Some((row, problem)) = first {
            let (line, cause) = (block.line(&block.rows[*row]), problem.describe(block, is_spark));
            return Err(match problem {
                Problem::Row(Fault::Fatal(_)) => source.error_at(line, cause),
                _ => self.policy.error(&self.reading, source, line, &cause),
            });
        }
        // The rows of one JSON array share a record, and are malformed together.
        let mut is_bad = vec![false; block.rows.len()];
        for at in bad.keys().copied() {
            let shares = |row: &usize| block.rows[*row].record == block.rows[at].record;
            let (before, after) =
                ((0..at).rev().take_while(shares), (at..block.rows.len()).take_while(shares));
            if !is_bad[at] {
                before.chain(after).for_each(|row| is_bad[row] = true);
            }
        }
        if let Some(at) = self.corrupt {
            let records = block
                .rows
                .iter()
                .zip(&is_bad)
                .map(|(row, is_bad)| is_bad.then(|| block.slice(row.record)));
            if records.clone().flatten().map(str::len).sum::<usize>() > MAX_BATCH_LEN {
                return Err(source.error(
                    "each row of a malformed array would hold all its text, past the limit of 1 GB",
                ));
            }
            columns.insert(at, Arc::new(records.collect::<StringViewArray>()));
        }
        let batch = self.output.batch(chunk.file, columns, block.rows.len())?;
        if bad.is_empty() || self.policy == Policy::Spark(Mode::Permissive) {
            return Ok(batch);
        }
        if self.policy == Policy::Reject {
            let reject = |(row, problem): (&usize, &Problem<R>)| Reject {
                file: source.path().display().to_string(),
                line: block.line(&block.rows[*row]),
                cause: problem.describe(block, is_spark),
                record: block.record(&block.rows[*row]),
            };
            rejected.push(Rejects::batch(&bad.iter().map(reject).collect::<Vec<_>>())?);
        }
        Ok(filter_record_batch(
            &batch,
            &is_bad.iter().map(|is_bad| Some(!is_bad)).collect::<BooleanArray>(),
        )?)
    }

    fn columns<'a>(
        &'a self,
        chunk: &Chunk,
        block: &'a Block,
    ) -> Result<(Vec<ArrayRef>, Vec<Flaw<'a, R>>)> {
        let (options, row) = (&self.reading.options, &self.plan.row);
        let wants_all_keys = self.plan.is_partial || options.spark.is_none();
        let mut builder =
            Builder { block, clocks: &options.clocks, wants_all_keys, flaws: Vec::new() };
        let cells = |field: Option<usize>| -> Vec<u32> {
            block
                .rows
                .iter()
                .map(|row| field.and_then(|at| row.cells.clone().nth(at)).unwrap_or(ABSENT))
                .collect()
        };
        let columns = match &chunk.positions {
            None => builder.members(row, &cells(Some(0)), &mut Vec::new())?.0,
            Some(positions) => {
                let columns = row.inner.iter().zip(&positions.fields);
                columns
                    .map(|(column, field)| Ok(builder.array(column, &cells(*field))?.0))
                    .collect::<Result<_>>()?
            }
        };
        Ok((columns, builder.flaws))
    }

    /// Fails, and marks the plan as outdated, if a survey of all the rows might remove a problem.
    fn bad_rows<'a>(
        &self,
        chunk: &Chunk,
        block: &'a Block,
        flaws: Vec<Flaw<'a, R>>,
    ) -> Result<BadRows<'a, R>> {
        let (mut bad, is_tidy) = (BadRows::new(), self.reading.options.spark.is_none());
        let of_rows = block.rows.iter().enumerate().flat_map(|(at, row)| {
            let layout = chunk
                .positions
                .as_ref()
                .and_then(|positions| positions.misfit(block, row, is_tidy));
            row.fault
                .iter()
                .map(Problem::Row)
                .chain(layout.map(Problem::Layout))
                .map(move |problem| (at, problem))
        });
        for (row, problem) in of_rows
            .chain(flaws.into_iter().map(|flaw| (block.row_of(flaw.cell), Problem::Cell(flaw))))
        {
            let was_not_surveyed =
                is_tidy && matches!(bad.get(&row), Some(Problem::Row(_) | Problem::Layout(_)));
            if self.plan.is_partial && !was_not_surveyed && self.is_unforeseen(&problem) {
                self.is_outdated.store(true, Relaxed);
                return Err(Error::interrupted());
            }
            if self.policy.minds(&problem) {
                bad.entry(row).or_insert(problem);
            }
        }
        Ok(bad)
    }

    fn is_unforeseen(&self, problem: &Problem<R>) -> bool {
        let infers = self.reading.known.is_none();
        match problem {
            Problem::Row(Fault::Syntax(_)) => {
                infers && self.corrupt.is_none() && self.policy == Policy::Spark(Mode::Permissive)
            }
            Problem::Cell(Flaw { cause: Cause::Value(Misfit::Unforeseen), .. }) => true,
            Problem::Cell(Flaw {
                cause: Cause::Value(Misfit::Invalid) | Cause::UnknownKey,
                ..
            }) => infers,
            _ => false,
        }
    }
}
