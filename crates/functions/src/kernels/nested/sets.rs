//! Functions that compare the elements of arrays.

use std::collections::HashSet;

use arrow::array::ArrayRef;
use davy_error::Result;

use super::arrays::List;
use crate::kernels::conditional::{greatest, least};
use crate::rows::{Args, Input, Kernels, Output};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("array_contains", |args| comparing(args, contains)),
    ("array_position", |args| comparing(args, position)),
    ("array_remove", |args| comparing(args, remove)),
    ("arrays_overlap", |args| comparing(args, overlap)),
    ("array_max", |args| comparing(args, greatest)),
    ("array_min", |args| comparing(args, least)),
    ("array_distinct", |args| comparing(args, distinct)),
    ("array_union", |args| comparing(args, |(xs, ys): (List, List)| distinct([xs, ys].concat()))),
    ("array_intersect", |args| comparing(args, |(xs, ys)| filtered(xs, ys, true))),
    ("array_except", |args| comparing(args, |(xs, ys)| filtered(xs, ys, false))),
    ("sort_array", |args| comparing(args, sort)),
    ("array_sort", |args| comparing(args, sort_nulls_last)),
];

fn comparing<'a, I: Input<'a>, O: Output>(
    args: &Args<'a>,
    answer: impl FnMut(I) -> O,
) -> Result<ArrayRef> {
    if args.arg_type(0).holds(&|ty| matches!(ty, Type::Map(..))) {
        return Err(error::bad_call(
            "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
            "Maps have no order",
        ));
    }
    args.map(answer)
}

fn contains<'a>((xs, x): (List<'a>, Value<'a>)) -> Option<bool> {
    let found = xs.contains(&x.present()?);
    (found || !xs.contains(&Value::Null)).then_some(found)
}

fn position<'a>((xs, x): (List<'a>, Value<'a>)) -> Option<usize> {
    let x = x.present()?;
    Some(xs.iter().position(|other| *other == x).map_or(0, |place| place + 1))
}

fn remove<'a>((xs, x): (List<'a>, Value<'a>)) -> Option<List<'a>> {
    let x = x.present()?;
    Some(xs.into_iter().filter(|other| *other != x).collect())
}

fn overlap<'a>((xs, ys): (List<'a>, List<'a>)) -> Option<bool> {
    let known: HashSet<_> = xs.iter().filter(|x| !x.is_null()).collect();
    let found = ys.iter().any(|y| known.contains(y));
    let unknown = !xs.is_empty() && !ys.is_empty() && xs.iter().chain(&ys).any(Value::is_null);
    (found || !unknown).then_some(found)
}

fn distinct(xs: List) -> List {
    let mut seen = HashSet::new();
    xs.into_iter().map(Value::normal).filter(|x| seen.insert(x.clone())).collect()
}

/// Returns the distinct elements of `xs` that are in `ys`, or, unless `among` is set, that are not.
fn filtered<'a>(xs: List<'a>, ys: List<'a>, among: bool) -> List<'a> {
    let ys: HashSet<_> = ys.into_iter().collect();
    distinct(xs.into_iter().filter(|x| ys.contains(x) == among).collect())
}

fn sort((mut xs, ascending): (List, bool)) -> List {
    xs.sort_by(|a, b| if ascending { a.cmp(b) } else { b.cmp(a) });
    xs
}

fn sort_nulls_last(mut xs: List) -> List {
    xs.sort_by(|a, b| (a.is_null(), a).cmp(&(b.is_null(), b)));
    xs
}
