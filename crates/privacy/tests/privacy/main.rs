//! Statistical tests of the mechanism. Every one is seeded, so it passes always or never.

mod contributions;
mod draws;
mod extremes;
mod intervals;
mod neighbours;
mod published;
mod reference;
mod sampler;
mod thresholds;

mod job;
mod random;
mod statistics;
