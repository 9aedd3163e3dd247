//! `extract(FIELD FROM value)`.

use davy_error::{Result, invalid};
use davy_functions::{Type, Unit};

use super::{Scope, Value};

/// The spellings of each field, the function that gives it, and its unit in an interval.
const FIELDS: &[(&str, &str, Option<Unit>)] = &[
    ("year y years yr yrs", "year", Some(Unit::Year)),
    ("month mon mons months", "month", Some(Unit::Month)),
    ("day d days", "day", Some(Unit::Day)),
    ("hour h hours hr hrs", "hour", Some(Unit::Hour)),
    ("minute m min mins minutes", "minute", Some(Unit::Minute)),
    ("second s sec seconds secs", "_seconds", Some(Unit::Second)),
    ("yearofweek", "_yearofweek", None),
    ("quarter qtr", "quarter", None),
    ("week w weeks", "weekofyear", None),
    ("dayofweek dow", "dayofweek", None),
    ("dayofweek_iso dow_iso", "weekday", None),
    ("doy", "dayofyear", None),
];

impl Scope<'_> {
    pub(crate) fn extract(&self, field: Value, value: Value) -> Result<Value> {
        if field.constant("The field")?.is_null() {
            return Value::null(Type::Double);
        }
        let field = field.constant_string("The field")?.to_lowercase();
        let known = FIELDS.iter().find(|(spellings, ..)| spellings.split(' ').any(|s| s == field));
        match (known, &value.ty) {
            (Some((_, _, Some(unit))), Type::Months(from, to) | Type::Duration(from, to))
                if (from..=to).contains(&unit) =>
            {
                if *unit == Unit::Second {
                    return self.apply("_interval_seconds", vec![value]);
                }
                let ty =
                    if matches!(unit, Unit::Year | Unit::Day) { Type::Int } else { Type::Byte };
                self.cast(
                    self.apply("_interval_part", vec![value, Value::string(&unit.to_string())])?,
                    &ty,
                )
            }
            (Some((_, "weekday", _)), _) => {
                self.arithmetic("+", self.apply("weekday", vec![value])?, Value::int(1))
            }
            (Some((_, function, _)), ty) if !ty.is_interval() => self.apply(function, vec![value]),
            _ => invalid!(class = "INVALID_EXTRACT_FIELD", "{} has no field {field}.", value.ty),
        }
    }
}
