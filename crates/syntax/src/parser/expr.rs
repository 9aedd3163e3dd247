//! From sqlparser's expressions to nodes. Operators and special forms become calls.

use std::sync::Arc;

use davy_error::{Result, invalid, unsupported};
use sqlparser::ast::{self, AccessExpr, BinaryOperator, Expr, FunctionArg, FunctionArgExpr};

use super::tokens::ITSELF;
use super::{data_type, literal};
use crate::{Call, Frame, FrameBound, Node, Over, Subquery, Window, each};

pub fn node(expr: &Expr) -> Result<Node> {
    let call = |name, args: &[&Expr]| Ok(Node::call(name, each(args, |arg| node(arg))?));
    let is = |value, truth: bool| call("<=>", &[value, &Expr::value(ast::Value::Boolean(truth))]);
    match expr {
        Expr::Nested(inner) => node(inner),
        Expr::Identifier(name) => Ok(Node::Name(vec![identifier(name)?])),
        Expr::CompoundIdentifier(parts) => Ok(Node::Name(each(parts, identifier)?)),
        Expr::CompoundFieldAccess { root, access_chain } => {
            access_chain.iter().try_fold(node(root)?, access)
        }
        Expr::Value(value) => literal::value(&value.value),
        Expr::Prefixed { prefix, value } => {
            literal::typed(&prefix.value, &node(value)?.to_string())
        }
        Expr::Named { expr, name } => Ok(node(expr)?.alias(identifier(name)?)),
        Expr::Tuple(values) => Ok(Node::call("()", each(values, node)?)),
        Expr::Function(function) => self::function(function),
        Expr::Lambda(lambda) => {
            let names = each(lambda.params.iter(), |parameter| identifier(&parameter.name))?;
            Ok(Node::Lambda(names, node(&lambda.body)?.into()))
        }
        Expr::UnaryOp { op, expr } => call(&op.to_string(), &[expr]),
        Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } => {
            call("concat", &[left, right])
        }
        Expr::BinaryOp { left, op: BinaryOperator::NotEq, right } => call("!=", &[left, right]),
        Expr::BinaryOp { left, op, right } => call(&op.to_string(), &[left, right]),
        Expr::IsNull(value) | Expr::IsUnknown(value) => call("isnull", &[value]),
        Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => call("isnotnull", &[value]),
        Expr::IsTrue(value) => is(value, true),
        Expr::IsFalse(value) => is(value, false),
        Expr::IsNotTrue(value) => negate_if(true, is(value, true)),
        Expr::IsNotFalse(value) => negate_if(true, is(value, false)),
        Expr::IsNotDistinctFrom(left, right) => call("<=>", &[left, right]),
        Expr::IsDistinctFrom(left, right) => negate_if(true, call("<=>", &[left, right])),
        Expr::Between { expr, negated, low, high } => {
            negate_if(*negated, call("between", &[expr, low, high]))
        }
        Expr::InList { expr, list, negated } => {
            negate_if(*negated, call("in", &[&**expr].into_iter().chain(list).collect::<Vec<_>>()))
        }
        Expr::Like { negated, any, expr, pattern, escape_char } => {
            like("like", *negated, *any, expr, pattern, escape_char.as_deref())
        }
        Expr::ILike { negated, any, expr, pattern, escape_char } => {
            like("ilike", *negated, *any, expr, pattern, escape_char.as_deref())
        }
        Expr::RLike { negated, expr, pattern, .. } => {
            negate_if(*negated, call("rlike", &[expr, pattern]))
        }
        Expr::Cast { kind, expr, data_type: to, format: None }
            if *kind != ast::CastKind::SafeCast =>
        {
            let lenient = *kind == ast::CastKind::TryCast;
            Ok(Node::Cast { value: node(expr)?.into(), to: data_type(to)?, lenient })
        }
        Expr::Case { operand, conditions, else_result, .. } => {
            let branches = each(conditions, |ast::CaseWhen { condition, result }| match operand {
                Some(operand) => Ok((call("=", &[operand, condition])?, node(result)?)),
                None => Ok((node(condition)?, node(result)?)),
            })?;
            Ok(Node::Case(
                branches.into(),
                else_result.as_deref().map(node).transpose()?.map(Arc::new),
            ))
        }
        Expr::Subquery(query) => Ok(Node::Scalar(subquery(query)?)),
        Expr::Exists { subquery, negated } => {
            negate_if(*negated, Ok(Node::Exists(self::subquery(subquery)?)))
        }
        Expr::InSubquery { expr, subquery, negated } => {
            let values = if let Expr::Tuple(values) = &**expr {
                values
            } else {
                std::slice::from_ref(&**expr)
            };
            negate_if(*negated, Ok(Node::In(each(values, node)?, self::subquery(subquery)?)))
        }
        other => keyword_form(other),
    }
}

fn subquery(query: &ast::Query) -> Result<Arc<Subquery>> {
    Ok(Subquery { plan: super::query(query)?, text: query.to_string() }.into())
}

/// Converts the functions that take keywords between their arguments.
fn keyword_form(expr: &Expr) -> Result<Node> {
    let (name, args) = match expr {
        Expr::Extract { field: ast::DateTimeField::Custom(field), expr, .. } => {
            return Ok(Node::call("extract", [Node::string(&field.value), node(expr)?]));
        }
        Expr::Position { expr, r#in } => ("locate", vec![Some(expr), Some(r#in)]),
        Expr::Substring { expr, substring_from, substring_for, shorthand, .. } => {
            let name = if *shorthand { "substr" } else { "substring" };
            (name, vec![Some(expr), substring_from.as_ref(), substring_for.as_ref()])
        }
        Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => (
            "overlay",
            vec![Some(expr), Some(overlay_what), Some(overlay_from), overlay_for.as_ref()],
        ),
        Expr::Trim { trim_where, trim_what, expr, .. } => {
            let name = match trim_where {
                Some(ast::TrimWhereField::Leading) => "ltrim",
                Some(ast::TrimWhereField::Trailing) => "rtrim",
                _ => "trim",
            };
            (name, vec![trim_what.as_ref(), Some(expr)])
        }
        other => unsupported!("the expression {other}"),
    };
    Ok(Node::call(name, each(args.into_iter().flatten(), |arg| node(arg))?))
}

pub fn identifier(name: &ast::Ident) -> Result<String> {
    if name.quote_style.is_some_and(|quote| quote != '`') {
        invalid!(
            class = "PARSE_SYNTAX_ERROR",
            "{name} is a string, not a name. Quote names with backticks."
        );
    }
    Ok(name.value.clone())
}

pub fn select_item(item: &ast::SelectItem) -> Result<Node> {
    use ast::SelectItem::*;
    match item {
        UnnamedExpr(expr) => node(expr),
        ExprWithAlias { expr, alias } => Ok(node(expr)?.alias(identifier(alias)?)),
        ExprWithAliases { expr, aliases } => {
            Ok(Node::Alias(node(expr)?.into(), each(aliases, identifier)?))
        }
        Wildcard(options) => star(None, Some(options)),
        QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
            star(Some(table), Some(options))
        }
        other => unsupported!("the column {other}"),
    }
}

pub fn argument(arg: &FunctionArg) -> Result<Node> {
    match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => node(expr),
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => star(None, None),
        FunctionArg::Unnamed(FunctionArgExpr::WildcardWithOptions(options)) => {
            star(None, Some(options))
        }
        FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(table)) => star(Some(table), None),
        named => unsupported!("the named argument {named}"),
    }
}

pub fn sort_key(value: Node, options: &ast::OrderByOptions) -> Node {
    let descending = options.sort == Some(ast::OrderBySort::Desc);
    Node::Sorted {
        value: value.into(),
        descending,
        nulls_first: options.nulls_first.unwrap_or(!descending),
    }
}

pub fn window(spec: &ast::WindowSpec) -> Result<Window> {
    if let Some(name) = &spec.window_name {
        unsupported!("extending the window {name}");
    }
    let frame = spec.window_frame.as_ref().map(frame).transpose()?;
    Ok(Window {
        partition: each(&spec.partition_by, node)?,
        order: sort_keys(&spec.order_by)?,
        frame,
    })
}

fn frame(frame: &ast::WindowFrame) -> Result<Frame> {
    use ast::WindowFrameBound::*;
    let end = |bound: &ast::WindowFrameBound| match bound {
        CurrentRow => Ok(FrameBound::Current),
        Preceding(None) | Following(None) => Ok(FrameBound::Unbounded),
        Preceding(Some(offset)) => node(offset).map(FrameBound::Preceding),
        Following(Some(offset)) => node(offset).map(FrameBound::Following),
    };
    let (first, last) = (&frame.start_bound, frame.end_bound.as_ref().unwrap_or(&CurrentRow));
    if frame.units == ast::WindowFrameUnits::Groups
        || *first == Following(None)
        || *last == Preceding(None)
    {
        invalid!(
            class = "PARSE_SYNTAX_ERROR",
            "{} BETWEEN {first} AND {last} is not a window frame.",
            frame.units
        );
    }
    Ok(Frame {
        rows: frame.units == ast::WindowFrameUnits::Rows,
        start: end(first)?,
        end: end(last)?,
    })
}

pub fn sort_keys(keys: &[ast::OrderByExpr]) -> Result<Vec<Node>> {
    each(keys, |key| Ok(sort_key(node(&key.expr)?, &key.options)))
}

fn parts(name: &ast::ObjectName) -> Result<Vec<String>> {
    each(name.0.iter().filter_map(ast::ObjectNamePart::as_ident), identifier)
}

fn star(
    qualifier: Option<&ast::ObjectName>,
    options: Option<&ast::WildcardAdditionalOptions>,
) -> Result<Node> {
    let except = options.iter().filter_map(|options| options.opt_except.as_ref());
    let except = except
        .flat_map(|names| [&names.first_element].into_iter().chain(&names.additional_elements));
    Ok(Node::Star {
        qualifier: qualifier.map_or(Ok(vec![]), parts)?,
        except: each(except, identifier)?,
    })
}

fn negate_if(negated: bool, test: Result<Node>) -> Result<Node> {
    if negated { Ok(Node::call("not", [test?])) } else { test }
}

fn access(value: Node, step: &AccessExpr) -> Result<Node> {
    Ok(match (value, step) {
        (Node::Name(ref parts), AccessExpr::Dot(Expr::Identifier(field))) => {
            Node::Name([&parts[..], &[identifier(field)?]].concat())
        }
        (value, AccessExpr::Dot(Expr::Identifier(field))) => {
            Node::Get(value.into(), Node::string(identifier(field)?).into())
        }
        (value, AccessExpr::Subscript(ast::Subscript::Index { index })) => {
            Node::Get(value.into(), node(index)?.into())
        }
        (value, step) => unsupported!("the expression {value}{step}"),
    })
}

fn like(
    name: &str,
    negated: bool,
    any: bool,
    text: &Expr,
    pattern: &Expr,
    escape: Option<&Expr>,
) -> Result<Node> {
    let (text, pattern) = (node(text)?, node(pattern)?);
    let test = |pattern: &Node| {
        let args = [text.clone(), pattern.clone()].into_iter().chain(escape.map(node).transpose()?);
        negate_if(negated, Ok(Node::call(name, args.collect::<Vec<_>>())))
    };
    // The parser takes `ALL (…)` and `SOME (…)` for calls.
    let (quantifier, joiner, patterns) = match pattern.as_call() {
        Some(Call { name, args, .. }) if name == "all" => ("all", "and", args),
        Some(Call { name, args, .. }) if name == "some" || any && name == "()" => {
            ("any", "or", args)
        }
        _ => return test(&pattern),
    };
    let Some(whole) = each(patterns, test)?.into_iter().reduce(|a, b| Node::call(joiner, [a, b]))
    else {
        invalid!(class = "PARSE_SYNTAX_ERROR", "LIKE needs a pattern.");
    };
    if name == "like" && patterns.iter().all(|pattern| matches!(pattern, Node::Literal(..))) {
        let shown = Node::string(format!("{}like{quantifier}", if negated { "not" } else { "" }));
        return Ok(Node::call("shown as", [whole, shown, text]));
    }
    Ok(whole)
}

fn function(function: &ast::Function) -> Result<Node> {
    let mut call = Call {
        name: parts(&function.name)?.join(".").to_lowercase(),
        ignore_nulls: function.null_treatment == Some(ast::NullTreatment::IgnoreNulls),
        filter: function.filter.as_deref().map(node).transpose()?,
        within_group: sort_keys(&function.within_group)?,
        over: match &function.over {
            Some(ast::WindowType::NamedWindow(name)) => Some(Over::Named(identifier(name)?)),
            Some(ast::WindowType::WindowSpec(spec)) => Some(Over::Window(window(spec)?.into())),
            None => None,
        },
        ..Call::default()
    };
    if function.args == ast::FunctionArguments::None {
        return Ok(Node::Name(vec![call.name]));
    }
    if let ast::FunctionArguments::List(list) = &function.args {
        call.args = each(&list.args, argument)?;
        call.distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        for clause in &list.clauses {
            let ast::FunctionArgumentClause::IgnoreOrRespectNulls(nulls) = clause else {
                unsupported!("{clause} inside a call");
            };
            call.ignore_nulls = *nulls == ast::NullTreatment::IgnoreNulls;
        }
    }
    if let (ITSELF, [value]) = (call.name.as_str(), call.args.as_slice()) {
        return Ok(value.clone());
    }
    // These functions take a bare unit, as in `timestampadd(DAY, 1, t)`.
    let with_unit = match call.name.as_str() {
        "timestampadd" | "dateadd" | "date_add" => Some("timestampadd"),
        "timestampdiff" | "datediff" | "date_diff" => Some("timestampdiff"),
        _ => None,
    };
    if let (Some(name), [unit @ Node::Name(_), _, _]) = (with_unit, call.args.as_mut_slice()) {
        *unit = Node::string(unit.to_string());
        call.name = name.to_owned();
    }
    Ok(call.into())
}
