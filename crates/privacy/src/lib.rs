//! Differentially private counts, sums and averages, for all the rows of one unit, such as a person.
//!
//! The mechanism is that of Wilson et al., *Differentially Private SQL with Bounded User
//! Contribution* (2020):
//!
//! 1. [`Measure`] clamps each value to its bounds, as an integer.
//! 2. [`Contributions`] totals each unit's values in each group, and scales down a unit that has
//!    too many rows there.
//! 3. It keeps only some of each unit's groups, and totals each group.
//! 4. [`Mechanism::release`] adds [discrete Laplace noise](Laplace) to each total,
//! 5. and withholds a group whose noisy number of units is below a threshold.
//!
//! All randomness comes from a keyed function of what it is for ([`Draws`]), so a job that is run
//! again gets the same noise. Equal noise on unequal totals would give away their difference. So the
//! totals must not depend on the order of the rows or on the machine: steps 1 to 3 add only
//! integers, and sample no rows.
//!
//! This crate knows nothing of plans or of Arrow. Units and groups are numbers and bytes.

#![forbid(unsafe_code)]

mod contributions;
mod draws;
mod estimate;
mod laplace;
mod measure;
mod mechanism;

pub use self::contributions::Contributions;
pub use self::draws::{Draws, Stream};
pub use self::estimate::{Estimate, Number};
pub use self::laplace::Laplace;
pub use self::measure::{Kind, Measure};
pub use self::mechanism::{Limits, Mechanism};

/// Epsilon is counted in thousandths, so that budgets add up exactly.
pub const ONE_EPSILON: u32 = 1000;
/// The chance that an interval misses the total that it was drawn around.
pub const MISS_RATE: f64 = 0.05;
