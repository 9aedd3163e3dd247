//! Limits that keep analysis and planning within the stack, and stop them when the caller has gone.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use datafusion::logical_expr::LogicalPlan;
use davy_error::{Error, Result, unsupported};

/// The stack size for a thread that analyses or plans. Only the pages that it touches take memory.
pub const STACK_LEN: usize = 256 << 20;
/// How deep an expression may nest. A chain of ANDs, or of ORs, counts as one level.
const MAX_EXPRESSION_LEVELS: usize = 2_000;
const MAX_PLAN_LEVELS: usize = 10_000;

type IsWanted = Box<dyn Fn() -> bool>;

thread_local! {
    static IS_WANTED: RefCell<Option<IsWanted>> = const { RefCell::new(None) };
    static LEVEL: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work`, whose analysis and optimization fail soon after `is_wanted` turns false.
pub fn while_wanted<T>(is_wanted: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    let before = IS_WANTED.replace(Some(Box::new(is_wanted)));
    let result = work();
    IS_WANTED.set(before);
    result
}

/// Fails if the caller of [`while_wanted`] no longer wants the result.
pub fn check_wanted() -> Result<()> {
    if IS_WANTED.with_borrow(|test| test.as_ref().is_some_and(|is_wanted| !is_wanted())) {
        return Err(Error::interrupted());
    }
    Ok(())
}

/// Counts as one level of the expression that is being resolved, until it is dropped.
pub struct Level(());

impl Level {
    pub fn enter() -> Result<Self> {
        check_wanted()?;
        if LEVEL.get() == MAX_EXPRESSION_LEVELS {
            unsupported!(
                "an expression that is nested over {MAX_EXPRESSION_LEVELS} levels deep; \
                 select its parts as columns first"
            );
        }
        LEVEL.set(LEVEL.get() + 1);
        Ok(Self(()))
    }
}

impl Drop for Level {
    fn drop(&mut self) {
        LEVEL.set(LEVEL.get() - 1);
    }
}

/// Refuses a plan that is too deep for DataFusion to walk by recursion.
pub fn check_depth(plan: &LogicalPlan) -> Result<()> {
    let mut level = vec![plan];
    for _ in 0..MAX_PLAN_LEVELS {
        level = level.into_iter().flat_map(LogicalPlan::inputs).collect();
        match level.len() {
            0 => return Ok(()),
            1 => {}
            _ => {
                let mut seen = HashSet::new();
                level.retain(|node| seen.insert(std::ptr::from_ref(*node)));
            }
        }
    }
    unsupported!(
        "a query that is over {MAX_PLAN_LEVELS} steps deep; \
         store a step's rows with checkpoint() or in a table, and go on from there"
    )
}
