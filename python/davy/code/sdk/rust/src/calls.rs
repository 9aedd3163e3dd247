//! The loop over a batch for each role, and the signature that each infers from its functions.

use std::fmt::Display;

use crate::batch::{Builder, Column, Type};
use crate::{Input, Output, Typed, fail};

/// What the host passes, and what it gets back.
pub struct Signature {
    pub(crate) arguments: &'static [Type],
    /// Whether each row is a group, with an array for each argument.
    pub(crate) grouped: bool,
    pub(crate) result: Type,
}

/// A function of the tuple `Args`.
#[diagnostic::on_unimplemented(
    message = "this function's arguments are not all SQL types",
    note = "a function takes up to 12 arguments, of the types that `davy::Typed` lists"
)]
pub trait Function<'a, Args> {
    const ARGUMENTS: &'static [Type];
    type Result;
    /// `None` if the row has a NULL that the function cannot take.
    fn apply(&self, columns: &[Column<'a>], row: usize) -> Option<Self::Result>;
}

/// A function of `&mut S` and the tuple `Args`.
#[diagnostic::on_unimplemented(message = "expected `fn(&mut {S}, ARGUMENT...)`, with SQL types")]
pub trait Update<'a, S, Args> {
    const ARGUMENTS: &'static [Type];
    fn apply(&self, state: &mut S, columns: &[Column<'a>], row: usize);
}

/// Rows. `Kind` tells the implementations apart, so that an `Err` is never taken for no rows.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not rows: return an iterator or a `Vec` of a SQL type"
)]
pub trait Many<Kind> {
    type Row: Output;
    fn put_each(self, builder: &mut Builder);
}

pub const fn scalar_signature<'a, A, F: Function<'a, A, Result: Output>>(_: &F) -> Signature {
    Signature { arguments: F::ARGUMENTS, grouped: false, result: F::Result::TYPE }
}

#[inline]
pub fn scalar<'a, A, F>(function: &F, count: usize, columns: &[Column<'a>], out: &mut Builder)
where
    F: Function<'a, A, Result: Output>,
{
    (0..count).for_each(|row| function.apply(columns, row).put(out));
}

pub const fn rows_signature<'a, A, K, F: Function<'a, A, Result: Many<K>>>(_: &F) -> Signature {
    let result = <[<F::Result as Many<K>>::Row]>::TYPE;
    Signature { arguments: F::ARGUMENTS, grouped: false, result }
}

#[inline]
pub fn rows<'a, A, K, F>(function: &F, count: usize, columns: &[Column<'a>], out: &mut Builder)
where
    F: Function<'a, A, Result: Many<K>>,
{
    for row in 0..count {
        if let Some(rows) = function.apply(columns, row) {
            rows.put_each(&mut out.children()[0]);
        }
        out.end_array();
    }
}

pub const fn combine_signature<'a, S: Output, A, U: Update<'a, S, A>>(
    _: &impl Fn() -> S,
    _: &U,
) -> Signature {
    Signature { arguments: U::ARGUMENTS, grouped: true, result: S::TYPE }
}

#[inline]
pub fn combine<'a, S: Output, A>(
    init: &impl Fn() -> S,
    update: &impl Update<'a, S, A>,
    groups: usize,
    arrays: &[Column<'a>],
    out: &mut Builder,
) {
    let columns: Vec<_> = arrays.iter().map(|array| array.children()[0].clone()).collect();
    for group in 0..groups {
        let mut state = init();
        arrays[0].range(group).for_each(|row| update.apply(&mut state, &columns, row));
        state.put(out);
    }
}

/// `init`, with the type of state that `update` takes. A bare number would otherwise be an `i32`.
pub const fn initial<'a, 'f, S, A, I: Fn() -> S>(init: &'f I, _: &impl Update<'a, S, A>) -> &'f I {
    init
}

pub const fn merge_signature<'a, S: Input<'a> + Output>(
    init: &impl Fn() -> S,
    merge: &impl Fn(&mut S, S),
) -> Signature {
    combine_signature(init, merge)
}

#[inline]
pub fn merge<'a, S: Input<'a> + Output>(
    init: &impl Fn() -> S,
    merge: &impl Fn(&mut S, S),
    groups: usize,
    arrays: &[Column<'a>],
    out: &mut Builder,
) {
    combine(init, merge, groups, arrays, out);
}

pub const fn finish_signature<'a, S: Input<'a>, R: Output>(
    _: &impl Fn() -> S,
    finish: &impl Fn(S) -> R,
) -> Signature {
    scalar_signature(finish)
}

#[inline]
pub fn finish<'a, S: Input<'a>, R: Output>(
    _: &impl Fn() -> S,
    finish: &impl Fn(S) -> R,
    groups: usize,
    states: &[Column<'a>],
    out: &mut Builder,
) {
    scalar(finish, groups, states, out);
}

impl<I: Iterator<Item: Output>> Many<()> for I {
    type Row = I::Item;

    #[inline]
    fn put_each(self, builder: &mut Builder) {
        self.for_each(|row| row.put(builder));
    }
}

impl<T: Output> Many<Vec<()>> for Vec<T> {
    type Row = T;

    fn put_each(self, builder: &mut Builder) {
        self.into_iter().put_each(builder);
    }
}

impl<T: Output> Many<Option<()>> for Option<T> {
    type Row = T;

    fn put_each(self, builder: &mut Builder) {
        self.into_iter().put_each(builder);
    }
}

impl<K, M: Many<K>, E: Display> Many<Result<K, ()>> for Result<M, E> {
    type Row = M::Row;

    fn put_each(self, builder: &mut Builder) {
        self.unwrap_or_else(|error| fail(&error.to_string())).put_each(builder);
    }
}

impl<F: Fn() -> R, R> Function<'_, ()> for F {
    const ARGUMENTS: &'static [Type] = &[];
    type Result = R;

    fn apply(&self, _: &[Column], _: usize) -> Option<R> {
        Some(self())
    }
}

/// Implements both traits for these arguments, and for each shorter list.
macro_rules! functions {
    () => {};
    ($($A:ident $column:ident),+) => {
        impl<'a, F: Fn($($A),+) -> R, R, $($A: Input<'a>),+> Function<'a, ($($A,)+)> for F {
            const ARGUMENTS: &'static [Type] = &[$($A::TYPE),+];
            type Result = R;

            #[inline]
            fn apply(&self, columns: &[Column<'a>], row: usize) -> Option<R> {
                let [$($column),+] = columns else { unreachable!() };
                let is_whole = $(($A::TAKES_NULL || $column.is_valid(row)))&&+;
                is_whole.then(|| self($($A::get($column, row)),+))
            }
        }

        impl<'a, F: Fn(&mut S, $($A),+), S, $($A: Input<'a>),+> Update<'a, S, ($($A,)+)> for F {
            const ARGUMENTS: &'static [Type] = &[$($A::TYPE),+];

            #[inline]
            fn apply(&self, state: &mut S, columns: &[Column<'a>], row: usize) {
                let [$($column),+] = columns else { unreachable!() };
                if $(($A::TAKES_NULL || $column.is_valid(row)))&&+ {
                    self(state, $($A::get($column, row)),+);
                }
            }
        }

        functions!(@after_first $($A $column),+);
    };
    (@after_first $First:ident $first:ident $(, $A:ident $column:ident)*) => {
        functions!($($A $column),*);
    };
}
functions!(A a, B b, C c, D d, E e, G g, H h, I i, J j, K k, L l, M m);
