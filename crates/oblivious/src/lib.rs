//! Kernels whose branches and memory addresses depend on lengths and programs, never on values.
//!
//! All data is [`Rows`] of 64-bit words. What a word means is the client's business: it compiles
//! types, NULLs and functions into a straight-line [`Circuit`](circuit::Circuit), so the code here
//! is a few loops, which can be read, run under memcheck and disassembled.
//!
//! One convention is shared. Words compare as signed, and a row is **live** if its first word is
//! negative. So live rows sort first, and a row of [`FILLER`] is dead and sorts last.

pub mod circuit;
mod compact;
mod lanes;
mod map;
pub mod program;
mod reduce;
mod route;
mod rows;
pub mod secret;
mod sort;
mod task;

pub use self::compact::{compact, expand};
pub use self::lanes::Machine;
pub use self::rows::{FILLER, Rows};
pub use self::sort::{smallest, sort};
pub use self::task::{Cells, Task, World};
