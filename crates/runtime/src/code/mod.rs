//! Users' code on its way to an enclave: compiled here, then sealed into the store.

mod compile;
mod ship;

pub use self::compile::Target;
pub use self::ship::Shipper;
