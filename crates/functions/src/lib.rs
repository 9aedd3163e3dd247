//! Spark's types, and its functions as Arrow kernels.
//!
//! A kernel checks values, never types: the analyzer has already chosen the types of its arguments
//! and of its result, and they travel with it in a [`Call`].

#![forbid(unsafe_code)]

mod arithmetic;
mod cast;
mod cells;
mod conditional;
mod conform;
mod error;
mod hash;
mod json;
mod nested;
mod numbers;
mod patterns;
mod rows;
mod scanner;
mod strings;
mod text;
mod time;
mod types;

use std::collections::HashMap;
use std::sync::LazyLock;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::DataType;
use davy_error::Result;
use serde::{Deserialize, Serialize};

pub use self::cast::castable;
pub use self::cells::Cell;
pub use self::conform::conform;
pub use self::hash::murmur3;
pub use self::patterns::like::pieces as like_pieces;
use self::rows::{Args, Kernel, Kernels};
pub use self::text::{Style, text};
pub use self::time::{NamedZone, Zone};
pub use self::types::{MAX_DIGITS, Member, Type, Unit};

/// A kernel, for particular types.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub args: Vec<Type>,
    pub returns: Type,
    pub lenient: bool,
    /// Whose clocks give a timestamp its date and its time of day.
    #[serde(default, skip_serializing_if = "NamedZone::is_default")]
    pub zone: NamedZone,
}

impl Call {
    /// A call that is not lenient, in UTC.
    pub fn new(name: &str, args: Vec<Type>, returns: Type) -> Self {
        Self { name: name.to_owned(), args, returns, lenient: false, zone: NamedZone::default() }
    }

    /// The call in a session's zone. One that the zone cannot affect stays the same in all zones,
    /// and so does a call of `TIMESTAMP_NTZ` values alone, which kernels treat as times in UTC.
    pub fn in_zone(self, zone: &NamedZone) -> Self {
        let holds_instants = |of: &Type| of.holds(&|part| *part == Type::Timestamp);
        let is_affected = match self.name.as_str() {
            // A pattern can write the zone's name.
            "date_format" => self.args.iter().any(holds_instants),
            _ if zone.zone() == Zone::UTC => false,
            "sequence" if self.args.first() == Some(&Type::Date) => true,
            _ => self.args.iter().chain([&self.returns]).any(holds_instants),
        };
        if is_affected { Self { zone: zone.clone(), ..self } } else { self }
    }

    /// Each argument holds `rows` values, or one value that stands for all of them. The result
    /// holds `rows` values of exactly `self.returns.arrow()`.
    pub fn run(&self, args: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let kernel = KERNELS.get(self.name.trim_start_matches('_'));
        let kernel =
            kernel.ok_or_else(|| error::unsupported(format!("The function {}", self.name)))?;
        if rows == 0 {
            return Ok(new_empty_array(&self.returns.arrow()));
        }
        if args.len() != self.args.len() || args.iter().any(|arg| ![1, rows].contains(&arg.len())) {
            return Err(error::mistyped());
        }
        let arrays = args.iter().zip(&self.args).map(|(arg, of)| match arg.data_type() {
            DataType::Decimal256(..) => Ok(arg.clone()),
            _ => conform(arg, &of.arrow()),
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        // If every argument is a constant, so is the answer.
        let distinct_rows = arrays.iter().map(|array| array.len()).max().unwrap_or(1);
        let answer = kernel(&Args::new(self, &arrays, distinct_rows))?;
        Args::new(self, &arrays, rows).spread(&conform(&answer, &self.returns.arrow())?)
    }
}

const FAMILIES: &[Kernels] = &[
    arithmetic::KERNELS,
    arithmetic::sums::KERNELS,
    cast::KERNELS,
    cells::KERNELS,
    conditional::KERNELS,
    hash::KERNELS,
    json::KERNELS,
    nested::KERNELS,
    nested::arrays::KERNELS,
    nested::groups::KERNELS,
    nested::maps::KERNELS,
    nested::sets::KERNELS,
    numbers::bits::KERNELS,
    numbers::reals::KERNELS,
    numbers::rounding::KERNELS,
    patterns::KERNELS,
    patterns::like::KERNELS,
    strings::KERNELS,
    strings::encodings::KERNELS,
    strings::format::KERNELS,
    strings::search::KERNELS,
    strings::slices::KERNELS,
    strings::urls::KERNELS,
    time::dates::KERNELS,
    time::intervals::KERNELS,
    time::pattern::KERNELS,
    time::timestamps::KERNELS,
];

static KERNELS: LazyLock<HashMap<&str, Kernel>> =
    LazyLock::new(|| FAMILIES.iter().copied().flatten().copied().collect());
