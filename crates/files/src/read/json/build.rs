//! Builds typed columns from JSON rows, one level at a time.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, SchemaRef};
use davy_error::{Error, Result};

use super::rows::Chunk;
use super::shape::{Members, Shape};
use super::value::Value;
use crate::read::BATCH_ROWS;
use crate::read::values::{Choice, Column, Rules};

pub struct Builder {
    pub schema: SchemaRef,
    pub columns: Members,
    pub choices: Vec<Choice>,
    /// The rules for values that the survey did not cover: text columns and the keys of maps.
    pub rules: Rules,
}

/// The line of a value's row, and the value's text, which is `None` if its key is missing.
type Cell<'a> = (usize, Option<&'a str>);

struct Reader<'a> {
    builder: &'a Builder,
    chunk: &'a Chunk,
}

impl Builder {
    pub fn batches(&self, chunk: &Chunk) -> Result<Vec<RecordBatch>> {
        let reader = Reader { builder: self, chunk };
        let root = Field::new_struct("", self.schema.fields().clone(), false);
        let batch = |rows: &[super::rows::Row]| {
            let cells: Vec<_> =
                rows.iter().map(|row| (row.line, Some(row.text.as_str()))).collect();
            let (_, columns, _) =
                reader.objects(&root, self.schema.fields(), &self.columns, &cells)?.into_parts();
            Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
        };
        chunk.rows.chunks(BATCH_ROWS).map(batch).collect()
    }
}

impl Reader<'_> {
    fn array(&self, field: &Field, shape: &Shape, cells: &[Cell]) -> Result<ArrayRef> {
        Ok(match (field.data_type(), shape) {
            (DataType::Struct(fields), Shape::Object(members)) => {
                Arc::new(self.objects(field, fields, members, cells)?)
            }
            (DataType::List(element), Shape::Array(inner)) => {
                Arc::new(self.lists(field, element, inner, cells)?)
            }
            (DataType::Map(entry, _), Shape::Map(inner))
                if let DataType::Struct(pair) = entry.data_type() =>
            {
                let (entries, offsets, valid) = self.entries(field, pair, inner, cells)?;
                Arc::new(MapArray::try_new(entry.clone(), offsets, entries, Some(valid), false)?)
            }
            (_, Shape::Scalar(at)) => {
                self.scalars(field, &self.builder.choices[*at].rules, cells)?
            }
            _ => self.scalars(field, &self.builder.rules, cells)?,
        })
    }

    fn scalars(&self, field: &Field, rules: &Rules, cells: &[Cell]) -> Result<ArrayRef> {
        let mut column = Column::new(field)?;
        for cell in cells {
            let fits = match self.parse(cell)? {
                Value::Null => {
                    column.push_null();
                    true
                }
                Value::String(text) => column.push(&text, rules),
                _ => column.push(cell.1.unwrap_or_default(), rules),
            };
            if !fits {
                return Err(self.misfit(cell, field));
            }
        }
        Ok(column.finish())
    }

    fn objects(
        &self,
        field: &Field,
        fields: &Fields,
        members: &Members,
        cells: &[Cell],
    ) -> Result<StructArray> {
        let absent: Vec<Cell> = cells.iter().map(|(line, _)| (*line, None)).collect();
        let (mut inner, mut valid) = (vec![absent; fields.len()], vec![true; cells.len()]);
        for (row, cell) in cells.iter().enumerate() {
            match self.parse(cell)? {
                Value::Null => valid[row] = false,
                Value::Object(entries) => {
                    for (key, text) in entries {
                        let at = members.index_of(&key).ok_or_else(|| self.misfit(cell, field))?;
                        if inner[at][row].1.replace(text).is_some() {
                            return Err(self.repeated(cell, &key));
                        }
                    }
                }
                _ => return Err(self.misfit(cell, field)),
            }
        }
        let columns = fields.iter().zip(&members.shapes).zip(inner);
        let columns = columns.map(|((field, shape), cells)| self.array(field, shape, &cells));
        Ok(StructArray::try_new(
            fields.clone(),
            columns.collect::<Result<_>>()?,
            Some(valid.into()),
        )?)
    }

    fn lists(
        &self,
        field: &Field,
        element: &FieldRef,
        shape: &Shape,
        cells: &[Cell],
    ) -> Result<ListArray> {
        let (mut inner, mut lengths) = (Vec::new(), Vec::new());
        for cell in cells {
            lengths.push(match self.parse(cell)? {
                Value::Null => None,
                Value::Array(items) => {
                    inner.extend(items.iter().map(|item| (cell.0, Some(*item))));
                    Some(items.len())
                }
                _ => return Err(self.misfit(cell, field)),
            });
        }
        let values = self.array(&named_after(field, element), shape, &inner)?;
        let (offsets, valid) = offsets(&lengths);
        Ok(ListArray::try_new(element.clone(), offsets, values, Some(valid))?)
    }

    fn entries(
        &self,
        field: &Field,
        pair: &Fields,
        shape: &Shape,
        cells: &[Cell],
    ) -> Result<(StructArray, OffsetBuffer<i32>, NullBuffer)> {
        let (mut keys, mut inner, mut lengths) = (Column::new(&pair[0])?, Vec::new(), Vec::new());
        for cell in cells {
            let entries = match self.parse(cell)? {
                Value::Null => None,
                Value::Object(entries) => Some(entries),
                _ => return Err(self.misfit(cell, field)),
            };
            lengths.push(entries.as_ref().map(Vec::len));
            let mut seen = HashSet::new();
            for (key, text) in entries.iter().flatten() {
                if !seen.insert(key) {
                    return Err(self.repeated(cell, key));
                }
                if !keys.push(key, &self.builder.rules) {
                    return Err(self.misfit(cell, field));
                }
                inner.push((cell.0, Some(*text)));
            }
        }
        let columns =
            vec![keys.finish(), self.array(&named_after(field, &pair[1]), shape, &inner)?];
        let (offsets, valid) = offsets(&lengths);
        Ok((StructArray::try_new(pair.clone(), columns, None)?, offsets, valid))
    }

    fn parse<'a>(&self, (line, text): &Cell<'a>) -> Result<Value<'a>> {
        text.map_or(Ok(Value::Null), Value::parse).map_err(|cause| self.chunk.error(*line, cause))
    }

    fn misfit(&self, (line, text): &Cell, field: &Field) -> Error {
        let text = text.unwrap_or_default().trim_matches('"');
        self.chunk.error(*line, self.builder.rules.misfit(text, field))
    }

    fn repeated(&self, (line, _): &Cell, key: &str) -> Error {
        self.chunk.error(*line, format_args!("an object has the key {key:?} twice"))
    }
}

/// Gives an array's element or a map's value its column's name, for use in error messages.
fn named_after(column: &Field, inner: &Field) -> Field {
    inner.clone().with_name(column.name())
}

fn offsets(lengths: &[Option<usize>]) -> (OffsetBuffer<i32>, NullBuffer) {
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|len| len.unwrap_or(0)));
    (offsets, lengths.iter().map(Option::is_some).collect())
}
