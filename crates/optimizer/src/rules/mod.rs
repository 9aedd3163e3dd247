//! The rules that rewrite a plan. DataFusion's are taken by name, so that an upgrade brings in none
//! unseen, and some run only in an amended form.

mod filters;
mod guards;
mod join_keys;

use std::sync::{Arc, LazyLock};

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::JoinType::{
    Full, Inner, Left, LeftAnti, LeftMark, LeftSemi, Right, RightAnti, RightMark, RightSemi,
};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::split_binary_owned;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator};
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use davy_analyzer::{check_wanted, logical};

use crate::joins;

type Rewritten = Result<Transformed<LogicalPlan>>;
/// Applies a rule to a node, in place of the rule itself.
type Amendment = fn(&dyn OptimizerRule, LogicalPlan, &dyn OptimizerConfig) -> Rewritten;

const AS_IT_IS: Amendment = |rule, node, config| rule.rewrite(node, config);

/// Drops unused columns. It is not optional, since Spark does not fail on those.
const PRUNE: (&str, Amendment) = ("optimize_projections", prune_and_refresh);

static MAIN: LazyLock<Optimizer> = LazyLock::new(|| {
    optimizer(&[
        // Plans carry many columns that nothing uses, and every rule is faster without them.
        PRUNE,
        ("optimize_unions", AS_IT_IS),
        ("simplify_expressions", AS_IT_IS),
        ("eliminate_join", ignoring_dependencies),
        ("extract_equijoin_predicate", join_keys::extract_plain),
        ("eliminate_filter", AS_IT_IS),
        ("eliminate_cross_join", join_keys::reorder_keeping_all),
        ("eliminate_limit", AS_IT_IS),
        ("propagate_empty_relation", AS_IT_IS),
        ("eliminate_outer_join", AS_IT_IS),
        ("push_down_limit", AS_IT_IS),
        ("push_down_filter", filters::push_down),
        ("eliminate_aggregate_distinct", AS_IT_IS),
        ("single_distinct_aggregation_to_group_by", AS_IT_IS),
        ("eliminate_group_by_constant", AS_IT_IS),
        PRUNE,
    ])
});
static LAST: LazyLock<Optimizer> =
    LazyLock::new(|| optimizer(&[("common_sub_expression_eliminate", AS_IT_IS), PRUNE]));
static REQUIRED: LazyLock<Optimizer> = LazyLock::new(|| optimizer(&[PRUNE]));

/// Applies every rule, and orders the joins.
pub fn optimize(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let plan = MAIN.optimize(join_keys::without_null_safe(plan)?, config, |_, _| {})?;
    let plan = joins::reorder(join_keys::extract_all(plan, config)?)?;
    // Simplification would undo the guards, and sharing subexpressions would get in before them.
    let plan = plan.transform_up_with_subqueries(balance)?.data;
    let plan = plan.transform_up_with_subqueries(guards::guard_node)?.data;
    LAST.optimize(plan, config, |_, _| {})
}

/// Returns the plan as it was written, with only what it needs to run and to give Spark's answer.
pub fn make_runnable(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let now = config.query_execution_start_time().unwrap_or_default().timestamp_micros();
    let plan = prune(logical::at_time(plan, now)?, config)?;
    Ok(plan.transform_up_with_subqueries(guards::guard_node)?.data)
}

/// Returns the plan without the columns that nothing uses.
pub fn prune(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    REQUIRED.optimize(plan, config, |_, _| {})
}

/// One of DataFusion's rules, which is applied by way of its amendment and can be interrupted.
#[derive(Debug)]
struct Rule {
    original: Arc<dyn OptimizerRule + Send + Sync>,
    amendment: Amendment,
}

impl OptimizerRule for Rule {
    fn name(&self) -> &str {
        self.original.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.original.apply_order()
    }

    fn rewrite(&self, node: LogicalPlan, config: &dyn OptimizerConfig) -> Rewritten {
        check_wanted()?;
        (self.amendment)(&*self.original, node, config)
    }
}

fn optimizer(rules: &[(&str, Amendment)]) -> Optimizer {
    let all = Optimizer::new().rules;
    let rule = |&(name, amendment): &(&str, Amendment)| {
        let original = all.iter().find(|rule| rule.name() == name);
        Arc::new(Rule { original: original.expect("DataFusion has this rule").clone(), amendment })
            as _
    };
    Optimizer::with_rules(rules.iter().map(rule).collect())
}

/// Applies a rule that takes the whole plan at once, without DataFusion's faulty functional
/// dependencies.
fn ignoring_dependencies(
    rule: &dyn OptimizerRule,
    plan: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Rewritten {
    rule.rewrite(logical::without_dependencies(plan)?, config)
}

/// Prunes columns, then recomputes stale schemas: the rule may drop an aggregate, such as
/// `count(*)`, and leave it in the schemas above.
fn prune_and_refresh(
    rule: &dyn OptimizerRule,
    plan: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Rewritten {
    let refresh = |node: LogicalPlan| {
        let inputs: usize = node.inputs().iter().map(|input| input.schema().fields().len()).sum();
        let most = match &node {
            LogicalPlan::Join(join) => match join.join_type {
                Inner | Left | Right | Full => inputs,
                LeftSemi | LeftAnti => join.left.schema().fields().len(),
                RightSemi | RightAnti => join.right.schema().fields().len(),
                LeftMark => join.left.schema().fields().len() + 1,
                RightMark => join.right.schema().fields().len() + 1,
            },
            LogicalPlan::Window(window) => inputs + window.window_expr.len(),
            LogicalPlan::SubqueryAlias(_) => inputs,
            LogicalPlan::Extension(_) => inputs + 1,
            _ => usize::MAX,
        };
        match node.schema().fields().len() > most {
            true => node.recompute_schema().map(Transformed::yes),
            false => Ok(Transformed::no(node)),
        }
    };
    let pruned = ignoring_dependencies(rule, plan, config)?;
    pruned.transform_data(|plan| plan.transform_up_with_subqueries(refresh))
}

/// Balances each long AND or OR, which DataFusion's rules rebuild with one level for each operand.
fn balance(node: LogicalPlan) -> Rewritten {
    let names = NamePreserver::new(&node);
    node.map_expressions(|expr| {
        if !logical::has(&expr, |part| long_chain(part).is_some()) {
            return Ok(Transformed::no(expr));
        }
        let name = names.save(&expr);
        let balanced = expr.transform_down(|part| {
            let Some(operator) = long_chain(&part) else { return Ok(Transformed::no(part)) };
            let operands = split_binary_owned(part, operator);
            let whole = logical::chain(operator, operands).unwrap_or_default();
            Ok(Transformed::new(whole, true, TreeNodeRecursion::Continue))
        })?;
        Ok(balanced.update_data(|expr| name.restore(expr)))
    })
}

fn long_chain(expr: &Expr) -> Option<Operator> {
    let (mut first, mut operator) = (expr, None);
    for _ in 0..2 * logical::SHORT_CHAIN {
        let Expr::BinaryExpr(binary) = first else { return None };
        if !matches!(binary.op, Operator::And | Operator::Or)
            || *operator.get_or_insert(binary.op) != binary.op
        {
            return None;
        }
        first = &binary.left;
    }
    operator
}
