//! Runs users' WebAssembly on batches, with no way out.
//!
//! A guest is given its arguments and a seed. It has no file, socket, clock or thread, and all that
//! it returns is copied out and checked. So faulty code, even in C, can corrupt only its own memory
//! and its own answer.

pub mod batch;
mod error;
mod limits;
mod module;
mod pipe;
mod program;
mod python;
mod reservation;

pub use davy_wasm_config::Bounds;
pub use error::{Error, Result};
pub use module::Module;
pub use pipe::Pipe;
pub use program::Program;
pub use python::Interpreter;
