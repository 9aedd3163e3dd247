//! Data-oblivious kernels: their branches and memory addresses depend on lengths and programs,
//! which are public, and never on values.
//!
//! Data is [`WordRows`] of 64-bit words. Only the client knows what a word means: it compiles
//! types, NULLs and functions into a straight-line [`Circuit`](circuit::Circuit). So the code here
//! is a few loops, which can be read, run under memcheck and disassembled. It must be built without
//! overflow checks, because a check is a branch on a secret.
//!
//! The client and the kernels share one convention. Words compare as signed, and a row is **live**
//! (not a dummy) if its first word is negative. So live rows sort first, and a row of [`FILLER`] is
//! dead and sorts last.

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
pub use self::rows::{FILLER, WordRows};
pub use self::sort::{smallest, sort};
pub use self::task::{Cells, Task, World};
