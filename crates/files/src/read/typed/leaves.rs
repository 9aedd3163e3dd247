//! Gives the single values of a typed file, at any depth, the units and the calendar of a table.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, make_array};
use arrow::compute::cast;
use arrow::datatypes::*;
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type, Zone};
use davy_tables::schema;

use super::calendar;
use crate::limits::{MAX_BATCH_LEN, MAX_ROW_LEN};
use crate::read::ReadOptions;
use crate::read::spark_options::Rebase;

/// What a file says of one leaf column, beyond its Arrow type.
#[derive(Clone, Default)]
pub struct Leaf {
    /// Spark's type, if the values are only the counts that hold it.
    pub ty: Option<Type>,
    /// The calendar of its dates and times, unless that is the Gregorian one.
    pub calendar: Option<(Rebase, Zone)>,
}

/// Returns a file's columns. `leaves` are in the order of the schema, and may end early.
pub fn columns(arrow: &Schema, leaves: &[Leaf]) -> Result<Vec<Member>> {
    fn retype<'a>(ty: &mut Type, leaves: &mut impl Iterator<Item = &'a Leaf>) {
        match ty {
            Type::Array(element) => retype(element, leaves),
            Type::Map(key, value) => [key, value].into_iter().for_each(|part| retype(part, leaves)),
            Type::Struct(members) => {
                members.iter_mut().for_each(|member| retype(&mut member.ty, leaves))
            }
            _ => *ty = leaves.next().and_then(|leaf| leaf.ty.clone()).unwrap_or(ty.clone()),
        }
    }
    let (mut columns, mut leaves) = (schema::members(&*schema::stored(arrow)?)?, leaves.iter());
    columns.iter_mut().for_each(|column| retype(&mut column.ty, &mut leaves));
    Ok(columns)
}

/// Passes each leaf column of a batch through `change`, with its index.
pub fn map(
    batch: &RecordBatch,
    mut change: impl FnMut(usize, &ArrayRef) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    fn walk(
        array: &ArrayRef,
        change: &mut dyn FnMut(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        map_children(array, |_, child| walk(child, change))?.map_or_else(|| change(array), Ok)
    }
    let mut indexes = 0..;
    let mut numbered = |leaf: &ArrayRef| change(indexes.next().unwrap_or_default(), leaf);
    let columns = batch
        .columns()
        .iter()
        .map(|column| walk(column, &mut numbered))
        .collect::<Result<Vec<_>>>()?;
    let fields =
        batch.schema_ref().fields().iter().zip(&columns).map(|(field, column)| like(field, column));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        Schema::new(fields.collect::<Fields>()).into(),
        columns,
        &options,
    )?)
}

/// Replaces what is directly inside a list, a map or a struct. Returns `None` for any other array.
pub fn map_children(
    array: &ArrayRef,
    mut change: impl FnMut(usize, &ArrayRef) -> Result<ArrayRef>,
) -> Result<Option<ArrayRef>> {
    use arrow::array::{ListArray, MapArray, StructArray};
    let mut structs = |array: &StructArray| {
        let members = array.columns().iter().enumerate().map(|(at, member)| change(at, member));
        let members = members.collect::<Result<Vec<_>>>()?;
        let fields = array
            .fields()
            .iter()
            .zip(&members)
            .map(|(field, member)| like(field, member))
            .collect();
        Ok::<_, Error>(StructArray::try_new_with_length(
            fields,
            members,
            array.nulls().cloned(),
            array.len(),
        )?)
    };
    Ok(Some(match array.data_type() {
        DataType::Struct(_) => Arc::new(structs(array.as_struct())?),
        DataType::Map(..) => {
            let (field, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let entries = structs(&entries)?;
            let field = field.as_ref().clone().with_data_type(entries.data_type().clone());
            Arc::new(MapArray::try_new(field.into(), offsets, entries, nulls, false)?)
        }
        DataType::List(_) => {
            let (field, offsets, elements, nulls) = array.as_list::<i32>().clone().into_parts();
            let elements = change(0, &elements)?;
            Arc::new(ListArray::try_new(like(&field, &elements).into(), offsets, elements, nulls)?)
        }
        DataType::LargeList(field) | DataType::FixedSizeList(field, _) => {
            return map_children(&cast(array, &DataType::List(field.clone()))?, change);
        }
        DataType::Dictionary(_, values) if values.is_nested() => {
            return map_children(&cast(array, values)?, change);
        }
        _ => return Ok(None),
    }))
}

impl Leaf {
    pub fn adjust(&self, values: &ArrayRef, options: &ReadOptions) -> Result<ArrayRef> {
        let values = match (values.data_type(), &self.ty) {
            (DataType::Dictionary(_, inner), _) => {
                let (dictionary, words) =
                    (values.as_any_dictionary(), values.as_any_dictionary().values());
                let viewed = match **inner {
                    DataType::Utf8 | DataType::LargeUtf8 => cast(values, &DataType::Utf8View)?,
                    DataType::Binary | DataType::LargeBinary => cast(
                        &dictionary.with_values(cast(words, &DataType::BinaryView)?),
                        &DataType::BinaryView,
                    )?,
                    _ => cast(values, inner)?,
                };
                return self.adjust(&viewed, options);
            }
            (DataType::Int32, Some(ty @ Type::Months(..))) | (DataType::Int64, Some(ty)) => {
                relabelled(values, ty.arrow())?
            }
            (DataType::Timestamp(TimeUnit::Nanosecond, zone), _) => micros_of(
                values,
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
                options,
            )?,
            (DataType::Duration(TimeUnit::Nanosecond), _) => {
                micros_of(values, Type::DURATION.arrow(), options)?
            }
            _ => values.clone(),
        };
        check_lengths(&values)?;
        self.calendar.map_or(Ok(values.clone()), |(rebase, zone)| rebased(&values, rebase, zone))
    }
}

/// Cuts nanoseconds to microseconds. `davy seal` notes any digits that go, and Spark's rules refuse.
pub fn floor_nanos(nanos: i128, is_lost: &mut bool) -> i128 {
    *is_lost |= nanos % 1000 != 0;
    nanos.div_euclid(1000)
}

pub fn tell_of_lost_nanos(options: &ReadOptions) -> Result<()> {
    if options.spark.is_some() {
        refuse!(
            "it has times with nanoseconds, and a timestamp holds microseconds; `davy seal` cuts them to those"
        );
    }
    options
        .notices
        .add("times with nanoseconds were cut to microseconds, which a table holds".to_owned());
    Ok(())
}

fn micros_of(nanos: &ArrayRef, to: DataType, options: &ReadOptions) -> Result<ArrayRef> {
    let mut is_lost = false;
    let counts = relabelled(nanos, DataType::Int64)?;
    let micros = counts
        .as_primitive::<Int64Type>()
        .iter()
        .map(|nanos| Some(floor_nanos(nanos?.into(), &mut is_lost) as i64));
    let micros: ArrayRef = Arc::new(micros.collect::<arrow::array::Int64Array>());
    if is_lost {
        tell_of_lost_nanos(options)?;
    }
    relabelled(&micros, to)
}

fn rebased(values: &ArrayRef, rebase: Rebase, zone: Zone) -> Result<ArrayRef> {
    let old = || match rebase {
        Rebase::Exception => refuse!(
            "it has a date or a time so old that its calendar matters; set the option \
             datetimeRebaseMode or int96RebaseMode to LEGACY or CORRECTED"
        ),
        _ => Ok(()),
    };
    let out_of_range = |_| Error::query("a date is out of range");
    Ok(match values.data_type() {
        DataType::Date32 => {
            Arc::new(values.as_primitive::<Date32Type>().try_unary::<_, Date32Type, _>(|date| {
                match date.into() {
                    calendar::REFORM.. => Ok(date),
                    date => {
                        old().and_then(|()| calendar::date(date).try_into().map_err(out_of_range))
                    }
                }
            })?)
        }
        DataType::Timestamp(_, Some(_)) => {
            let micros = davy_functions::conform(values, &Type::Timestamp.arrow())?;
            let moved = micros
                .as_primitive::<TimestampMicrosecondType>()
                .try_unary::<_, TimestampMicrosecondType, _>(|time| match time {
                    calendar::ZONES_AGREE.. => Ok(time),
                    _ => old().and_then(|()| {
                        zone.instant(calendar::local_time(time, zone))
                            .try_into()
                            .map_err(out_of_range)
                    }),
                });
            Arc::new(moved?.with_data_type(Type::Timestamp.arrow()))
        }
        _ => values.clone(),
    })
}

/// Refuses a long string, and views that repeat some so often that they could not be written out.
fn check_lengths(values: &ArrayRef) -> Result<()> {
    fn measure(lengths: impl Iterator<Item = usize>) -> (usize, usize) {
        lengths.fold((0, 0), |(longest, total), len| (longest.max(len), total + len))
    }
    let (longest, viewed) = match values.data_type() {
        DataType::Utf8View => measure(values.as_string_view().lengths().map(|len| len as usize)),
        DataType::BinaryView => measure(values.as_binary_view().lengths().map(|len| len as usize)),
        DataType::Utf8 => (measure(values.as_string::<i32>().offsets().lengths()).0, 0),
        DataType::LargeUtf8 => (measure(values.as_string::<i64>().offsets().lengths()).0, 0),
        DataType::Binary => (measure(values.as_binary::<i32>().offsets().lengths()).0, 0),
        DataType::LargeBinary => (measure(values.as_binary::<i64>().offsets().lengths()).0, 0),
        _ => (0, 0),
    };
    if longest > MAX_ROW_LEN {
        refuse!("a value is longer than the limit of 64 MB");
    }
    if viewed > MAX_BATCH_LEN {
        refuse!("a column repeats long values, past the limit of 1 GB in 8,192 rows");
    }
    Ok(())
}

/// Gives the same integers another type of the same width.
pub fn relabelled(values: &ArrayRef, ty: DataType) -> Result<ArrayRef> {
    if values.data_type().primitive_width() != ty.primitive_width() {
        refuse!("its footer gives a column two types that do not agree");
    }
    Ok(make_array(values.to_data().into_builder().data_type(ty).build()?))
}

fn like(field: &Field, values: &ArrayRef) -> Field {
    field.clone().with_data_type(values.data_type().clone())
}
