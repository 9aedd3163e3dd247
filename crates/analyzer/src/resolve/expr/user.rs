//! Calls of users' functions.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::{AggregateFunction, ScalarFunction};
use davy_error::{Result, invalid, unsupported};
use davy_functions::Type;
use davy_operators::code::{Entry, Routine, UserAggregate, UserScalar};
use davy_syntax::{Call, each, listed, same};

use super::calls::wrong_count;
use super::value::texts;
use super::{Scope, Value};

/// A session's registered functions, by their names in lower case.
pub type UserFunctions = HashMap<String, Arc<UserFunction>>;

#[derive(Debug)]
pub enum UserFunction {
    /// Gives one value for each row. A Python function takes arguments of any type.
    Scalar(Routine),
    /// Gives an array, of which each element becomes a row.
    Rows(Routine),
    /// An aggregate's three routines: combine, merge and finish.
    Aggregate(Box<[Routine; 3]>),
}

impl UserFunction {
    pub fn name(&self) -> &str {
        &self.first().name
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Scalar(_) => "scalar",
            Self::Rows(_) => "rows",
            Self::Aggregate(_) => "aggregate",
        }
    }

    /// Returns text such as `mean(double) -> double`.
    pub fn signature(&self) -> String {
        let returns = match self {
            Self::Scalar(routine) => &routine.returns[0],
            Self::Rows(routine) => element(&routine.returns[0]),
            Self::Aggregate(routines) => &routines[2].returns[0],
        };
        format!("{}({}) -> {returns}", self.name(), listed(self.parameters()))
    }

    fn first(&self) -> &Routine {
        match self {
            Self::Scalar(routine) | Self::Rows(routine) => routine,
            Self::Aggregate(routines) => &routines[0],
        }
    }

    fn parameters(&self) -> Vec<&Type> {
        let args = self.first().args.iter();
        if let Self::Aggregate(_) = self { args.map(element).collect() } else { args.collect() }
    }
}

impl Scope<'_> {
    /// Returns the user's function that a call means, if any. A registered function hides a
    /// built-in one, except from the library's own definitions.
    pub(crate) fn user_function<'c>(&'c self, call: &'c Call) -> Result<Option<&'c UserFunction>> {
        match &call.function {
            Some(function) => function.get().map(Some),
            None if self.body_of.is_some() => Ok(None),
            None => Ok(self.functions.get(&call.name).map(Arc::as_ref)),
        }
    }

    /// Resolves a call of a user's function. If that makes rows, the value is their array.
    pub(crate) fn user_call(&self, function: &UserFunction, call: &Call) -> Result<Value> {
        // A module's function may have been registered under another name than its own.
        let is_own = call.function.is_some() || same(function.name(), &call.name);
        let name = if is_own { function.name() } else { &call.name };
        let is_aggregate = matches!(function, UserFunction::Aggregate(_));
        if call.distinct
            || call.ignore_nulls
            || call.over.is_some()
            || !call.within_group.is_empty()
        {
            unsupported!("DISTINCT, IGNORE NULLS, OVER or WITHIN GROUP with your function {name}");
        }
        if call.filter.is_some() && !is_aggregate {
            invalid!(
                class = "INVALID_SQL_SYNTAX",
                "{name} is not an aggregate: it takes no FILTER."
            );
        }
        let scope = if is_aggregate { self.inside_aggregate(call) } else { self.clone() };
        let mut args = scope.arguments(&call.args)?;
        for (arg, keyword) in args.iter_mut().rev().zip(call.keywords.iter().rev()) {
            arg.text = format!("{keyword} => {}", arg.text);
        }
        let text = format!("{name}({})", texts(&args));
        let (args, types): (Vec<_>, Vec<_>) =
            self.fit(function, args)?.into_iter().map(|arg| (arg.expr, arg.ty)).unzip();

        Ok(match function {
            UserFunction::Scalar(routine) | UserFunction::Rows(routine) => {
                let scalar = UserScalar::function(Routine { args: types, ..routine.clone() });
                let expr = Expr::ScalarFunction(ScalarFunction::new_udf(scalar, args));
                Value::new(expr, routine.returns[0].clone()).written(text)
            }
            UserFunction::Aggregate(routines) => {
                let aggregate = UserAggregate::function((**routines).clone());
                let expr = AggregateFunction::new_udf(aggregate, args, false, None, vec![], None);
                let value =
                    Value::new(Expr::AggregateFunction(expr), routines[2].returns[0].clone());
                scope.modified(call, value.written(text))?
            }
        })
    }

    fn fit(&self, function: &UserFunction, args: Vec<Value>) -> Result<Vec<Value>> {
        if let Entry::Python(_) = function.first().entry {
            return Ok(args);
        }
        let parameters = function.parameters();
        if args.len() != parameters.len() {
            return wrong_count(function.name(), args.len());
        }
        each(args.into_iter().zip(parameters), |(arg, to)| self.coerce(arg, to, function.name()))
    }
}

fn element(array: &Type) -> &Type {
    array.element().unwrap_or(array)
}
