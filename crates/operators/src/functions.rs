//! The functions that plans may name. The client plans with the same lists that the enclave has.

use std::sync::Arc;

use datafusion_expr::{AggregateUDF, HigherOrderUDF, ScalarUDF, WindowUDF};

pub fn scalar() -> Vec<Arc<ScalarUDF>> {
    let mut functions = datafusion_functions::all_default_functions();
    functions.extend(datafusion_functions_nested::all_default_nested_functions());
    functions
}

pub fn higher_order() -> Vec<Arc<HigherOrderUDF>> {
    datafusion_functions_nested::all_default_higher_order_functions()
}

pub fn aggregate() -> Vec<Arc<AggregateUDF>> {
    datafusion_functions_aggregate::all_default_aggregate_functions()
}

pub fn window() -> Vec<Arc<WindowUDF>> {
    datafusion_functions_window::all_default_window_functions()
}
