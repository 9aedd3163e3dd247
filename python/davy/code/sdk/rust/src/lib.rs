//! Davy's SDK for Rust. Write a function, declare it, and build with `davy code build`.
//!
//! ```
//! fn plus(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//! davy::scalar!(plus);
//! ```
//!
//! The SQL types follow from the Rust types, which [`Typed`] lists. A panic, an `Err` or a failed
//! allocation ends the query with its message.

mod batch;
mod calls;
mod declaration;
mod host;
mod values;

pub use host::fail;
pub use values::{Date, Input, Output, Timestamp, Typed};

/// What the macros expand to.
#[doc(hidden)]
pub mod internal {
    pub use crate::batch::{Builder, Column, Type};
    pub use crate::calls::*;
    pub use crate::declaration::Declaration;
    pub use crate::host::call;
    pub use crate::values::inner;
}

/// Declares `fn(ARGUMENT...) -> RESULT`.
///
/// A NULL in an argument that is not an `Option` makes the result NULL.
#[macro_export]
macro_rules! scalar {
    ($name:ident) => {
        $crate::scalar!($name, $name);
    };
    ($name:ident, $function:expr) => {
        $crate::entry!(scalar, scalar_signature, $name, $function);
    };
}

/// Declares a function that returns rows: an iterator, a `Vec`, an `Option`, or a `Result` of one.
///
/// A [`record!`] or a tuple gives several columns. A NULL in an argument that is not an `Option`
/// gives no rows.
#[macro_export]
macro_rules! rows {
    ($name:ident) => {
        $crate::rows!($name, $name);
    };
    ($name:ident, $function:expr) => {
        $crate::entry!(rows, rows_signature, $name, $function);
    };
}

/// Declares an aggregate over a state `S`, of any type that is both [`Input`] and [`Output`].
///
/// The functions are `fn() -> S`, `fn(&mut S, ARGUMENT...)`, `fn(&mut S, S)` and `fn(S) -> RESULT`.
/// `update` skips a row with a NULL in an argument that is not an `Option`.
#[macro_export]
macro_rules! aggregate {
    ($name:ident, $init:expr, $update:expr, $merge:expr, $finish:expr $(,)?) => {
        $crate::entry!(combine, combine_signature, $name, $init, $update);
        $crate::aggregate!(
            @then $name, $crate::internal::initial(&$init, &$update), $merge, $finish
        );
    };
    (@then $name:ident, $init:expr, $merge:expr, $finish:expr) => {
        $crate::entry!(merge, merge_signature, $name, $init, $merge);
        $crate::entry!(finish, finish_signature, $name, $init, $finish);
    };
}

/// Defines a struct that is a SQL struct: an argument, a result, a row or an aggregate's state.
#[macro_export]
macro_rules! record {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$life:lifetime>)? {
            $($(#[$note:meta])* $access:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        $visibility struct $name $(<$life>)? {
            $($(#[$note])* $access $field: $type),+
        }

        impl $(<$life>)? $crate::Typed for $name $(<$life>)? {
            const TYPE: $crate::internal::Type = $crate::internal::Type::Struct(&[
                $((stringify!($field), <$type as $crate::Typed>::TYPE)),+
            ]);
        }

        impl<'batch $(, $life)?> $crate::Input<'batch> for $name $(<$life>)?
        where
            $($type: $crate::Input<'batch>),+
        {
            fn get(column: &$crate::internal::Column<'batch>, row: usize) -> Self {
                let mut fields = column.children().iter();
                Self { $($field: $crate::internal::inner(fields.next().unwrap(), row)),+ }
            }
        }

        impl $(<$life>)? $crate::Output for $name $(<$life>)? {
            #[inline]
            fn put(&self, builder: &mut $crate::internal::Builder) {
                let mut fields = builder.children().iter_mut();
                $($crate::Output::put(&self.$field, fields.next().unwrap());)+
            }
        }
    };
}

// An export's name must be a literal, so `davy code build` renames this one to its declaration.
#[doc(hidden)]
#[macro_export]
macro_rules! entry {
    ($role:ident, $signature:ident, $name:ident, $($function:expr),+) => {
        const _: () = {
            const DAVY_SIGNATURE: $crate::internal::Signature =
                $crate::internal::$signature($(&$function),+);

            #[cfg(target_family = "wasm")]
            const _: () = {
                const TEXT: $crate::internal::Declaration = $crate::internal::Declaration::new(
                    concat!("davy ", stringify!($role), " ", stringify!($name)),
                    &DAVY_SIGNATURE,
                );
                #[unsafe(link_section = "davy")]
                static DECLARATION: [u8; TEXT.size()] = TEXT.bytes();
            };

            #[unsafe(export_name = concat!("davy_", stringify!($role), "_", stringify!($name)))]
            extern "C" fn davy_entry() -> *const u8 {
                $crate::internal::call(&DAVY_SIGNATURE, |rows, columns, result| {
                    $crate::internal::$role($(&$function,)+ rows, columns, result)
                })
            }
        };
    };
}
