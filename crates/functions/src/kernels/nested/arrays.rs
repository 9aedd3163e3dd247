//! Functions that make an array from the elements of others.

use arrow::array::ArrayRef;
use davy_error::Result;

use super::{from_one, index_of_zero};
use crate::numbers::fit;
use crate::rows::{Args, Kernels, Rest};
use crate::time::DAY;
use crate::value::Value;
use crate::{Type, Zone, error};

pub type List<'a> = Vec<Value<'a>>;

pub const KERNELS: Kernels = &[
    ("array_compact", |args| {
        args.map(|xs: List| Vec::from_iter(xs.into_iter().filter_map(Value::present)))
    }),
    ("array_insert", insert),
    ("array_join", join),
    ("array_repeat", |args| {
        args.try_map(|(x, count): (Value, i64)| {
            args.reserve(count.max(0) as usize, x.size())?;
            Ok(vec![x; count.max(0) as usize])
        })
    }),
    ("array_select", |args| args.map(select)),
    ("arrays_zip", |args| args.map(zip)),
    ("concat_arrays", |args| args.map(|Rest(lists): Rest<List>| lists.concat())),
    ("flatten", |args| args.map(flatten)),
    ("reverse_array", |args| args.map(|xs: List| Vec::from_iter(xs.into_iter().rev()))),
    ("sequence", sequence),
    ("slice", |args| args.try_map(slice)),
];

/// Inserts an element, and pads with NULLs up to a position outside the array. The position -1 is
/// after the last element.
fn insert(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(mut xs, place, x): (List, i64, Value)| {
        let passed = (place.unsigned_abs() as usize).checked_sub(1).ok_or_else(index_of_zero)?;
        args.reserve(passed, size_of::<Value>())?;
        if place < 0 {
            xs.reverse();
        }
        xs.resize(xs.len().max(passed), Value::Null);
        xs.insert(passed, x);
        if place < 0 {
            xs.reverse();
        }
        Ok(xs)
    })
}

fn join(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(xs, separator, for_null): (List, &[u8], Option<&[u8]>)| {
        args.reserve(xs.len(), separator.len() + for_null.map_or(0, <[u8]>::len))?;
        Ok(Vec::from_iter(xs.iter().filter_map(|x| x.as_bytes().or(for_null))).join(separator))
    })
}

fn select<'a>((xs, keep): (List<'a>, List)) -> List<'a> {
    xs.into_iter()
        .zip(keep)
        .filter(|(_, keep)| *keep == Value::Boolean(true))
        .map(|(x, _)| x)
        .collect()
}

fn zip(Rest(lists): Rest<List>) -> List {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    let mut lists: Vec<_> = lists.into_iter().map(Vec::into_iter).collect();
    let mut next = || lists.iter_mut().map(|list| list.next().unwrap_or(Value::Null)).collect();
    (0..longest).map(|_| Value::List(next())).collect()
}

fn flatten(lists: List) -> Option<List> {
    (!lists.contains(&Value::Null)).then(|| lists.into_iter().flat_map(Value::into_list).collect())
}

fn slice((xs, start, length): (List, i64, i64)) -> Result<List> {
    if start == 0 || length < 0 {
        let message = "A slice cannot start at 0, or have a negative length";
        return Err(error::bad_value("INVALID_PARAMETER_VALUE", message));
    }
    let start = from_one(start, xs.len())?.unwrap_or(xs.len());
    Ok(xs.into_iter().skip(start).take(length as usize).collect())
}

fn sequence(args: &Args) -> Result<ArrayRef> {
    let (ty, step_type) = (args.arg_type(0), args.arg_type(2));
    if ty.is_datetime() != step_type.is_interval() && *step_type != Type::Void {
        let message = "A sequence of dates or timestamps needs an interval as its step";
        return Err(error::bad_call("DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES", message));
    }
    let (by_months, has_dates) = (matches!(step_type, Type::Months(..)), *ty == Type::Date);
    let day = i128::from(DAY);
    args.try_map(|(start, stop, step): (i64, i64, i128)| {
        // The zone matters to dates only if the step is not a whole number of days.
        let zone = if has_dates && !by_months && step % day == 0 { Zone::UTC } else { args.zone() };
        let [start, stop] =
            [start, stop].map(|end| if has_dates { zone.start_of_day(end) } else { end.into() });
        let direction = step.signum();
        if (start != stop && (stop - start).signum() != direction)
            || (!by_months && has_dates && step.abs() < day)
        {
            let message =
                "The step must lead from the start to the stop, by a day or more for dates";
            return Err(error::bad_value("ILLEGAL_SEQUENCE_BOUNDARIES", message));
        }
        let shortest_step = step.abs().max(1) * if by_months { 28 * day } else { 1 };
        // A zone's offset can change by as much as a day, which leaves room for one more step.
        let most = (stop - start).abs() / shortest_step + 1 + direction.abs();
        let most = usize::try_from(most).unwrap_or(usize::MAX);
        args.reserve(most, 2 * size_of::<i128>())?;
        let by_days = zone != Zone::UTC && step.abs() >= day;
        let from = if by_months || by_days { fit(start, &Type::Timestamp)? as i64 } else { 0 };
        let nth = |n: usize| match n as i128 {
            n if by_months => zone.plus(from, (n * step) as i64, 0),
            n if by_days => zone.plus(from, 0, (n * (step / day)) as i64) + n * (step % day),
            n => start + n * step,
        };
        let within = (0..most).map(nth).take_while(|value| (stop - value) * direction >= 0);
        let result = |value| if has_dates { zone.local(value).div_euclid(day) } else { value };
        Ok(Vec::from_iter(within.map(result)))
    })
}
