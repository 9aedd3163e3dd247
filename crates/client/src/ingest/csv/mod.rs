//! Sealing CSV files.
//!
//! Types are guessed from the start of the first file. If a later value does not fit the guess, all
//! the files are read for their types and sealed again, so the outcome is always that of a full pass.

mod backslash;
mod chunks;
mod columns;
mod header;
mod values;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use davy_operators::table::Piece;
use futures::stream;

use self::chunks::{Chunk, Chunks};
use self::columns::Column;
use self::header::Layout;
use self::values::{Kind, Rules};
use super::{BATCH_ROWS, Sealer, Written};
use crate::error::refuse;
use crate::{Result, types};

const SAMPLE_ROWS: usize = 10_000;

#[derive(Debug, Clone)]
pub struct CsvOptions {
    /// The columns' names and types, as DDL.
    pub schema: Option<String>,
    /// By default there is a header, unless a schema is given and the first row is data.
    pub header: Option<bool>,
    /// Without this or a schema, every column is a string.
    pub infer: bool,
    pub separator: u8,
    /// Whether a quote within quotes has a backslash before it, and is not doubled.
    pub backslashes: bool,
    /// The text that means NULL, besides the empty field.
    pub null: Option<String>,
    /// Read values as `spark.read` does, rather than as people mean them.
    pub spark_rules: bool,
}

/// Turns chunks into batches.
struct Parser {
    schema: SchemaRef,
    rules: Rules,
    /// The columns that were guessed to hold no value at all.
    empty: Vec<bool>,
    misfit: AtomicBool,
}

/// A chunk, and for each column of the table the field of its rows that holds it.
type Placed = (Chunk, Arc<[usize]>);

pub async fn seal(sealer: &Sealer<'_>, paths: &[PathBuf], options: &CsvOptions) -> Result<Written> {
    let declared = options
        .schema
        .as_deref()
        .map(|ddl| types::stored(&types::parse_schema(ddl)?))
        .transpose()?;
    let layout = Layout::new(&paths[0], options, declared.as_ref(), sealer.draft.schema.as_ref())?;
    let chunks = || paths.iter().flat_map(|path| layout.place(Chunks::open(path, options)));
    let write = async |parser: &Arc<Parser>| {
        let piece = |placed: Result<Placed>| {
            let (parser, placed) = (parser.clone(), placed?);
            Ok(Piece::new(move || Ok(parser.parse(&placed)?)))
        };
        sealer.pieces(parser.schema.clone(), stream::iter(chunks().map(piece))).await
    };

    if let Some(schema) = sealer.draft.schema.clone().or(declared.clone()) {
        let (empty, rules) = (vec![false; schema.fields().len()], Rules::new(options, false));
        return write(&Arc::new(Parser { schema, rules, empty, misfit: false.into() })).await;
    }
    let rules = Rules::new(options, true);
    let mut kinds = vec![if options.infer { Kind::Empty } else { Kind::Text }; layout.names.len()];
    if let Some(first) = chunks().next() {
        survey(&first?, &rules, &mut kinds, SAMPLE_ROWS)?;
    }
    let guess = Parser::inferred(&layout.names, &kinds, &rules)?;
    let outcome = write(&guess).await;
    if !guess.misfit.load(Relaxed) {
        return outcome;
    }

    sealer.store.remove_folder(&sealer.draft.folder).await?;
    for placed in chunks() {
        sealer.interrupt.or(async { survey(&placed?, &rules, &mut kinds, usize::MAX) }).await?;
    }
    write(&Parser::inferred(&layout.names, &kinds, &rules)?).await
}

fn survey((chunk, fields): &Placed, rules: &Rules, kinds: &mut [Kind], rows: usize) -> Result<()> {
    chunk.each_row(fields.len(), rows, |row| {
        for (kind, field) in
            kinds.iter_mut().zip(fields.iter()).filter(|(kind, _)| **kind != Kind::Text)
        {
            *kind = kind.join(rules.kind(&row[*field]));
        }
        Ok(())
    })
}

impl Parser {
    fn inferred(names: &[String], kinds: &[Kind], rules: &Rules) -> Result<Arc<Self>> {
        let field = |(name, kind): (&String, &Kind)| Field::new(name, kind.data_type(), true);
        let schema =
            types::stored(&Schema::new(names.iter().zip(kinds).map(field).collect::<Fields>()))?;
        let empty = kinds.iter().map(|kind| *kind == Kind::Empty).collect();
        Ok(Arc::new(Self { schema, rules: rules.clone(), empty, misfit: false.into() }))
    }

    fn parse(&self, (chunk, fields): &Placed) -> Result<Vec<RecordBatch>> {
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
        chunk.each_row(fields.len(), usize::MAX, |row| {
            for (at, (column, field)) in columns.iter_mut().zip(fields.iter()).enumerate() {
                let text = &row[*field];
                if self.empty[at] && !self.rules.is_missing(text) || !column.push(text, &self.rules) {
                    self.misfit.store(true, Relaxed);
                    let column = self.schema.field(at);
                    let shown: String = text.chars().take(40).collect();
                    refuse!("{shown:?} in the column {} is not a valid {}; if it means NULL, say so with {}", column.name(), types::name(column.data_type()), self.rules.null_option());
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
