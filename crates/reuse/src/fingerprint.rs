//! Hashes all that decides a plan's rows, and nothing else.
//!
//! Names are left out: a column's internal name holds a counter, and a colleague may know a table
//! by another name. A column is identified by its index in the node's input. Every kind of node and
//! expression is listed here with what it holds besides its children, and a plan with any other
//! kind has no fingerprint.

use std::fmt::{Debug, Write};
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::datasource::source_as_provider;
use datafusion::functions_table::generate_series::GenerateSeriesTable;
use datafusion::logical_expr::{
    AggregateUDF, Expr, LogicalPlan, ScalarUDF, SortExpr, TableScan, Volatility,
    WindowFunctionDefinition,
};
use davy_operators::code::recall::canonical;
use davy_operators::code::{Entry, ProgramLocation, Routine, UserAggregate, UserScalar};
use davy_operators::functions::{Kernel, SPARK};
use davy_planner::scan::table_of;
use davy_sealed::Digest;
use davy_tables::Table;

const UNKNOWN: Unrepeatable = Unrepeatable("it has an operator whose results are not kept");
const RANDOM: Unrepeatable = Unrepeatable("it depends on the time or on chance");

pub struct Fingerprint {
    /// The hash of the plan, without the files of its tables.
    pub work: Digest,
    /// The table of each scan.
    pub tables: Vec<Arc<Table>>,
}

/// Why a plan's rows must be computed every time.
#[derive(Debug, Clone, Copy)]
pub struct Unrepeatable(pub &'static str);

impl Unrepeatable {
    /// Logs why `what` is computed. This is for causes that the query's report does not give.
    pub fn log(&self, what: &'static str) {
        tracing::info!(reason = self.0, "{what} is not reused");
    }
}

type Written = Result<(), Unrepeatable>;

/// The plan as text, in which brackets enclose each node and each expression.
#[derive(Default)]
struct Writer {
    text: String,
    tables: Vec<Arc<Table>>,
}

impl Fingerprint {
    pub fn from_plan(plan: &LogicalPlan) -> Result<Self, Unrepeatable> {
        let mut writer = Writer::default();
        writer.plan(plan)?;
        Ok(Self { work: blake3::hash(writer.text.as_bytes()), tables: writer.tables })
    }
}

/// Hashes a routine's code and types. A Python routine needs its author's word that it draws no
/// random numbers, whereas a compiled module has no source of them.
pub fn code(routine: &Routine) -> Result<Digest, Unrepeatable> {
    let code = match (routine, &routine.program) {
        (Routine { deterministic: false, .. }, _) => return Err(RANDOM),
        (Routine { entry: Entry::Export(name), .. }, ProgramLocation::Client(wasm)) => {
            format!("{} {name:?}", wasm.digest)
        }
        (Routine { reusable: Some(identity), .. }, _) => identity.to_string(),
        _ => return Err(Unrepeatable("it calls a Python function that is not marked as reusable")),
    };
    Ok(blake3::hash(format!("{code} {:?} {:?}", routine.args, routine.returns).as_bytes()))
}

impl Writer {
    fn plan(&mut self, node: &LogicalPlan) -> Written {
        self.text.push('{');
        self.put(node.schema().fields().len());
        self.node(node)?;
        let inputs = node.inputs();
        let schemas: Vec<_> = inputs.iter().map(|input| &**input.schema()).collect();
        each(|visit| node.apply_expressions(visit), |expr| self.expr(expr, &schemas))?;
        inputs.into_iter().try_for_each(|input| self.plan(input))?;
        self.text.push('}');
        Ok(())
    }

    fn node(&mut self, node: &LogicalPlan) -> Written {
        use LogicalPlan::*;
        match node {
            Projection(_) => self.put("project"),
            Filter(_) => self.put("filter"),
            Window(_) => self.put("window"),
            Union(_) => self.put("union"),
            Aggregate(aggregate) => self.put(("aggregate", aggregate.group_expr.len())),
            Sort(sort) => self.put(("sort", directions(&sort.expr), sort.fetch)),
            Limit(limit) => self.put(("limit", limit.skip.is_some(), limit.fetch.is_some())),
            Join(join) => {
                self.put(("join", join.join_type, join.join_constraint, join.on.len()));
                self.put((join.null_equality, join.null_aware, join.null_aware_value_keys));
            }
            Unnest(unnest) => {
                let lists = unnest.list_type_columns.iter().map(|(at, list)| (at, list.depth));
                self.put(("unnest", lists.collect::<Vec<_>>(), &unnest.struct_type_columns));
                self.put(&unnest.options);
            }
            Values(_) => self.put(("values", types(node.schema()))),
            EmptyRelation(empty) => {
                self.put(("empty", empty.produce_one_row, types(node.schema())))
            }
            TableScan(scan) => self.scan(scan)?,
            Extension(_) => return Err(RANDOM),
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    fn scan(&mut self, scan: &TableScan) -> Written {
        self.put(("scan", &scan.projection, scan.skip, scan.fetch, types(&scan.projected_schema)));
        if let Some(table) = table_of(scan) {
            self.tables.push(table);
            return Ok(());
        }
        let provider = source_as_provider(&scan.source).or(Err(UNKNOWN))?;
        self.put(provider.downcast_ref::<GenerateSeriesTable>().ok_or(UNKNOWN)?);
        Ok(())
    }

    fn expr(&mut self, expr: &Expr, inputs: &[&DFSchema]) -> Written {
        if let Expr::Alias(alias) = expr {
            return self.expr(&alias.expr, inputs);
        }
        self.text.push('(');
        self.text.push_str(expr.variant_name());
        self.details(expr, inputs)?;
        each(|visit| expr.apply_children(visit), |child| self.expr(child, inputs))?;
        self.text.push(')');
        Ok(())
    }

    fn details(&mut self, expr: &Expr, inputs: &[&DFSchema]) -> Written {
        use Expr::*;
        match expr {
            Not(_) | Negative(_) | IsNull(_) | IsNotNull(_) | IsTrue(_) | IsNotTrue(_) => {}
            IsFalse(_) | IsNotFalse(_) | IsUnknown(_) | IsNotUnknown(_) => {}
            Column(column) => {
                let places = inputs.iter().map(|input| input.maybe_index_of_column(column));
                let places: Vec<_> = places.collect();
                places.iter().flatten().next().ok_or(UNKNOWN)?;
                self.put(places);
            }
            Literal(value, _) => self.literal(value)?,
            BinaryExpr(binary) => self.put(binary.op),
            Like(like) => self.put((like.negated, like.escape_char, like.case_insensitive)),
            Between(between) => self.put(between.negated),
            InList(list) => self.put(list.negated),
            Case(case) => self.put((case.expr.is_some(), case.else_expr.is_some())),
            Cast(cast) => self.put(cast.field.data_type()),
            TryCast(cast) => self.put(cast.field.data_type()),
            ScalarFunction(call) => self.scalar(&call.func)?,
            AggregateFunction(call) => {
                let how = &call.params;
                self.aggregate(&call.func)?;
                self.put((how.args.len(), how.filter.is_some(), directions(&how.order_by)));
                self.put((how.distinct, how.null_treatment));
            }
            WindowFunction(call) => {
                let how = &call.params;
                match &call.fun {
                    WindowFunctionDefinition::AggregateUDF(function) => self.aggregate(function)?,
                    WindowFunctionDefinition::WindowUDF(function) => self.put(function.name()),
                }
                self.put((how.args.len(), how.partition_by.len(), directions(&how.order_by)));
                self.put((how.filter.is_some(), how.distinct, how.null_treatment));
                self.put(&how.window_frame);
            }
            HigherOrderFunction(call) => self.put(call.func.name()),
            Lambda(lambda) => self.put(&lambda.params),
            LambdaVariable(variable) => self.put(&variable.name),
            ScalarSubquery(subquery) => self.plan(&subquery.subquery)?,
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    /// Writes a literal's bytes. Its text would not do: that cuts long binaries short, and shows
    /// every NaN alike.
    fn literal(&mut self, value: &ScalarValue) -> Written {
        let bytes = value.to_array().and_then(|array| canonical(&[array])).or(Err(UNKNOWN))?;
        self.put((value.data_type(), hex::encode(bytes.row(0))));
        Ok(())
    }

    fn scalar(&mut self, function: &ScalarUDF) -> Written {
        if let Some(user) = function.inner().downcast_ref::<UserScalar>() {
            self.put(code(&user.routine)?);
        } else if function.signature().volatility != Volatility::Immutable {
            return Err(RANDOM);
        } else if let Some(kernel) = function.inner().downcast_ref::<Kernel>() {
            self.put(kernel.call());
        } else {
            let is_sparks = SPARK.get(function.name()).is_some_and(|listed| **listed == *function);
            self.put((function.name(), is_sparks));
        }
        Ok(())
    }

    fn aggregate(&mut self, function: &AggregateUDF) -> Written {
        match function.inner().downcast_ref::<UserAggregate>() {
            Some(user) => self.put(user.routines.iter().map(code).collect::<Result<Vec<_>, _>>()?),
            None => self.put(("aggregate", function.name())),
        }
        Ok(())
    }

    /// Writes one fact. `Debug` quotes and escapes strings, so no value can pass for structure.
    fn put(&mut self, fact: impl Debug) {
        write!(self.text, " {fact:?}").expect("a string takes any text");
    }
}

/// Calls `visit` on each expression of `walk`, up to the first [`Unrepeatable`]. DataFusion's walks
/// can carry only its own errors.
fn each(
    walk: impl FnOnce(
        &mut dyn FnMut(&Expr) -> datafusion::error::Result<TreeNodeRecursion>,
    ) -> datafusion::error::Result<TreeNodeRecursion>,
    mut visit: impl FnMut(&Expr) -> Written,
) -> Written {
    let mut outcome = Ok(());
    let walked = walk(&mut |expr| {
        outcome = outcome.and_then(|()| visit(expr));
        Ok(TreeNodeRecursion::Continue)
    });
    walked.or(Err(UNKNOWN)).and(outcome)
}

fn directions(keys: &[SortExpr]) -> Vec<(bool, bool)> {
    keys.iter().map(|key| (key.asc, key.nulls_first)).collect()
}

fn types(schema: &DFSchema) -> Vec<&arrow::datatypes::DataType> {
    schema.fields().iter().map(|field| field.data_type()).collect()
}
