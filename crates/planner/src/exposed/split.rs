//! Finds the largest subtrees of a plan that Spark can do, from the leaves up.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, Expr, FetchType, LogicalPlan, Projection, SkipType, TableScan,
};
use datafusion::optimizer::OptimizerContext;

use super::ColumnKeys;
use super::SparkQuery;
use super::copies::Copies;
use super::join::join;
use super::part::{DeferredStep, Part};
use super::reply::{Reply, ValueSource};
use super::terms::{Term, Terms, built_in};
use crate::inspect::{has, is_fixed, runs_user_code};
use crate::scan::JobTables;

/// A query divided into the queries that Spark answers, and the plan that finishes it.
pub struct Split {
    pub queries: Vec<SparkQuery>,
    /// The rest of the plan, which scans the reply to each of `queries`.
    pub rest: LogicalPlan,
}

impl Split {
    pub fn new(plan: &LogicalPlan, tables: &JobTables, keys: &ColumnKeys) -> Result<Self> {
        let rest = Splitter { tables, keys, names: 0 }.visit(plan)?.into_plan()?;
        let rest = davy_optimizer::prune(rest, &OptimizerContext::new())?;
        let mut queries = Vec::new();
        rest.apply_with_subqueries(|node| {
            if let Some((reply, scan)) = reply_of(node) {
                queries.push(reply.spark_query(scan.projection.as_deref()));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self { queries, rest })
    }

    /// Returns whether all that is left is to filter, sort and project rows that the client has
    /// decrypted, which needs no enclave.
    pub fn is_light(&self) -> bool {
        use LogicalPlan::*;
        let is_heavy = |node: &LogicalPlan| match node {
            Projection(_) | Filter(_) | Sort(_) | Limit(_) | Union(_) | Subquery(_) => false,
            other => reply_of(other).is_none(),
        };
        !self.queries.iter().any(SparkQuery::needs_sealed_files)
            && !has(&self.rest, is_heavy)
            && !runs_user_code(&self.rest)
    }
}

enum Subtree {
    Spark(Box<Part>),
    Rest(Box<LogicalPlan>),
}

impl Subtree {
    fn into_plan(self) -> Result<LogicalPlan> {
        match self {
            Self::Spark(part) => part.into_plan(),
            Self::Rest(plan) => Ok(*plan),
        }
    }

    /// Returns the subtree's part, if more operators can be added to it.
    fn open(&self) -> Option<Part> {
        match self {
            Self::Spark(part) if !part.is_closed => Some((**part).clone()),
            _ => None,
        }
    }
}

struct Splitter<'a> {
    tables: &'a JobTables,
    keys: &'a ColumnKeys<'a>,
    names: usize,
}

impl Splitter<'_> {
    fn visit(&mut self, original: &LogicalPlan) -> Result<Subtree> {
        // These rows draw random values in their stored order, which Spark would not keep.
        if davy_analyzer::DrawNode::in_plan(original).is_some_and(|draw| draw.order.is_none()) {
            return Ok(Subtree::Rest(original.clone().into()));
        }
        let inputs = original.inputs().into_iter().map(|input| self.visit(input));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        let subquery = |plan| self.visit(&plan)?.into_plan().map(Transformed::yes);
        let node = original.clone().map_subqueries(subquery)?.data;
        let mut open = inputs.iter().map(Subtree::open);
        let part = match (&node, open.next().flatten(), open.next().flatten()) {
            (LogicalPlan::TableScan(scan), ..) => self.scan(scan)?,
            (LogicalPlan::Projection(node), Some(input), _) => Some(self.project(node, input)?),
            (LogicalPlan::Filter(node), Some(input), _) => {
                Some(input.filter(split_conjunction(&node.predicate))?)
            }
            (LogicalPlan::Join(node), Some(left), Some(right)) => join(node, left, right)?,
            (LogicalPlan::Aggregate(node), Some(input), _) => self.aggregate(node, input),
            (LogicalPlan::Sort(node), Some(input), _) => {
                input.terms.order(&node.expr).and_then(|order| {
                    let sorted = Part { order, is_useful: true, ..input };
                    if node.fetch.is_some() { sorted.limit(0, node.fetch) } else { Some(sorted) }
                })
            }
            (LogicalPlan::Limit(node), Some(input), _) if input.is_useful => {
                match (node.get_skip_type()?, node.get_fetch_type()?) {
                    (SkipType::Literal(skip), FetchType::Literal(fetch)) => {
                        input.limit(skip, fetch)
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        if let Some(part) = part {
            let mut below = inputs.iter().filter_map(Subtree::open).map(|input| input.original);
            let next = |old| Ok(Transformed::yes(below.next().unwrap_or(old)));
            let original = node.map_children(next)?.data;
            return Ok(Subtree::Spark(Box::new(Part { original, ..part })));
        }
        if let (LogicalPlan::Aggregate(aggregate), [Subtree::Spark(part)]) =
            (&node, &mut inputs[..])
            && !part.is_closed
            && ignores_repeats(aggregate)
        {
            (part.is_distinct, part.order) = (true, String::new());
        }
        let mut inputs = inputs.into_iter();
        let next = |old| inputs.next().map_or(Ok(old), Subtree::into_plan).map(Transformed::yes);
        Ok(Subtree::Rest(Box::new(node.map_children(next)?.data)))
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn scan(&mut self, scan: &TableScan) -> Result<Option<Part>> {
        let Some((table, first_file)) = self.tables.scanned_by(scan) else { return Ok(None) };
        let Some(copies) = Copies::new(self.keys, table, first_file)?.map(Arc::new) else {
            return Ok(None);
        };
        let (id, mut part) = (self.name(), Part::default());
        let mut selected = vec![format!("{} AS {id}", davy_tables::exposed::ROW_ID)];
        let all: Vec<_> = (0..table.schema.fields().len()).collect();
        let read = scan.projection.as_deref().unwrap_or(&all);
        for (slot, &column) in scan.projected_schema.columns().into_iter().zip(read) {
            let (name, ty) = (self.name(), table.schema.field(column).data_type());
            let mut origin = ValueSource::Sealed { id: id.clone(), table: copies.clone(), column };
            if let Some((copied, cipher)) = copies.column(column) {
                selected.push(format!("{copied} AS {name}"));
                if !ty.is_floating() {
                    origin = ValueSource::Spark(Some(cipher.clone()));
                }
                let (name, is_loose) = (name.clone(), ty.is_floating());
                part.terms.0.insert(slot.clone(), Term { name, cipher: Some(cipher), is_loose });
            }
            part.origins.push((Field::new(&name, ty.clone(), true), origin));
            part.values.insert(slot, name);
        }
        let select = format!("SELECT {} FROM {}", selected.join(", "), copies.view);
        Ok(Some(Part { select, tables: vec![copies], ..part }))
    }

    /// Adds a projection, which changes no SQL: the final query asks only for the values that are
    /// used.
    fn project(&mut self, projection: &Projection, input: Part) -> Result<Part> {
        let mut part =
            Part { terms: Terms::default(), values: Default::default(), ..input.clone() };
        for (slot, expr) in projection.schema.columns().into_iter().zip(&projection.expr) {
            let term = input.terms.get(expr);
            let name = match input.renamed(expr)? {
                Expr::Column(value) => value.name,
                value => {
                    let name = self.name();
                    part.is_closed |= is_fixed(&value);
                    part.steps.push(DeferredStep::Extend {
                        name: name.clone(),
                        value,
                        keeps_null: term.is_some(),
                    });
                    name
                }
            };
            part.terms.0.extend(term.map(|term| (slot.clone(), term)));
            part.values.insert(slot, name);
        }
        Ok(part)
    }

    fn aggregate(&mut self, aggregate: &Aggregate, input: Part) -> Option<Part> {
        input.is_exact().then_some(())?;
        let key = |key| input.terms.exact(key).map(|term| (term.name, term.cipher));
        let keys: Vec<_> = aggregate.group_expr.iter().map(key).collect::<Option<_>>()?;
        let names: Vec<_> = keys.iter().map(|(name, _)| name.as_str()).collect();
        let by =
            if keys.is_empty() { String::new() } else { format!(" GROUP BY {}", names.join(", ")) };
        let values = aggregate.aggr_expr.iter().map(|value| input.terms.aggregate(value));
        let results = keys.into_iter().map(Some).chain(values).collect::<Option<Vec<_>>>()?;

        let (mut part, mut selected) = (Part::default(), Vec::new());
        let slots = aggregate.schema.columns().into_iter().zip(aggregate.schema.fields());
        for ((slot, field), (sql, cipher)) in slots.zip(results) {
            let name = self.name();
            selected.push(format!("{sql} AS {name}"));
            let ty = field.data_type().clone();
            part.origins.push((Field::new(&name, ty, true), ValueSource::Spark(cipher.clone())));
            part.terms.0.insert(slot.clone(), Term { name: name.clone(), cipher, is_loose: false });
            part.values.insert(slot, name);
        }
        let select = format!("SELECT {} FROM ({}){by}", selected.join(", "), input.select);
        (!selected.is_empty()).then_some(Part {
            select,
            tables: input.tables,
            is_useful: true,
            ..part
        })
    }
}

fn ignores_repeats(aggregate: &Aggregate) -> bool {
    let ignores = |value| {
        built_in(value)
            .is_some_and(|call| call.params.distinct || matches!(call.func.name(), "min" | "max"))
    };
    aggregate.aggr_expr.iter().all(ignores)
        && !aggregate.group_expr.iter().chain(&aggregate.aggr_expr).any(is_fixed)
}

fn reply_of(node: &LogicalPlan) -> Option<(Reply, &TableScan)> {
    let LogicalPlan::TableScan(scan) = node else { return None };
    Some((source_as_provider(&scan.source).ok()?.downcast_ref::<Reply>()?.clone(), scan))
}
