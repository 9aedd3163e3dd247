//! Cuts a physical plan wherever rows must change enclaves.
//!
//! Afterwards each partition of a stage depends only on the same partition of its leaves, or on
//! leaves that have a single partition. That is what lets a task run its own slice alone.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, Result};
use datafusion::error::DataFusionError;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{
    EquivalenceProperties, LexOrdering, Partitioning, PhysicalExpr, PhysicalSortExpr,
    RangePartitioning,
};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::{ScalarSubqueryExec, ScalarSubqueryLink};
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::union::UnionExec;
use davy_operators::Plan;
use davy_operators::shuffle::{Method, Routing, SortKey};
use davy_operators::slice::partitions;

use super::stages::{Producer, StagePlan, Stages, Uncuttable, uncuttable};

/// Operators whose partitions can run in different tasks, once this file has dealt with joins.
const SPLITTABLE: &[&str] = &[
    "AggregateExec",
    "BoundedWindowAggExec",
    "CooperativeExec",
    "CrossJoinExec",
    "DataSourceExec",
    "DrawExec",
    "EmptyExec",
    "FilterExec",
    "GlobalLimitExec",
    "HashJoinExec",
    "LazyMemoryExec",
    "LocalLimitExec",
    "LookupExec",
    "NestedLoopJoinExec",
    "PartialSortExec",
    "PartitionsExec",
    "PlaceholderRowExec",
    "PrivacyExec",
    "ProjectionExec",
    "SortExec",
    "SortExec(TopK)",
    "SortMergeJoinExec",
    "UnionExec",
    "UnnestExec",
    "WindowAggExec",
    "WriteExec",
];
/// Operators that give the same rows each time, so that every task may run them for itself.
const REPEATABLE: &[&str] =
    &["CooperativeExec", "DataSourceExec", "FilterExec", "InputExec", "ProjectionExec"];
/// One task merges a sort of up to this many rows faster than two more stages would.
const MAX_MERGED_ROWS: usize = 2_000_000;

/// The stages so far. The part of the plan that is in none of them yet is the open stage.
struct Cutter {
    stages: Stages,
    tasks: usize,
    forced: bool,
}

pub enum Cut {
    Stages(Vec<StagePlan>),
    /// The plan cannot be divided among tasks. `reason` completes "The query is one task, since".
    OneTask {
        reason: String,
    },
}

/// Cuts a plan into stages of up to `tasks` tasks. If `forced`, even a small sort is divided.
pub fn cut(plan: Plan, tasks: usize, forced: bool) -> Result<Cut> {
    let mut cutter = Cutter { stages: Stages::default(), tasks, forced };
    match cutter.cut(&plan, true).and_then(|last| cutter.stages.close(last)) {
        Ok(_) => Ok(Cut::Stages(cutter.stages.finish())),
        Err(DataFusionError::External(cause)) if cause.is::<Uncuttable>() => {
            Ok(Cut::OneTask { reason: cause.to_string() })
        }
        Err(error) => Err(error),
    }
}

impl Cutter {
    /// Closes the stages below `plan`, and returns the part that stays in the open stage.
    /// `is_result` says that the client reads these rows, and so takes the partitions in order.
    fn cut(&mut self, plan: &Plan, is_result: bool) -> Result<Plan> {
        if let Some(with) = plan.downcast_ref::<ScalarSubqueryExec>() {
            let stage = |link: &ScalarSubqueryLink| {
                let rows = self.cut(&link.plan, false)?;
                self.stages.close(rows)
            };
            let producers = with.subqueries().iter().map(stage).collect::<Result<_>>()?;
            self.stages.add_subqueries(with.results().clone(), producers);
            return self.cut(with.input(), is_result);
        }
        if let Some(exchange) = plan.downcast_ref::<RepartitionExec>() {
            if let Partitioning::Range(ranges) = exchange.partitioning() {
                let rows = self.cut(exchange.input(), false)?;
                return self.by_number(rows, ranges);
            }
            let Partitioning::Hash(keys, tasks) = exchange.partitioning() else {
                return uncuttable("it deals rows out by something other than a key");
            };
            let rows = self.cut(exchange.input(), false)?;
            let order = exchange.input().output_ordering().filter(|_| exchange.preserve_order());
            return self.shuffle(rows, keys, *tasks, order, plan.equivalence_properties());
        }
        if let Some(merge) = plan.downcast_ref::<SortPreservingMergeExec>() {
            let runs = self.cut(merge.input(), false)?;
            if is_result
                && plan.fetch().is_none()
                && partitions(&runs) > 1
                && self.is_large(plan)?
            {
                return self.sort_by_range(runs, merge.expr());
            }
            return self.gather(runs, Some(merge.expr()), plan);
        }
        if let Some(coalesce) = plan.downcast_ref::<CoalescePartitionsExec>() {
            let rows = self.cut(coalesce.input(), false)?;
            return self.gather(rows, None, plan);
        }
        if keeps_unmatched_broadcast_rows(plan) {
            return self.cut_outer_join(plan);
        }
        self.cut_children(plan, is_result)
    }

    fn cut_children(&mut self, plan: &Plan, is_result: bool) -> Result<Plan> {
        if !SPLITTABLE.contains(&plan.name()) {
            return uncuttable(format!("its {} cannot be shared among tasks", plan.name()));
        }
        let is_result = is_result && matches!(plan.name(), "ProjectionExec" | "WriteExec");
        let children = plan.children().into_iter().map(|child| self.cut(child, is_result));
        let mut children = children.collect::<Result<Vec<_>>>()?;

        // Every task of a join must see the same rows on its broadcast side.
        if !plan.is::<UnionExec>() && children.iter().any(|child| partitions(child) > 1) {
            for child in
                children.iter_mut().filter(|child| partitions(child) == 1 && !is_repeatable(child))
            {
                let producer = self.stages.close(child.clone())?;
                let known = child.equivalence_properties().clone();
                *child = self.stages.read(
                    &producer,
                    Routing::new(Method::All, vec![], 1),
                    vec![],
                    known,
                );
            }
        }
        replace_children_if_necessary(plan.clone(), children)
    }

    /// Cuts a join that keeps the unmatched rows of its broadcast side. No one task could tell that
    /// such a row matched nothing, so both sides are shuffled. If there is no key to shuffle by, or
    /// one NULL decides the answer (`NOT IN`), a single task joins.
    fn cut_outer_join(&mut self, plan: &Plan) -> Result<Plan> {
        let (build, probe) = (plan.children()[0], plan.children()[1]);
        let probe = self.cut(probe, false)?;
        let Some(join) = plan.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware) else {
            let gathered: Plan = Arc::new(CoalescePartitionsExec::new(probe.clone()));
            let children = vec![self.cut(build, false)?, self.gather(probe, None, &gathered)?];
            return replace_children_if_necessary(plan.clone(), children);
        };
        let uncoalesced =
            build.downcast_ref::<CoalescePartitionsExec>().filter(|_| build.fetch().is_none());
        let build = self.cut(uncoalesced.map_or(build, |coalesce| coalesce.input()), false)?;
        let (build_keys, probe_keys): (Vec<_>, Vec<_>) = join.on().iter().cloned().unzip();
        let mut shuffle = |rows: Plan, keys: Vec<_>| {
            let mut known = rows.equivalence_properties().clone();
            known.clear_orderings();
            known.clear_per_partition_constants();
            self.shuffle(rows, &keys, self.tasks, None, &known)
        };
        let children = vec![shuffle(build, build_keys)?, shuffle(probe, probe_keys)?];
        join.builder()
            .with_partition_mode(PartitionMode::Partitioned)
            .with_new_children(children)?
            .recompute_properties()
            .build_exec()
    }

    fn shuffle(
        &mut self,
        rows: Plan,
        keys: &[Arc<dyn PhysicalExpr>],
        tasks: usize,
        order: Option<&LexOrdering>,
        known: &EquivalenceProperties,
    ) -> Result<Plan> {
        let hashed = keys.iter().cloned().map(PhysicalSortExpr::new_default);
        let (producer, mut keys_then_order) =
            self.close_with_keys(rows, hashed.chain(order.into_iter().flatten().cloned()))?;
        let merge = keys_then_order.split_off(keys.len());
        Ok(self.stages.read(
            &producer,
            Routing::new(Method::Hash, keys_then_order, tasks),
            merge,
            known.clone(),
        ))
    }

    /// Routes rows by the number of their RDD partition. Nothing else asks for range partitioning.
    fn by_number(&mut self, rows: Plan, ranges: &RangePartitioning) -> Result<Plan> {
        let splits = ranges.split_points().iter().map(|split| split.values()[0].clone().try_into());
        let known = EquivalenceProperties::new(rows.schema());
        let (producer, keys) = self.close_with_keys(rows, ranges.ordering().iter().cloned())?;
        let routing = Routing::new(Method::Numbered, keys, ranges.partition_count());
        let routing = Routing { splits: splits.collect::<Result<_>>()?, ..routing };
        Ok(self.stages.read(&producer, routing, vec![], known))
    }

    /// Brings all of `rows` to one partition, as `exchange` did in the uncut plan.
    fn gather(
        &mut self,
        mut rows: Plan,
        order: Option<&LexOrdering>,
        exchange: &Plan,
    ) -> Result<Plan> {
        if partitions(&rows) > 1 {
            let (producer, merge) =
                self.close_with_keys(rows, order.into_iter().flatten().cloned())?;
            let known = exchange.equivalence_properties().clone();
            rows = self.stages.read(&producer, Routing::new(Method::All, vec![], 1), merge, known);
        }
        Ok(match exchange.fetch() {
            Some(limit) => Arc::new(LocalLimitExec::new(rows, limit)),
            None => rows,
        })
    }

    /// Sorts across tasks. One stage sorts runs and samples them, the next splits each run at the
    /// bounds that the samples give, and the open stage merges one range of every run.
    fn sort_by_range(&mut self, runs: Plan, order: &LexOrdering) -> Result<Plan> {
        let (count, known) = (partitions(&runs), EquivalenceProperties::new(runs.schema()));
        let (sorted, keys) = self.close_with_keys(runs, order.iter().cloned())?;
        let forwarded = self.stages.read_own(&sorted, count);
        let split = self.stages.close(forwarded)?;
        let samples =
            self.stages.add_input(&split, &sorted, Routing::new(Method::Sample, keys.clone(), 1));
        let routing = Routing { samples, ..Routing::new(Method::Range, keys.clone(), self.tasks) };
        Ok(self.stages.read(&split, routing, keys, known))
    }

    /// Closes a stage in which each of `keys` is a column. Computed keys are appended as new
    /// columns.
    fn close_with_keys(
        &mut self,
        mut rows: Plan,
        keys: impl Iterator<Item = PhysicalSortExpr>,
    ) -> Result<(Producer, Vec<SortKey>)> {
        let schema = rows.schema();
        let own = schema.fields().iter().enumerate();
        let mut columns: Vec<(Arc<dyn PhysicalExpr>, _)> = own
            .map(|(at, field)| (Arc::new(Column::new(field.name(), at)) as _, field.name().clone()))
            .collect();
        let place = |key: PhysicalSortExpr| {
            let at = key.expr.downcast_ref::<Column>().map(Column::index).unwrap_or_else(|| {
                columns.push((key.expr.clone(), format!("__key_{}", columns.len())));
                columns.len() - 1
            });
            SortKey::new(at, key.options)
        };
        let keys = keys.map(place).collect();
        if columns.len() > schema.fields().len() {
            rows = Arc::new(ProjectionExec::try_new(columns, rows)?);
        }
        Ok((self.stages.close(rows)?, keys))
    }

    fn is_large(&self, plan: &Plan) -> Result<bool> {
        let rows =
            StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new())?.num_rows;
        Ok(self.forced || rows.get_value().is_none_or(|rows| *rows > MAX_MERGED_ROWS))
    }
}

fn keeps_unmatched_broadcast_rows(plan: &Plan) -> bool {
    let join_type =
        match (plan.downcast_ref::<HashJoinExec>(), plan.downcast_ref::<NestedLoopJoinExec>()) {
            (Some(join), _) if join.mode == PartitionMode::CollectLeft => join.join_type(),
            (_, Some(join)) => join.join_type(),
            _ => return false,
        };
    let probe_decides = matches!(
        join_type,
        JoinType::Inner
            | JoinType::Right
            | JoinType::RightSemi
            | JoinType::RightAnti
            | JoinType::RightMark
    );
    !probe_decides && partitions(plan.children()[1]) > 1
}

fn is_repeatable(plan: &Plan) -> bool {
    let varies = plan.exists(|node| {
        let stop_if_volatile = &mut |expr: &Arc<dyn PhysicalExpr>| {
            Ok(if is_volatile(expr) {
                TreeNodeRecursion::Stop
            } else {
                TreeNodeRecursion::Continue
            })
        };
        let volatile = node.apply_expressions(stop_if_volatile)? == TreeNodeRecursion::Stop;
        Ok(volatile || node.fetch().is_some() || !REPEATABLE.contains(&node.name()))
    });
    matches!(varies, Ok(false))
}
