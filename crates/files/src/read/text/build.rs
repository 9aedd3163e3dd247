//! Builds typed columns from a block's cells, one column at a time.
//!
//! A value that does not fit becomes NULL, and is noted as a flaw. As in Spark, it takes its array or
//! its map with it, but not its struct.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, ListArray, MapArray, NullBufferBuilder, PrimitiveArray, StringViewBuilder,
    StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::*;
use davy_error::{Error, Result, refuse};
use davy_functions::Type;
use davy_functions::scalar::{self, Value};

use super::block::{ABSENT, Block, Field, Kind};
use super::plan::Column;
use super::rules::plain::{self, Number};
use super::rules::{Misfit, Rules};
use crate::read::clocks::Clocks;

/// The most values that the objects of one block may have, counting those whose keys they lack.
const MAX_VALUES: usize = 128 << 20;

pub struct Builder<'a, R> {
    pub block: &'a Block<'a>,
    pub clocks: &'a Clocks,
    /// Whether a key that no column has is a flaw.
    pub wants_all_keys: bool,
    pub flaws: Vec<Flaw<'a, R>>,
}

pub struct Flaw<'a, R> {
    pub cell: u32,
    pub column: &'a Column<R>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Value(Misfit),
    UnknownKey,
    RepeatedKey,
}

/// A column's values, and the indexes of those that did not fit.
pub struct Built(pub ArrayRef, Vec<usize>);

impl<'a, R: Rules> Builder<'a, R> {
    /// Builds a column that has a value for each of `cells`.
    pub fn array(&mut self, column: &'a Column<R>, cells: &[u32]) -> Result<Built> {
        let (mark, clocks) = (column.rules.decimal_mark(), self.clocks);
        let number = move |field: Field| match field.kind {
            Kind::Bare | Kind::Quoted => Number::parse(field.text, mark),
            Kind::Number => Number::parse(field.text, Some(b'.')),
            _ => None,
        };
        Ok(match column.ty {
            Type::String => self.strings(column, cells),
            Type::Int => self.primitives::<Int32Type>(column, cells, |field| {
                number(field)?.integer()?.try_into().ok()
            }),
            Type::Long => {
                self.primitives::<Int64Type>(column, cells, |field| number(field)?.integer())
            }
            Type::Double => {
                self.primitives::<Float64Type>(column, cells, |field| number(field)?.double())
            }
            Type::Decimal(precision, scale) => {
                self.primitives::<Decimal128Type>(column, cells, |field| {
                    number(field)?.decimal(precision, scale)
                })
            }
            Type::Date => self.primitives::<Date32Type>(column, cells, |field| {
                plain::date(field.text.as_bytes())
            }),
            Type::Timestamp | Type::TimestampNtz => {
                let is_instant = column.ty == Type::Timestamp;
                self.primitives::<TimestampMicrosecondType>(column, cells, |field| {
                    match plain::time(field.text.as_bytes())? {
                        (local, None) if is_instant => clocks.instant(local),
                        (local, None) => Some(local),
                        (local, Some(offset)) => is_instant.then_some(local - offset),
                    }
                })
            }
            Type::Array(_) => self.lists(column, cells)?,
            Type::Map(..) => self.maps(column, cells)?,
            Type::Struct(_) => self.structs(column, cells)?,
            _ => {
                let mut failed = Vec::new();
                let values =
                    (0..cells.len()).map(|at| self.value(column, cells, at, &mut failed)).collect();
                Built(scalar::array(values, &column.ty)?, failed)
            }
        })
    }

    /// Builds the members of some objects, and returns which of the cells are objects.
    pub fn members(
        &mut self,
        column: &'a Column<R>,
        cells: &[u32],
        failed: &mut Vec<usize>,
    ) -> Result<(Vec<ArrayRef>, Vec<bool>)> {
        let (block, names) = (self.block, column.ty.members().unwrap_or_default());
        if names.len().saturating_mul(cells.len()) > MAX_VALUES {
            refuse!(
                "the objects of {} are too many for their {} keys; give them the type MAP in a schema",
                column.path,
                names.len()
            );
        }
        let (mut inner, mut valid) =
            (vec![vec![ABSENT; cells.len()]; names.len()], Vec::with_capacity(cells.len()));
        // Objects mostly have their keys in one order, so each key remembers which came after it.
        let mut followers = vec![(0, None); names.len() + 1];
        for (row, cell) in cells.iter().enumerate() {
            valid.push(self.is_nested(column, cells, row, Kind::Object, failed));
            let mut before = names.len();
            for (key, value) in block.entries(if valid[row] { *cell } else { ABSENT }) {
                let (span, (follower, its_span)) = (block.span(key), followers[before]);
                let is_expected = its_span == Some(span)
                    || names.get(follower).is_some_and(|next| next.name == block.slice(span));
                let Some(at) = is_expected.then_some(follower).or_else(|| {
                    let name = block.slice(span);
                    column.keys.get(name).or_else(|| column.keys.get(&*R::key(name))).copied()
                }) else {
                    self.flaws.extend(self.wants_all_keys.then_some(Flaw {
                        cell: key,
                        column,
                        cause: Cause::UnknownKey,
                    }));
                    continue;
                };
                if std::mem::replace(&mut inner[at][row], value) != ABSENT {
                    self.flaws.push(Flaw { cell: key, column, cause: Cause::RepeatedKey });
                }
                (followers[before], before) = ((at, Some(span)), at);
            }
        }
        let members =
            column.inner.iter().zip(inner).map(|(member, cells)| Ok(self.array(member, &cells)?.0));
        Ok((members.collect::<Result<_>>()?, valid))
    }

    fn strings(&mut self, column: &'a Column<R>, cells: &[u32]) -> Built {
        let mut strings = StringViewBuilder::with_capacity(cells.len());
        for cell in cells {
            let field = self.block.field(*cell);
            if column.is_unseen
                && !column.rules.is_void(field)
                && column.rules.text(field).is_some()
            {
                self.flaws.push(Flaw {
                    cell: *cell,
                    column,
                    cause: Cause::Value(Misfit::Unforeseen),
                });
            }
            strings.append_option(column.rules.text(field));
        }
        Built(Arc::new(strings.finish()), Vec::new())
    }

    /// Builds a column whose usual values `plain` parses.
    #[inline]
    fn primitives<T: ArrowPrimitiveType<Native: FromValue>>(
        &mut self,
        column: &'a Column<R>,
        cells: &[u32],
        plain: impl Fn(Field) -> Option<T::Native>,
    ) -> Built {
        let (mut values, mut nulls) =
            (Vec::with_capacity(cells.len()), NullBufferBuilder::new(cells.len()));
        let (takes_plain, mut failed) = (column.rules.takes_plain(&column.ty), Vec::new());
        for (at, cell) in cells.iter().enumerate() {
            let field = self.block.field(*cell);
            let value = column.rules.text(field).and_then(|_| {
                let quick = if takes_plain { plain(field) } else { None };
                quick.or_else(|| {
                    self.value(column, cells, at, &mut failed).map(FromValue::from_value)
                })
            });
            values.push(value.unwrap_or_default());
            nulls.append(value.is_some());
        }
        let array = PrimitiveArray::<T>::new(values.into(), nulls.finish());
        Built(Arc::new(array.with_data_type(column.ty.arrow())), failed)
    }

    /// Reads the cell at an index by the rules. Returns `None` if it is NULL or does not fit.
    #[inline(never)]
    fn value(
        &mut self,
        column: &'a Column<R>,
        cells: &[u32],
        at: usize,
        failed: &mut Vec<usize>,
    ) -> Option<Value<'static>> {
        let field = self.block.field(cells[at]);
        column.rules.text(field)?;
        let read = column.rules.read(field, &column.ty).inspect_err(|misfit| {
            self.flaws.push(Flaw { cell: cells[at], column, cause: Cause::Value(*misfit) });
            failed.push(at);
        });
        read.ok()?.present()
    }

    /// Returns whether the cell at an index is of a kind. Any other value but NULL does not fit.
    #[inline]
    fn is_nested(
        &mut self,
        column: &'a Column<R>,
        cells: &[u32],
        at: usize,
        kind: Kind,
        failed: &mut Vec<usize>,
    ) -> bool {
        let field = self.block.field(cells[at]);
        if field.kind != kind && field.kind != Kind::Null {
            let misfit = if column.rules.is_void(field) { Misfit::Empty } else { Misfit::Invalid };
            self.flaws.push(Flaw { cell: cells[at], column, cause: Cause::Value(misfit) });
            failed.push(at);
        }
        field.kind == kind
    }

    fn structs(&mut self, column: &'a Column<R>, cells: &[u32]) -> Result<Built> {
        let (DataType::Struct(fields), mut failed) = (column.ty.arrow(), Vec::new()) else {
            return Err(mistyped());
        };
        let (members, valid) = self.members(column, cells, &mut failed)?;
        Ok(Built(
            Arc::new(StructArray::try_new_with_length(
                fields,
                members,
                Some(valid.into()),
                cells.len(),
            )?),
            failed,
        ))
    }

    fn lists(&mut self, column: &'a Column<R>, cells: &[u32]) -> Result<Built> {
        let DataType::List(field) = column.ty.arrow() else { return Err(mistyped()) };
        let mut parts = self.parts(column, cells, Kind::Array);
        let Built(elements, failed) = self.array(&column.inner[0], &parts.cells)?;
        parts.spoil(failed);
        let (offsets, valid, failed) = parts.finish();
        Ok(Built(Arc::new(ListArray::try_new(field, offsets, elements, Some(valid))?), failed))
    }

    fn maps(&mut self, column: &'a Column<R>, cells: &[u32]) -> Result<Built> {
        let DataType::Map(field, _) = column.ty.arrow() else { return Err(mistyped()) };
        let DataType::Struct(pair) = field.data_type().clone() else { return Err(mistyped()) };
        let mut parts = self.parts(column, cells, Kind::Object);
        let (key_cells, value_cells): (Vec<_>, Vec<_>) =
            parts.cells.as_chunks().0.iter().map(|[key, value]| (*key, *value)).unzip();
        parts.ends.iter_mut().for_each(|end| *end /= 2);
        let Built(keys, _) = self.array(&column.inner[0], &key_cells)?;
        if keys.null_count() > 0 {
            // No key may be NULL, so the maps that have such a key are left out from the start.
            let (lost, mut cells): (Vec<_>, _) =
                ((0..keys.len()).filter(|at| keys.is_null(*at)).collect(), cells.to_vec());
            self.flaws.extend(lost.iter().map(|at| Flaw {
                cell: key_cells[*at],
                column,
                cause: Cause::Value(Misfit::Invalid),
            }));
            parts.spoil(lost);
            parts.failed.iter().for_each(|at| cells[*at] = ABSENT);
            let Built(maps, failed) = self.maps(column, &cells)?;
            return Ok(Built(maps, [parts.failed, failed].concat()));
        }
        for range in parts.ends.array_windows().map(|[start, end]| *start..*end) {
            let mut seen = HashSet::new();
            let repeated =
                key_cells[range].iter().find(|key| !seen.insert(self.block.field(**key).text));
            self.flaws.extend(repeated.map(|key| Flaw {
                cell: *key,
                column,
                cause: Cause::RepeatedKey,
            }));
        }
        let Built(values, failed) = self.array(&column.inner[1], &value_cells)?;
        parts.spoil(failed);
        let (offsets, valid, failed) = parts.finish();
        let entries = StructArray::try_new(pair, vec![keys, values], None)?;
        Ok(Built(Arc::new(MapArray::try_new(field, offsets, entries, Some(valid), false)?), failed))
    }

    fn parts(&mut self, column: &'a Column<R>, cells: &[u32], kind: Kind) -> Parts {
        let mut parts =
            Parts { cells: Vec::new(), ends: vec![0], valid: Vec::new(), failed: Vec::new() };
        for (at, cell) in cells.iter().enumerate() {
            parts.valid.push(self.is_nested(column, cells, at, kind, &mut parts.failed));
            parts.cells.extend(self.block.inside(if parts.valid[at] { *cell } else { ABSENT }));
            parts.ends.push(parts.cells.len());
        }
        parts
    }
}

/// What is inside some arrays or objects.
struct Parts {
    cells: Vec<u32>,
    /// Zero, and then where the parts of each end.
    ends: Vec<usize>,
    valid: Vec<bool>,
    failed: Vec<usize>,
}

impl Parts {
    /// Makes NULL whatever holds one of these parts.
    fn spoil(&mut self, parts: Vec<usize>) {
        for part in parts {
            let at = self.ends.partition_point(|end| *end <= part) - 1;
            self.failed.extend(std::mem::take(&mut self.valid[at]).then_some(at));
        }
    }

    fn finish(self) -> (OffsetBuffer<i32>, NullBuffer, Vec<usize>) {
        let lengths = self.ends.array_windows().map(|[start, end]| end - start);
        (OffsetBuffer::from_lengths(lengths), self.valid.into(), self.failed)
    }
}

/// A number that the rules give as a [`Value`], within the range of its type.
trait FromValue {
    fn from_value(value: Value) -> Self;
}

macro_rules! from_value {
    ($($native:ty),*) => {$(
        impl FromValue for $native {
            fn from_value(value: Value) -> Self {
                match value {
                    Value::Whole(whole) => whole as Self,
                    other => other.as_real().unwrap_or_default() as Self,
                }
            }
        }
    )*};
}

from_value!(i32, i64, i128, f64);

fn mistyped() -> Error {
    Error::bug("a nested type has the wrong layout")
}
