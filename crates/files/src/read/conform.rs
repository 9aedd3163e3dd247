//! Fits rows to a table's schema, by name and without changing a value.

use std::collections::HashMap;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use davy_error::{Result, refuse};

/// Reorders and casts the columns of batches to fit one schema.
pub struct Conform {
    schema: SchemaRef,
    /// For each column of `schema`, its index among the columns given.
    sources: Vec<usize>,
}

/// Returns the index in `names` of each column of `table`, ignoring case. Fails if a column is
/// missing or a name is left over.
pub fn by_name(names: &[&str], table: &Schema) -> Result<Vec<usize>> {
    let indexes: HashMap<_, _> =
        names.iter().enumerate().rev().map(|(at, name)| (name.to_lowercase(), at)).collect();
    let (mut sources, mut used) = (Vec::new(), vec![false; names.len()]);
    for field in table.fields() {
        match indexes.get(&field.name().to_lowercase()) {
            Some(&at) => {
                sources.push(at);
                used[at] = true;
            }
            None => refuse!("the table's column {} is missing", field.name()),
        }
    }
    if let Some(extra) = used.iter().position(|used| !used) {
        refuse!("the table has no column {}", names[extra]);
    }
    Ok(sources)
}

impl Conform {
    pub fn new(given: &Schema, schema: &SchemaRef) -> Result<Self> {
        let given = davy_tables::schema::stored(given)?;
        let names: Vec<_> = given.fields().iter().map(|field| field.name().as_str()).collect();
        let sources = by_name(&names, schema)?;
        for (field, source) in schema.fields().iter().zip(&sources) {
            let (from, to) = (given.field(*source).data_type(), field.data_type());
            if from != to && !from.is_null() && !(from.is_numeric() && to.is_numeric()) {
                refuse!(
                    "the column {} is {}, but the table's is {}",
                    field.name(),
                    davy_tables::schema::name(from),
                    davy_tables::schema::name(to)
                );
            }
        }
        Ok(Self { schema: schema.clone(), sources })
    }

    pub fn batch(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let fields = self.schema.fields().iter().zip(&self.sources);
        let columns = fields.map(|(field, source)| exactly(batch.column(*source), field));
        Ok(RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_>>()?)?)
    }
}

/// Casts a column to `field`'s type, and fails if that would change a value.
fn exactly(column: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let (from, to) = (column.data_type(), field.data_type());
    if from == to {
        return Ok(column.clone());
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let may_round = from.is_numeric() || has_finer_units(from);
    match cast_with_options(column, to, &strict) {
        Ok(cast)
            if !may_round
                || cast_with_options(&cast, from, &strict).is_ok_and(|back| &back == column) =>
        {
            Ok(cast)
        }
        _ => refuse!(
            "the column {} holds a value that {} cannot hold exactly",
            field.name(),
            davy_tables::schema::name(to)
        ),
    }
}

/// Returns whether a type, or one inside it, counts time more finely than a table does.
fn has_finer_units(ty: &DataType) -> bool {
    use DataType::*;
    match ty {
        Timestamp(TimeUnit::Nanosecond, _) | Duration(TimeUnit::Nanosecond) | Date64 => true,
        List(inner) | LargeList(inner) | FixedSizeList(inner, _) | Map(inner, _) => {
            has_finer_units(inner.data_type())
        }
        Struct(members) => members.iter().any(|member| has_finer_units(member.data_type())),
        _ => false,
    }
}
