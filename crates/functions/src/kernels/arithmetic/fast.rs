//! Branch-free loops that the compiler can vectorise. They serve the batches in which no row
//! overflows or fails; for other batches the caller falls back to a loop over rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, Float64Type};
use davy_error::Result;

use crate::integers::native;
use crate::rows::{Args, primitives};

/// Applies `operator` to every slot, NULL or not, so `operator` must not panic on any value. It
/// returns an answer and whether that answer may be wrong, as after an overflow. Returns `None` if
/// an answer may be wrong in a row that is not NULL.
#[inline]
pub fn binary<T: ArrowNativeType>(
    args: &Args,
    operator: impl Fn(T, T) -> (T, bool),
) -> Option<Result<ArrayRef>> {
    let [left, right] = args.arrays else { return None };
    let (a, b) = (native::<T>(left)?, native::<T>(right)?);
    let (values, doubt) = match (&a[..], &b[..]) {
        (&[a], b) => collect(b.iter().map(|&b| operator(a, b))),
        (a, &[b]) => collect(a.iter().map(|&a| operator(a, b))),
        (a, b) => collect(a.iter().zip(b).map(|(&a, &b)| operator(a, b))),
    };
    let nulls =
        NullBuffer::union(nulls(left, args.rows).as_ref(), nulls(right, args.rows).as_ref());
    let in_doubt = |row: usize| operator(a[row.min(a.len() - 1)], b[row.min(b.len() - 1)]).1;
    if doubt && nulls.as_ref().is_none_or(|nulls| nulls.valid_indices().any(in_doubt)) {
        return None;
    }
    Some(primitives(values, nulls, args.returns()))
}

/// Applies a function of one double that cannot fail and never gives NULL.
#[inline]
pub fn real(args: &Args, function: impl Fn(f64) -> f64) -> Result<ArrayRef> {
    match args.array(0)?.as_primitive_opt::<Float64Type>() {
        Some(values) if values.len() == args.rows => {
            Ok(Arc::new(values.unary::<_, Float64Type>(function)))
        }
        _ => args.map(function),
    }
}

/// Returns, for each row, the first argument that no other `beats`. Returns `None` if any argument
/// has a NULL.
#[inline]
pub fn best<T: ArrowNativeType>(
    args: &Args,
    beats: impl Fn(T, T) -> bool,
) -> Option<Result<ArrayRef>> {
    let whole = |array: &ArrayRef| native::<T>(array).filter(|_| array.null_count() == 0);
    let columns = args.arrays.iter().map(whole).collect::<Option<Vec<_>>>()?;
    let (first, rest) = columns.split_first()?;
    let mut best =
        if first.len() == args.rows { first.to_vec() } else { vec![first[0]; args.rows] };
    let keep = |(best, next): (&mut T, &T)| *best = if beats(*next, *best) { *next } else { *best };
    for column in rest {
        match &column[..] {
            [only] => best.iter_mut().map(|best| (best, only)).for_each(keep),
            column => best.iter_mut().zip(column).for_each(keep),
        }
    }
    Some(primitives(best, None, args.returns()))
}

#[inline]
fn collect<T: ArrowNativeType>(
    answers: impl ExactSizeIterator<Item = (T, bool)>,
) -> (Vec<T>, bool) {
    let (mut values, mut any) = (vec![T::default(); answers.len()], false);
    for (slot, (value, doubt)) in values.iter_mut().zip(answers) {
        *slot = value;
        any |= doubt;
    }
    (values, any)
}

fn nulls(array: &dyn Array, rows: usize) -> Option<NullBuffer> {
    match array.nulls().filter(|nulls| nulls.null_count() > 0)? {
        nulls if nulls.len() == rows => Some(nulls.clone()),
        _ => Some(NullBuffer::new_null(rows)),
    }
}
