//! Finds a call's kernel by name, and runs it. Each family of kernels has a `KERNELS` table.

mod arithmetic;
pub mod cast;
mod cells;
mod conditional;
pub mod hash;
pub mod json;
mod nested;
mod numbers;
pub mod patterns;
mod strings;
mod time;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use arrow::array::{ArrayRef, new_empty_array, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use davy_error::{Error, Result};

use crate::rows::{Args, Kernel, Kernels};
use crate::{Call, conform, error, validity};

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
    time::patterns::KERNELS,
    time::timestamps::KERNELS,
];

static KERNELS: LazyLock<HashMap<&str, Kernel>> =
    LazyLock::new(|| FAMILIES.iter().copied().flatten().copied().collect());

impl Call {
    /// Runs the kernel. Each argument holds `rows` values, or one value that stands for all rows.
    /// The result holds `rows` values, and its type is exactly `self.returns.arrow()`.
    pub fn run(&self, args: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        if !self.is_total {
            return self.run_all(args, rows);
        }
        match catch_unwind(AssertUnwindSafe(|| self.run_all(args, rows))) {
            Ok(Ok(answers)) => Ok(answers),
            _ if rows <= 1 => Ok(new_null_array(&self.returns.arrow(), rows)),
            // A row's answer must not depend on which others share its batch.
            _ => {
                let part = |start, len| {
                    let own = |arg: &ArrayRef| match arg.len() == rows {
                        true => arg.slice(start, len),
                        false => arg.clone(),
                    };
                    self.run(&Vec::from_iter(args.iter().map(own)), len)
                };
                Ok(concat(&[&part(0, rows / 2)?, &part(rows / 2, rows - rows / 2)?])?)
            }
        }
    }

    fn run_all(&self, args: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let kernel = KERNELS.get(self.name.trim_start_matches('_'));
        let kernel =
            kernel.ok_or_else(|| error::unsupported(format!("The function {}", self.name)))?;
        if rows == 0 {
            return Ok(new_empty_array(&self.returns.arrow()));
        }
        if args.len() != self.args.len() || args.iter().any(|arg| ![1, rows].contains(&arg.len())) {
            return Err(error::mistyped());
        }
        let arrays = args.iter().zip(&self.args).map(|(arg, ty)| match arg.data_type() {
            DataType::Decimal256(..) => Ok(arg.clone()),
            _ => conform(arg, &ty.arrow()),
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        if !arrays.iter().all(|array| validity::is_valid(array, self.is_total)) {
            return Err(Error::integrity("a table's file has text that is not UTF-8"));
        }
        // If every argument is a constant, so is the answer.
        let distinct_rows = arrays.iter().map(|array| array.len()).max().unwrap_or(1);
        let answer = kernel(&Args::new(self, &arrays, distinct_rows))?;
        Args::new(self, &arrays, rows).spread(&conform(&answer, &self.returns.arrow())?)
    }
}
