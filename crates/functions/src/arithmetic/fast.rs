//! Loops without branches, for the batches in which no row needs care.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::ArrowNativeType;

use crate::Result;
use crate::rows::{Args, native, primitives};

/// Applies `operator` to every slot, NULL or not, so it must not panic on any value. It also says
/// whether its answer is in doubt. If one is, in a row that is not NULL, there is no result.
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
