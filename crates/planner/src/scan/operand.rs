//! The expressions whose range in a file follows from the file's statistics: a stored column, under
//! casts that keep its order.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan};
use davy_functions::Type;
use davy_operators::functions::Kernel;
use davy_sealed::statistics::{Bound, ColumnStats, Form};
use davy_sealed_io::table::statistics::form;

/// An expression that is NULL exactly where one stored column is.
#[derive(Clone)]
pub struct Operand {
    /// The column's index in its table.
    pub column: usize,
    form: Form,
    data_type: DataType,
    /// What casts to decimals multiply the stored digits by.
    factor: i128,
    /// Whether the column is an integer that is cast to a double.
    is_made_real: bool,
    /// Whether floats are compared in Spark's order, which is that of the bounds.
    is_normal: bool,
}

impl Operand {
    /// Reads an expression over the rows of `input`, which is a scan under any projections.
    pub fn new(expr: &Expr, input: &LogicalPlan) -> Option<Self> {
        match (expr, input) {
            (Expr::Alias(alias), _) => Self::new(&alias.expr, input),
            (Expr::Column(slot), LogicalPlan::Projection(node)) => {
                Self::new(node.expr.get(node.schema.maybe_index_of_column(slot)?)?, &node.input)
            }
            (Expr::Column(slot), LogicalPlan::TableScan(scan)) => {
                let at = scan.projected_schema.maybe_index_of_column(slot)?;
                let data_type = scan.projected_schema.field(at).data_type().clone();
                let column = scan.projection.as_ref().map_or(at, |read| read[at]);
                let (form, factor) = (form(&data_type)?, 1);
                Some(Self {
                    column,
                    form,
                    data_type,
                    factor,
                    is_made_real: false,
                    is_normal: false,
                })
            }
            (Expr::Cast(cast), _) => Self::new(&cast.expr, input)?.cast(cast.field.data_type()),
            _ => match kernel(expr)? {
                ("float_key", [value]) => {
                    Some(Self { is_normal: true, ..Self::new(value, input)? })
                }
                _ => None,
            },
        }
    }

    /// Returns bounds on the values that are not NULL, if the column's statistics give any.
    #[inline]
    pub fn range(&self, stats: &ColumnStats) -> Option<(Bound, Bound)> {
        let (lower, upper) = stats.range(self.form)?;
        let cast = |bound| match bound {
            Bound::Whole(value) if self.is_made_real => Bound::real(value as f64),
            Bound::Whole(value) if self.factor > 1 => {
                Bound::Whole(value.saturating_mul(self.factor))
            }
            other => other,
        };
        Some((cast(lower), cast(upper)))
    }

    /// Places a constant that this operand is compared with. Returns `None` for NULL, and for
    /// whatever cannot be compared with the bounds.
    pub fn place(&self, constant: &Expr) -> Option<Bound> {
        use ScalarValue::*;
        let value = constant.as_literal().filter(|value| value.data_type() == self.data_type)?;
        let whole = |value: i128| Some(Bound::Whole(value));
        match *value {
            Boolean(value) => whole(value?.into()),
            Int8(value) => whole(value?.into()),
            Int16(value) => whole(value?.into()),
            Int32(value) | Date32(value) | IntervalYearMonth(value) => whole(value?.into()),
            Int64(value) | TimestampMicrosecond(value, _) | DurationMicrosecond(value) => {
                whole(value?.into())
            }
            Decimal128(value, ..) => whole(value?),
            Float32(value) if self.is_normal => Some(Bound::real(value?.into())),
            Float64(value) if self.is_normal => Some(Bound::real(value?)),
            _ => bytes(constant).map(Bound::text),
        }
    }

    pub fn is_text(&self) -> bool {
        self.form == Form::Text
    }

    /// Follows a cast that widens a number. It gives up at any other.
    fn cast(mut self, to: &DataType) -> Option<Self> {
        let (from, target) = (Type::from_arrow(&self.data_type)?, Type::from_arrow(to)?);
        match (from.digits(), target.digits()) {
            (Some((p, s)), Some((q, t)))
                if s <= t
                    && p.saturating_sub(s) <= q.saturating_sub(t)
                    && (from.is_integral() || !target.is_integral()) =>
            {
                self.factor = self.factor.checked_mul(10_i128.checked_pow((t - s).into())?)?;
            }
            _ if target == Type::Double && from.is_integral() => self.is_made_real = true,
            _ if target == Type::Double && from == Type::Float => {}
            _ => return None,
        }
        Some(Self { data_type: to.clone(), ..self })
    }
}

/// Returns the name and the arguments of a call of one of Davy's kernels.
pub fn kernel(expr: &Expr) -> Option<(&str, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    Some((&call.func.inner().downcast_ref::<Kernel>()?.call().name, &call.args))
}

/// Returns the bytes of a constant string or binary.
pub fn bytes(constant: &Expr) -> Option<&[u8]> {
    match constant.as_literal()? {
        ScalarValue::Binary(value) => value.as_deref(),
        other => other.try_as_str()?.map(str::as_bytes),
    }
}
