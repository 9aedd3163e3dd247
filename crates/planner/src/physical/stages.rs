//! Collects the stages of a plan as it is cut, and the edges between them.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::physical_planning_context::{ScalarSubqueryResults, SubqueryIndex};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::scalar_subquery::{ScalarSubqueryExec, ScalarSubqueryLink};
use datafusion::physical_plan::union::UnionExec;
use davy_operators::Plan;
use davy_operators::codec::{self, Codec};
use davy_operators::shuffle::{InputExec, Method, Routing, SortKey};
use davy_operators::slice::partitions;
use davy_sealed::job::{Input, Stage};
use prost::Message;

pub struct StagePlan {
    pub tasks: usize,
    pub plan: Plan,
    pub inputs: Vec<Edge>,
}

#[derive(Clone)]
pub struct Edge {
    pub stage: u32,
    pub routing: Routing,
}

/// A finished stage, as its consumers see it.
#[derive(Clone)]
pub struct Producer {
    stage: u32,
    schema: SchemaRef,
}

#[derive(Default)]
pub struct Stages {
    stages: Vec<StagePlan>,
    /// The edges into stages that are still open. Their `InputExec`s hold indexes into this list.
    edges: Vec<Edge>,
    /// The stages that compute each query level's scalar subqueries.
    subqueries: Vec<(ScalarSubqueryResults, Vec<Producer>)>,
}

/// Why a plan has to stay in one task. Only this error makes the cutter give up without failing.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Uncuttable(String);

pub fn uncuttable<T>(reason: impl Into<String>) -> Result<T> {
    Err(datafusion::error::DataFusionError::External(Box::new(Uncuttable(reason.into()))))
}

impl StagePlan {
    pub fn uncut(plan: Plan) -> Self {
        Self { tasks: 1, plan, inputs: Vec::new() }
    }

    pub fn encode(&self, codec: &Codec) -> Result<Stage> {
        let input = |edge: &Edge| Input {
            stage: edge.stage,
            broadcast: edge.is_broadcast(),
            routing: edge.routing.encode_to_vec(),
        };
        Ok(Stage {
            tasks: self.tasks as u32,
            inputs: self.inputs.iter().map(input).collect(),
            plan: codec::encode(self.plan.clone(), codec)?,
        })
    }
}

impl Edge {
    pub fn is_broadcast(&self) -> bool {
        matches!(self.routing.method(), Method::All | Method::Sample)
    }
}

impl Stages {
    /// Makes `plan` a stage, with a task for each of its partitions.
    pub fn close(&mut self, plan: Plan) -> Result<Producer> {
        let (plan, mut inputs) = (self.with_subqueries(plan)?, Vec::new());
        let plan = self.number_inputs(plan, 0, &mut inputs)?;
        let producer = Producer { stage: self.stages.len() as u32, schema: plan.schema() };
        self.stages.push(StagePlan { tasks: partitions(&plan), plan, inputs });
        Ok(producer)
    }

    /// Returns a leaf for an open stage, whose `routing.tasks` partitions read `from`.
    pub fn read(
        &mut self,
        from: &Producer,
        routing: Routing,
        merge: Vec<SortKey>,
        known: EquivalenceProperties,
    ) -> Plan {
        let input = InputExec::new(
            self.edges.len() as u32,
            from.schema.clone(),
            merge,
            known,
            routing.tasks as usize,
        );
        self.edges.push(Edge { stage: from.stage, routing });
        Arc::new(input)
    }

    /// Returns a leaf in which partition `n` reads task `n` of `from`.
    pub fn read_own(&mut self, from: &Producer, tasks: usize) -> Plan {
        self.read(
            from,
            Routing::new(Method::Forward, vec![], tasks),
            vec![],
            EquivalenceProperties::new(from.schema.clone()),
        )
    }

    fn read_all(&mut self, from: &Producer) -> Plan {
        self.read(
            from,
            Routing::new(Method::All, vec![], 1),
            vec![],
            EquivalenceProperties::new(from.schema.clone()),
        )
    }

    /// Gives a closed stage an input that only its routers read, and returns the input's number.
    pub fn add_input(&mut self, to: &Producer, from: &Producer, routing: Routing) -> u32 {
        let inputs = &mut self.stages[to.stage as usize].inputs;
        inputs.push(Edge { stage: from.stage, routing });
        inputs.len() as u32 - 1
    }

    pub fn add_subqueries(&mut self, results: ScalarSubqueryResults, producers: Vec<Producer>) {
        self.subqueries.push((results, producers));
    }

    pub fn finish(self) -> Vec<StagePlan> {
        self.stages
    }

    /// Attaches the scalar subqueries that a stage uses. The stage reads their rows by broadcast,
    /// and checks for itself that each has at most one.
    fn with_subqueries(&mut self, plan: Plan) -> Result<Plan> {
        let used = used_subqueries(&plan)?;
        let Some((results, _)) = used.first().cloned() else { return Ok(plan) };
        let same = |other: &ScalarSubqueryResults| ScalarSubqueryResults::ptr_eq(other, &results);
        let producers = match self.subqueries.iter().find(|(level, _)| same(level)) {
            Some((_, producers)) if used.iter().all(|(level, _)| same(level)) => producers.clone(),
            _ => return uncuttable("one stage needs the subqueries of two query levels"),
        };
        let link = |(at, producer): (usize, &Producer)| {
            let index = SubqueryIndex::new(at);
            let is_used = used.iter().any(|(_, used)| *used == index);
            let plan = if is_used {
                self.read_all(producer)
            } else {
                Arc::new(EmptyExec::new(producer.schema.clone()))
            };
            ScalarSubqueryLink { plan, index }
        };
        let links = producers.iter().enumerate().map(link).collect();
        Ok(Arc::new(ScalarSubqueryExec::new(plan, links, results)))
    }

    /// Moves the edges that `plan` reads into `inputs`, and renumbers its `InputExec`s to match.
    /// `first_task` is the task that runs the first partition of `plan`.
    fn number_inputs(
        &self,
        plan: Plan,
        mut first_task: usize,
        inputs: &mut Vec<Edge>,
    ) -> Result<Plan> {
        if let Some(input) = plan.downcast_ref::<InputExec>() {
            let (mut edge, mut input) = (self.edges[input.input as usize].clone(), input.clone());
            (edge.routing.first_task, input.input) = (first_task as u32, inputs.len() as u32);
            inputs.push(edge);
            return Ok(Arc::new(input));
        }
        let mut children = Vec::new();
        for child in plan.children() {
            children.push(self.number_inputs(child.clone(), first_task, inputs)?);
            if plan.is::<UnionExec>() {
                first_task += partitions(child);
            }
        }
        replace_children_if_necessary(plan, children)
    }
}

fn used_subqueries(plan: &Plan) -> Result<Vec<(ScalarSubqueryResults, SubqueryIndex)>> {
    let mut used = Vec::new();
    plan.apply(|node| {
        node.apply_expressions(&mut |root| {
            root.apply(|expr| {
                used.extend(
                    expr.downcast_ref::<ScalarSubqueryExpr>()
                        .map(|expr| (expr.results().clone(), expr.index())),
                );
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(used)
}
