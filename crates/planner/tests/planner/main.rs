//! SQL text and made-up tables in, stages out. No enclave, store or home takes part.

mod bounds;
mod cutting;
mod fixture;
mod oblivious;
mod pruning;
