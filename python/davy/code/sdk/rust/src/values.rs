//! The Rust types that have a SQL type.

use std::borrow::Cow;
use std::fmt::Display;

use crate::batch::{Builder, Column, Type};
use crate::fail;

/// Has a SQL type.
///
/// | In SQL | In Rust |
/// |---|---|
/// | `boolean` | `bool` |
/// | `tinyint`, `smallint`, `int`, `bigint` | `i8`, `i16`, `i32`, `i64` |
/// | `float`, `double` | `f32`, `f64` |
/// | `date`, `timestamp` | [`Date`], [`Timestamp`] |
/// | `string` | `&str`, `String`, and `Cow<str>` as a result |
/// | `binary` | `&[u8]`, `Vec<u8>` |
/// | `array<T>` | `Vec<T>`, and `&[T]` of numbers |
/// | `struct<...>` | a [`record!`](crate::record), or a tuple, whose fields are `col1`, `col2`... |
/// | `T` or NULL | `Option<T>` |
/// | `T` or an error | `Result<T, impl Display>` as a result |
#[diagnostic::on_unimplemented(message = "`{Self}` has no SQL type")]
pub trait Typed {
    #[doc(hidden)]
    const TYPE: Type;
}

/// Can be an argument.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be an argument of a SQL function")]
pub trait Input<'a>: Typed + Sized {
    #[doc(hidden)]
    const TAKES_NULL: bool = false;
    #[doc(hidden)]
    fn get(column: &Column<'a>, row: usize) -> Self;
}

/// Can be a result.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be the result of a SQL function")]
pub trait Output: Typed {
    #[doc(hidden)]
    fn put(&self, builder: &mut Builder);
}

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Date(pub i32);

/// Microseconds since 1970 began in UTC.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Timestamp(pub i64);

/// An element or a field.
#[inline]
pub fn inner<'a, T: Input<'a>>(column: &Column<'a>, row: usize) -> T {
    if !T::TAKES_NULL && !column.is_valid(row) {
        fail("an array or a struct holds a NULL; use Option");
    }
    T::get(column, row)
}

macro_rules! fixed {
    ($type:ty, $name:literal, $stored:ty, $load:expr, $store:expr) => {
        impl Typed for $type {
            const TYPE: Type = Type::Fixed($name, size_of::<$stored>());
        }

        impl<'a> Input<'a> for $type {
            #[inline]
            fn get(column: &Column<'a>, row: usize) -> Self {
                $load(column.values::<$stored>()[row])
            }
        }

        impl Output for $type {
            #[inline]
            fn put(&self, builder: &mut Builder) {
                builder.put_value::<$stored>($store(*self));
            }
        }
    };
}
fixed!(bool, "boolean", u8, |byte| byte != 0, u8::from);
fixed!(Date, "date", i32, Date, |date: Date| date.0);
fixed!(Timestamp, "timestamp", i64, Timestamp, |time: Timestamp| time.0);

macro_rules! numbers {
    ($($type:ty: $name:literal),*) => {$(
        fixed!($type, $name, $type, std::convert::identity, std::convert::identity);

        impl<'a> Input<'a> for &'a [$type] {
            #[inline]
            fn get(column: &Column<'a>, row: usize) -> Self {
                let (elements, range) = (&column.children()[0], column.range(row));
                range.clone().for_each(|place| _ = inner::<$type>(elements, place));
                &elements.values()[range]
            }
        }
    )*};
}
numbers!(i8: "tinyint", i16: "smallint", i32: "int", i64: "bigint", f32: "float", f64: "double");

macro_rules! bytes {
    ($name:literal: $($type:ty),*) => {$(
        impl Typed for $type {
            const TYPE: Type = Type::Bytes($name);
        }

        impl Output for $type {
            #[inline]
            fn put(&self, builder: &mut Builder) {
                builder.put_bytes(self[..].as_ref());
            }
        }
    )*};
}
bytes!("string": str, String, Cow<'_, str>);
bytes!("binary": [u8], Vec<u8>);

impl<'a> Input<'a> for &'a [u8] {
    #[inline]
    fn get(column: &Column<'a>, row: usize) -> Self {
        &column.values()[column.range(row)]
    }
}

impl<'a> Input<'a> for &'a str {
    #[inline]
    fn get(column: &Column<'a>, row: usize) -> Self {
        // SAFETY: the column was declared a string, and the host's strings are UTF-8.
        unsafe { std::str::from_utf8_unchecked(Input::get(column, row)) }
    }
}

impl<'a> Input<'a> for Vec<u8> {
    fn get(column: &Column<'a>, row: usize) -> Self {
        <&[u8] as Input>::get(column, row).to_owned()
    }
}

impl<'a> Input<'a> for String {
    fn get(column: &Column<'a>, row: usize) -> Self {
        <&str as Input>::get(column, row).to_owned()
    }
}

impl<T: Typed + ?Sized> Typed for &T {
    const TYPE: Type = T::TYPE;
}

impl<T: Output + ?Sized> Output for &T {
    #[inline]
    fn put(&self, builder: &mut Builder) {
        T::put(self, builder);
    }
}

impl<T: Typed> Typed for [T] {
    const TYPE: Type = Type::Array(&T::TYPE);
}

impl<T: Output> Output for [T] {
    fn put(&self, builder: &mut Builder) {
        let elements = &mut builder.children()[0];
        self.iter().for_each(|element| element.put(elements));
        builder.end_array();
    }
}

impl<T: Typed> Typed for Vec<T> {
    const TYPE: Type = <[T]>::TYPE;
}

impl<'a, T: Input<'a>> Input<'a> for Vec<T> {
    fn get(column: &Column<'a>, row: usize) -> Self {
        column.range(row).map(|place| inner(&column.children()[0], place)).collect()
    }
}

impl<T: Output> Output for Vec<T> {
    fn put(&self, builder: &mut Builder) {
        self[..].put(builder);
    }
}

impl<T: Typed> Typed for Option<T> {
    const TYPE: Type = T::TYPE;
}

impl<'a, T: Input<'a>> Input<'a> for Option<T> {
    const TAKES_NULL: bool = true;

    #[inline]
    fn get(column: &Column<'a>, row: usize) -> Self {
        column.is_valid(row).then(|| T::get(column, row))
    }
}

impl<T: Output> Output for Option<T> {
    #[inline]
    fn put(&self, builder: &mut Builder) {
        match self {
            Some(value) => value.put(builder),
            None => builder.put_null(),
        }
    }
}

impl<T: Typed, E> Typed for Result<T, E> {
    const TYPE: Type = T::TYPE;
}

impl<T: Output, E: Display> Output for Result<T, E> {
    #[inline]
    fn put(&self, builder: &mut Builder) {
        match self {
            Ok(value) => value.put(builder),
            Err(error) => fail(&error.to_string()),
        }
    }
}

macro_rules! tuple {
    ($($T:ident $place:tt $name:literal),+) => {
        impl<$($T: Typed),+> Typed for ($($T,)+) {
            const TYPE: Type = Type::Struct(&[$(($name, $T::TYPE)),+]);
        }

        impl<'a, $($T: Input<'a>),+> Input<'a> for ($($T,)+) {
            fn get(column: &Column<'a>, row: usize) -> Self {
                ($(inner(&column.children()[$place], row),)+)
            }
        }

        impl<$($T: Output),+> Output for ($($T,)+) {
            #[inline]
            fn put(&self, builder: &mut Builder) {
                $(self.$place.put(&mut builder.children()[$place]);)+
            }
        }
    };
}
tuple!(A 0 "col1", B 1 "col2");
tuple!(A 0 "col1", B 1 "col2", C 2 "col3");
tuple!(A 0 "col1", B 1 "col2", C 2 "col3", D 3 "col4");
