//! The functions that plans may name. The client plans with the same ones that the enclave has.

mod between;
mod eager;
mod fold;
mod kernel;
mod paired;
mod reduce;
mod sliding;
mod window;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr::{AggregateUDF, HigherOrderUDF, ScalarUDF, WindowUDF};
use datafusion_functions as scalar;
use datafusion_functions_aggregate as aggregate;
use datafusion_spark::function::hash;

pub use self::between::Between;
pub use self::eager::Eager;
pub use self::kernel::Kernel;
use self::paired::Paired;
pub use self::reduce::Reduce;
pub use self::sliding::Sliding;
pub use self::window::IGNORING_NULLS;

pub type Listed<F> = HashMap<String, Arc<F>>;

/// Lists functions under their names, which is how plans refer to them.
macro_rules! by_name {
    ($($functions:expr),+) => {
        LazyLock::new(|| {
            let all = std::iter::empty()$(.chain($functions))+;
            all.map(|function| (function.name().to_owned(), function)).collect()
        })
    };
}

// Only what is listed is linked into the enclave. DataFusion's own rules use its core functions.
pub static SCALAR: LazyLock<Listed<ScalarUDF>> = by_name!(
    scalar::core::functions(),
    [scalar::crypto::md5(), scalar::datetime::now(&Default::default())],
    [Eager::And, Eager::Or, Eager::Case].map(Eager::function)
);

/// Functions from `datafusion-spark`. Some share a name with one in [`SCALAR`], so the codec marks
/// them.
pub static SPARK: LazyLock<Listed<ScalarUDF>> =
    by_name!([hash::crc32(), hash::sha1(), hash::sha2()]);

pub static HIGHER_ORDER: LazyLock<Listed<HigherOrderUDF>> = by_name!(
    datafusion_functions_nested::all_default_higher_order_functions(),
    [fold::Fold::function()]
);

pub static AGGREGATE: LazyLock<Listed<AggregateUDF>> = by_name!(
    [
        aggregate::array_agg::array_agg_udaf(),
        aggregate::average::avg_udaf(),
        aggregate::bit_and_or_xor::bit_and_udaf(),
        aggregate::bit_and_or_xor::bit_or_udaf(),
        aggregate::bit_and_or_xor::bit_xor_udaf(),
        aggregate::bool_and_or::bool_and_udaf(),
        aggregate::bool_and_or::bool_or_udaf(),
        aggregate::count::count_udaf(),
        aggregate::first_last::first_value_udaf(),
        aggregate::first_last::last_value_udaf(),
        aggregate::min_max::max_udaf(),
        aggregate::min_max::min_udaf(),
        aggregate::sum::sum_udaf(),
        aggregate::variance::var_pop_udaf(),
        aggregate::variance::var_samp_udaf(),
    ],
    [Reduce::ExactSum, Reduce::FloatMin, Reduce::FloatMax].map(Reduce::function),
    [Paired::CovarPop, Paired::CovarSamp, Paired::Corr].map(Paired::function)
);

pub static WINDOW: LazyLock<Listed<WindowUDF>> = by_name!(window::all());

pub fn find<F>(listed: &Listed<F>, name: &str) -> Result<Arc<F>> {
    listed.get(name).cloned().ok_or_else(|| internal_datafusion_err!("no function is named {name}"))
}

pub(crate) fn find_window(name: &str) -> Result<Arc<WindowUDF>> {
    Between::named(name).unwrap_or_else(|| find(&WINDOW, name))
}

pub(crate) fn find_aggregate(name: &str) -> Result<Arc<AggregateUDF>> {
    match name.strip_prefix(sliding::PREFIX) {
        Some(inner) => find(&AGGREGATE, inner).map(Sliding::function),
        None => find(&AGGREGATE, name),
    }
}
