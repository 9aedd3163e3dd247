//! Reads the cells of an oblivious table in a plan that is not oblivious.

use arrow::array::AsArray;

use crate::Cell;
use crate::rows::Kernels;

pub const KERNELS: Kernels = &[("from_cell", |args| {
    Cell::decode(args.array(0)?.as_binary::<i32>().iter().flatten(), args.returns())
})];
