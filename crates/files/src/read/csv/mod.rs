//! Seals CSV files.
//!
//! Types are guessed from the start of the first file. If that leaves a doubt, or a later value
//! does not fit the guess, all the files are read for their types and sealed again.

mod backslash;
mod chunks;
mod dialect;
mod header;
mod padding;
mod scan;
mod title;
mod totals;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use davy_catalog::{Sealer, Written};
use davy_error::Result;
use davy_sealed_io::table::RowGroupSource;
use futures::stream;

use self::chunks::{Chunk, Chunks};
use self::header::{FieldPositions, Layout};
use super::source::Source;
use super::values::{Choice, Column, Rules, Survey, ValueKind};
use super::{BATCH_ROWS, ReadOptions};

const SAMPLE_ROWS: usize = 10_000;

/// Turns chunks into batches.
struct Parser {
    schema: SchemaRef,
    choices: Vec<Choice>,
    /// The columns that were guessed to hold no value at all.
    empty: Vec<bool>,
    /// Set when a value does not fit its column's type, so that the types are inferred again.
    misfit: AtomicBool,
}

/// A chunk, and the positions of the table's columns in its rows.
type MappedChunk = (Chunk, Arc<FieldPositions>);

pub async fn seal(
    sealer: &Sealer<'_>,
    sources: &[Source],
    options: &ReadOptions,
) -> Result<Written> {
    let (declared, table) = (super::declared(options)?, sealer.draft.schema.as_ref());
    let layout = Layout::new(&sources[0], options, declared.as_ref(), table)?;
    let (names, known) = (&layout.names, table.or(declared.as_ref()));
    let chunks =
        || sources.iter().flat_map(|source| layout.map_chunks(Chunks::open(source, options)));

    let mut survey = new_survey(names, known, options);
    if let Some(first) = chunks().next() {
        observe(&first?, &mut survey, SAMPLE_ROWS)?;
    }
    let mut failed = None;
    if let Ok(choices) = survey.choose() {
        let guess = Parser::new(names, known, choices)?;
        let outcome = write(sealer, &guess, chunks()).await;
        if !guess.misfit.load(Relaxed) {
            return outcome.inspect(|_| tell(&survey, known, options));
        }
        sealer.store.remove_folder(&sealer.draft.folder).await?;
        failed = Some((guess, outcome));
    }

    let mut survey = new_survey(names, known, options);
    for mapped in chunks() {
        sealer.interrupt.or(async { observe(&mapped?, &mut survey, usize::MAX) }).await?;
    }
    let parser = Parser::new(names, known, survey.choose()?)?;
    match failed {
        Some((guess, Err(error))) if guess.reads_like(&parser) => Err(error),
        _ => write(sealer, &parser, chunks()).await.inspect(|_| tell(&survey, known, options)),
    }
}

async fn write(
    sealer: &Sealer<'_>,
    parser: &Arc<Parser>,
    chunks: impl Iterator<Item = Result<MappedChunk>>,
) -> Result<Written> {
    let row_group = |mapped: Result<MappedChunk>| {
        let (parser, mapped) = (parser.clone(), mapped?);
        Ok(RowGroupSource::new(move || parser.parse(&mapped)))
    };
    sealer.row_groups(parser.schema.clone(), stream::iter(chunks.map(row_group))).await
}

/// Starts a survey of the columns. Even if their types are `known`, it has to find how numbers and
/// dates are written.
fn new_survey(names: &[String], known: Option<&SchemaRef>, options: &ReadOptions) -> Survey {
    let mut survey = Survey::new(&Rules::new(options, known.is_none()));
    for (at, name) in names.iter().enumerate() {
        let is_text =
            |schema: &SchemaRef| options.spark_rules || schema.field(at).data_type().is_string();
        survey.add(name, known.map_or(!options.infer, is_text));
    }
    survey
}

fn observe((chunk, positions): &MappedChunk, survey: &mut Survey, rows: usize) -> Result<()> {
    survey.separator = chunk.separator;
    chunk.each_row(positions.width, rows, |row| {
        for (column, field) in positions.fields.iter().enumerate() {
            survey.observe(column, &row[*field], false, || chunk.location(row));
        }
        Ok(())
    })
}

fn tell(survey: &Survey, known: Option<&SchemaRef>, options: &ReadOptions) {
    if known.is_none() {
        survey.tell(&options.notices);
    }
}

impl Parser {
    fn new(names: &[String], known: Option<&SchemaRef>, choices: Vec<Choice>) -> Result<Arc<Self>> {
        let field =
            |(name, choice): (&String, &Choice)| Field::new(name, choice.kind.data_type(), true);
        let inferred = || {
            davy_tables::schema::stored(&Schema::new(
                names.iter().zip(&choices).map(field).collect::<Fields>(),
            ))
        };
        let schema = known.cloned().map_or_else(inferred, Ok)?;
        let empty = choices
            .iter()
            .map(|choice| known.is_none() && choice.kind == ValueKind::Empty)
            .collect();
        Ok(Arc::new(Self { schema, choices, empty, misfit: false.into() }))
    }

    /// Returns whether `other` would read every value in the same way.
    fn reads_like(&self, other: &Self) -> bool {
        let same_rules = self.choices.iter().zip(&other.choices).all(|(a, b)| a.rules == b.rules);
        same_rules && self.schema == other.schema && self.empty == other.empty
    }

    fn parse(&self, (chunk, positions): &MappedChunk) -> Result<Vec<RecordBatch>> {
        let mut columns = self
            .schema
            .fields()
            .iter()
            .map(|field| Column::new(field))
            .collect::<Result<Vec<_>>>()?;
        let (mut batches, mut rows) = (Vec::new(), 0);
        let batch = |columns: &mut [Column]| {
            RecordBatch::try_new(
                self.schema.clone(),
                columns.iter_mut().map(Column::finish).collect(),
            )
        };
        chunk.each_row(positions.width, usize::MAX, |row| {
            positions.check_spare(row)?;
            let readers = columns.iter_mut().zip(&self.choices).zip(&positions.fields);
            for (at, ((column, Choice { rules, .. }), field)) in readers.enumerate() {
                let text = &row[*field];
                if self.empty[at] && !rules.is_missing(text) || !column.push(text, rules) {
                    self.misfit.store(true, Relaxed);
                    return Err(rules.misfit(text, self.schema.field(at)));
                }
            }
            rows += 1;
            if rows % BATCH_ROWS == 0 {
                batches.push(batch(&mut columns)?);
            }
            Ok(())
        })?;
        batches.push(batch(&mut columns)?);
        Ok(batches)
    }
}
