//! Fits rows to a table's columns, by name and without changing a value.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Schema};
use davy_error::{Result, refuse};
use davy_functions::{Member, Type, conform};

use super::leaves::{map_children, relabelled};
use crate::read::Reading;

/// How to make each of a table's columns, or each member of a struct.
pub struct Fit(Vec<Part>);

struct Part {
    wanted: Member,
    /// Its index among the given columns, and the way from there. Without one, it is all NULL.
    source: Option<(usize, Step)>,
}

enum Step {
    Leaf,
    /// An array's element, or a map's key and value.
    Inside(Vec<(Step, Type)>),
    Members(Fit),
}

/// What may differ between the given columns and the wanted ones.
struct Leeway<'a> {
    /// Whether Spark's rules hold, by which a missing column is NULL and a type may only widen.
    /// Otherwise any number fits that keeps its value.
    is_spark: bool,
    drops_columns: bool,
    is_optional: &'a dyn Fn(&str) -> bool,
}

/// Returns the index in `names` of each column of `table`, ignoring case. Fails if a column is
/// missing or a name is left over.
pub fn by_name(names: &[&str], table: &Schema) -> Result<Vec<usize>> {
    let wanted: Vec<_> = table.fields().iter().map(|field| field.name().as_str()).collect();
    Ok(match_names(names, &wanted, &|_| false, false)?.into_iter().flatten().collect())
}

/// Returns the index in `given` of each name that is `wanted`, ignoring case. Fails if one is missing
/// that is not optional, or unless it `may_drop` them, if given ones are left over.
pub fn match_names(
    given: &[&str],
    wanted: &[&str],
    is_optional: &dyn Fn(&str) -> bool,
    may_drop: bool,
) -> Result<Vec<Option<usize>>> {
    if given == wanted {
        return Ok((0..given.len()).map(Some).collect());
    }
    let indexes: HashMap<_, _> =
        given.iter().enumerate().rev().map(|(at, name)| (name.to_lowercase(), at)).collect();
    let (mut sources, mut used) = (Vec::new(), vec![may_drop; given.len()]);
    for name in wanted {
        let source = indexes.get(&name.to_lowercase()).copied();
        match source {
            Some(at) => used[at] = true,
            None if is_optional(name) => {}
            None => refuse!("the table's column {name} is missing"),
        }
        sources.push(source);
    }
    if let Some(extra) = used.iter().position(|used| !used) {
        refuse!("the table has no column {}", given[extra]);
    }
    Ok(sources)
}

impl Fit {
    /// Plans for rows that have each wanted column, and no other.
    pub fn exactly(given: &[Member], wanted: &[Member]) -> Result<Self> {
        Self::new(
            given,
            wanted,
            &Leeway { is_spark: false, drops_columns: false, is_optional: &|_| false },
        )
    }

    pub(super) fn for_file(given: &[Member], wanted: &[Member], reading: &Reading) -> Result<Self> {
        let Some(spark) = &reading.options.spark else {
            let is_optional = &|name: &str| reading.is_in_folders(name);
            return Self::new(
                given,
                wanted,
                &Leeway { is_spark: false, drops_columns: false, is_optional },
            );
        };
        let drops_columns = reading.known.is_some() || spark.merges_schemas.is_some();
        Self::new(given, wanted, &Leeway { is_spark: true, drops_columns, is_optional: &|_| true })
    }

    pub fn columns(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.apply(batch.columns(), batch.num_rows())
    }

    fn new<'m>(given: &'m [Member], wanted: &'m [Member], leeway: &Leeway) -> Result<Self> {
        let names = |members: &'m [Member]| {
            members.iter().map(|member| member.name.as_str()).collect::<Vec<_>>()
        };
        let sources = match_names(&names(given), &names(wanted), leeway.is_optional, leeway.drops_columns).map_err(|error| match leeway.is_spark {
            true => error.with_remedy("The first file gives the columns: set the option mergeSchema to true to keep them all, or to false to drop the others"),
            false => error,
        })?;
        let part = |(wanted, source): (&Member, Option<usize>)| {
            let step = |at: usize| {
                Step::new(&given[at].ty, &wanted.ty, &wanted.name, leeway).map(|step| (at, step))
            };
            Ok(Part { wanted: wanted.clone(), source: source.map(step).transpose()? })
        };
        wanted.iter().zip(sources).map(part).collect::<Result<_>>().map(Self)
    }

    fn apply(&self, given: &[ArrayRef], rows: usize) -> Result<Vec<ArrayRef>> {
        let make = |Part { wanted: Member { name, ty }, source }: &Part| match source {
            Some((at, step)) => step.apply(&given[*at], ty, name),
            None => Ok(new_null_array(&ty.arrow(), rows)),
        };
        self.0.iter().map(make).collect()
    }
}

impl Step {
    fn new(from: &Type, to: &Type, name: &str, leeway: &Leeway) -> Result<Self> {
        let inside = |pairs: &[(&Type, &Type)]| {
            let steps = pairs
                .iter()
                .map(|(from, to)| Ok((Self::new(from, to, name, leeway)?, (*to).clone())));
            steps.collect::<Result<_>>().map(Self::Inside)
        };
        match (from, to) {
            (Type::Struct(given), Type::Struct(wanted)) => {
                let is_optional = &|_: &str| leeway.is_spark;
                Fit::new(given, wanted, &Leeway { is_optional, ..*leeway }).map(Self::Members)
            }
            (Type::Array(from), Type::Array(to)) => inside(&[(from, to)]),
            (Type::Map(key, value), Type::Map(to_key, to_value)) => {
                inside(&[(key, to_key), (value, to_value)])
            }
            _ if *from == Type::Void || from.arrow() == to.arrow() => Ok(Self::Leaf),
            _ if leeway.is_spark && widens(from, to) => Ok(Self::Leaf),
            _ if !leeway.is_spark && from.is_numeric() && to.is_numeric() => Ok(Self::Leaf),
            _ if leeway.is_spark => {
                refuse!("the column {name} is {from}, which cannot be read as the schema's {to}")
            }
            _ => refuse!("the column {name} is {from}, but the table's is {to}"),
        }
    }

    fn apply(&self, values: &ArrayRef, to: &Type, name: &str) -> Result<ArrayRef> {
        let layout = to.arrow();
        match (self, values.data_type(), &layout) {
            (Self::Leaf, from, to) if from == to => Ok(values.clone()),
            (_, DataType::Null, _) => Ok(new_null_array(&layout, values.len())),
            (_, DataType::Dictionary(_, inner), _) => {
                self.apply(&conform(values, inner)?, to, name)
            }
            (Self::Members(fit), _, DataType::Struct(fields)) => {
                let (members, nulls) = (
                    fit.apply(values.as_struct().columns(), values.len())?,
                    values.nulls().cloned(),
                );
                Ok(Arc::new(StructArray::try_new_with_length(
                    fields.clone(),
                    members,
                    nulls,
                    values.len(),
                )?))
            }
            (Self::Inside(steps), ..) => {
                let fitted =
                    map_children(values, |at, inner| steps[at].0.apply(inner, &steps[at].1, name))?;
                conform(fitted.as_ref().unwrap_or(values), &layout)
            }
            // Spark reads either kind of timestamp as the other, and keeps the count.
            (_, DataType::Timestamp(unit, _), DataType::Timestamp(_, zone)) => {
                exactly(&relabelled(values, DataType::Timestamp(*unit, zone.clone()))?, to, name)
            }
            _ => exactly(values, to, name),
        }
    }
}

/// Returns whether Spark reads a typed file's `from` as `to`.
fn widens(from: &Type, to: &Type) -> bool {
    use Type::*;
    match (from, to) {
        (Byte | Short | Int, Byte | Short | Int | Long | Double) | (Float, Double) => true,
        (String, Binary) | (Binary, String) | (Date, TimestampNtz) => true,
        (Timestamp, TimestampNtz) | (TimestampNtz, Timestamp) => true,
        (_, Decimal(precision, scale)) => {
            from.digits().is_some_and(|(p, s)| *scale >= s && precision - scale >= p - s)
        }
        _ => false,
    }
}

/// Casts single values, and fails if that would change one.
fn exactly(values: &ArrayRef, to: &Type, name: &str) -> Result<ArrayRef> {
    use arrow::datatypes::TimeUnit::Nanosecond;
    let (from, strict) =
        (values.data_type(), CastOptions { safe: false, ..CastOptions::default() });
    let may_round = from.is_numeric()
        || matches!(
            from,
            DataType::Timestamp(Nanosecond, _) | DataType::Duration(Nanosecond) | DataType::Date64
        );
    let comes_back =
        |cast: &ArrayRef| cast_with_options(cast, from, &strict).is_ok_and(|back| &back == values);
    match cast_with_options(values, &to.arrow(), &strict) {
        Ok(cast) if !may_round || comes_back(&cast) => Ok(cast),
        _ => refuse!("the column {name} holds a value that {to} cannot hold exactly"),
    }
}
