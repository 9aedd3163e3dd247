//! Reads the values of CSV and JSON as Spark does.

mod infer;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use davy_error::Result;
use davy_functions::scalar::{self, DAY, Value};
use davy_functions::{Style, Type, Zone};

pub use self::infer::big_decimal;
use super::{Location, Misfit, Rules, Surveyed, boolean};
use crate::read::ReadOptions;
use crate::read::spark_options::SparkOptions;
use crate::read::text::block::{Field, Kind};

#[derive(Clone)]
pub struct SparkRules {
    options: Arc<SparkOptions>,
    /// CSV's text for NULL.
    null: String,
    zone: Zone,
    /// The date that a time of day alone gets.
    today: Arc<str>,
    /// Whether the column's type is from some of the rows only.
    is_guess: bool,
    /// Whether the program has asked for Spark's answer where that loses a value.
    is_asked: bool,
}

/// The type that a column's values have so far.
#[derive(Clone)]
pub struct Inferred(Type);

impl Default for Inferred {
    fn default() -> Self {
        Self(Type::Void)
    }
}

impl Rules for SparkRules {
    type Evidence = Inferred;

    const INFERS_FROM_MALFORMED_ROWS: bool = true;

    fn key(name: &str) -> Cow<'_, str> {
        name.into()
    }

    #[inline]
    fn text<'a>(&'a self, Field { kind, text }: Field<'a>) -> Option<&'a str> {
        match kind {
            Kind::Null => None,
            Kind::Bare if text.is_empty() => None,
            Kind::Quoted if text.is_empty() => {
                Some(&*self.options.empty).filter(|text| *text != self.null)
            }
            Kind::Bare | Kind::Quoted if text == self.null => None,
            _ => Some(text),
        }
    }

    fn is_void(&self, field: Field) -> bool {
        self.text(field).is_none_or(str::is_empty)
    }

    fn observe(&self, Inferred(ty): &mut Inferred, field: Field, _: Location) {
        *ty = self.widened(ty, field);
    }

    fn merge(&self, Inferred(ty): &mut Inferred, Inferred(later): Inferred) {
        *ty = self.wider(ty, &later);
    }

    fn choose(
        &self,
        columns: &[Surveyed<Inferred>],
        _: u8,
        is_partial: bool,
    ) -> Result<Vec<(Type, Self)>> {
        let rules = Self { is_guess: is_partial, ..self.clone() };
        Ok(columns.iter().map(|column| (column.evidence.0.clone(), rules.clone())).collect())
    }

    fn takes_plain(&self, ty: &Type) -> bool {
        match ty {
            Type::Decimal(..) => !self.is_guess,
            Type::Double => !self
                .options
                .not_finite
                .iter()
                .any(|text| text.contains(|c: char| c.is_ascii_digit())),
            _ => self.options.patterns.of(ty).is_none(),
        }
    }

    fn decimal_mark(&self) -> Option<u8> {
        Some(b'.')
    }

    fn read(&self, field: Field, ty: &Type) -> Result<Value<'static>, Misfit> {
        if self.is_guess && self.widened(ty, field) != *ty {
            return Err(Misfit::Unforeseen);
        }
        let text = self.text(field).unwrap_or_default();
        let value = match field.kind {
            Kind::Bare | Kind::Quoted => self.csv(text, ty),
            Kind::String if text.is_empty() && *ty != Type::Binary => return Err(Misfit::Empty),
            Kind::String => self.json_string(text, ty),
            Kind::Number if *ty == Type::Timestamp => text
                .parse::<i64>()
                .ok()
                .and_then(|seconds| seconds.checked_mul(scalar::SECOND))
                .map(|micros| Value::Whole(micros.into())),
            // Spark takes these for negative numbers. Unless it was asked to, that is a lost value.
            Kind::Number
                if *ty == Type::Byte
                    && self.is_asked
                    && let Ok(byte @ 128..) = text.parse::<u8>() =>
            {
                Some(Value::Whole((byte as i8).into()))
            }
            Kind::Number if ty.is_numeric() => self.cast(text, ty),
            Kind::Boolean if *ty == Type::Boolean => Some(Value::Boolean(text == "true")),
            _ => None,
        };
        value.ok_or(Misfit::Invalid)
    }
}

impl SparkRules {
    pub fn new(options: &ReadOptions, spark: &Arc<SparkOptions>, is_asked: bool) -> Self {
        let zone = options.clocks.zone();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let today = Value::Whole(zone.local(now as i128) / i128::from(DAY));
        let today = scalar::write(&today, &Type::Date, Style::Cast, zone).into();
        let null = options.null.clone().unwrap_or_default();
        Self { options: spark.clone(), null, zone, today, is_guess: false, is_asked }
    }

    fn csv(&self, text: &str, ty: &Type) -> Option<Value<'static>> {
        match ty {
            Type::Boolean => boolean(text).map(Value::Boolean),
            Type::Float | Type::Double => {
                match self.options.not_finite.iter().position(|word| word == text) {
                    Some(at) => Some(Value::real([f64::NAN, f64::INFINITY, f64::NEG_INFINITY][at])),
                    None if *ty == Type::Double => java_double(text).map(Value::real),
                    None => java_double(text).and(self.cast(text, ty)),
                }
            }
            Type::Decimal(..) => self.decimal(text, ty),
            _ if ty.is_integral() => text.parse::<i64>().ok().and_then(|_| self.cast(text, ty)),
            _ if ty.is_datetime() => self.time(text, ty),
            Type::Void => Some(Value::Null),
            _ => self.cast(text, ty),
        }
    }

    fn json_string(&self, text: &str, ty: &Type) -> Option<Value<'static>> {
        match (ty, text) {
            (Type::Float | Type::Double, "NaN") => Some(Value::real(f64::NAN)),
            (Type::Float | Type::Double, "Infinity" | "+Infinity" | "+INF") => {
                Some(Value::real(f64::INFINITY))
            }
            (Type::Float | Type::Double, "-Infinity" | "-INF") => {
                Some(Value::real(f64::NEG_INFINITY))
            }
            (Type::Binary, _) => {
                BASE64.decode(text.trim_ascii()).ok().map(|bytes| Value::Bytes(bytes.into()))
            }
            (Type::Decimal(..), _) => self.decimal(text, ty),
            // Early releases of Spark wrote a date as its count of days.
            (Type::Date, _) if self.options.patterns.of(ty).is_none() => self
                .time(text, ty)
                .or_else(|| text.parse::<i32>().ok().map(|days| Value::Whole(days.into()))),
            _ if ty.is_datetime() => self.time(text, ty),
            _ if ty.is_interval() => self.cast(text, ty),
            _ => None,
        }
    }

    /// Spark drops every comma of a decimal, and rounds it to its scale.
    fn decimal(&self, text: &str, ty: &Type) -> Option<Value<'static>> {
        self.cast(&text.replace(',', ""), ty).filter(|_| text.trim_matches(|c| c <= ' ') == text)
    }

    /// Reads a date or a timestamp by its pattern, or without one as a cast does.
    fn time(&self, text: &str, ty: &Type) -> Option<Value<'static>> {
        if let Some(pattern) = self.options.patterns.of(ty) {
            let (local, zone) = pattern.read(text).ok()??;
            let whole = match ty {
                Type::Date => i32::try_from(local.div_euclid(DAY.into())).ok()?.into(),
                Type::Timestamp => i64::try_from(zone.unwrap_or(self.zone).instant(local)).ok()?,
                _ => i64::try_from(local).ok().filter(|_| zone.is_none())?,
            };
            return Some(Value::Whole(whole.into()));
        }
        match scalar::cast(text, ty, self.zone) {
            Ok(value) => Some(value).filter(|_| *ty != Type::TimestampNtz || !has_zone(text)),
            // A cast refuses a time of day alone, as its value would depend on when it runs.
            Err(error) if error.is(davy_error::Kind::Unsupported) => {
                self.cast(&format!("{} {}", self.today, text.trim().trim_start_matches('T')), ty)
            }
            Err(_) => None,
        }
    }

    fn cast(&self, text: &str, ty: &Type) -> Option<Value<'static>> {
        scalar::cast(text, ty, self.zone).ok()
    }
}

/// Parses as Java's `Double.parseDouble` does, which knows fewer words than a cast.
pub fn java_double(text: &str) -> Option<f64> {
    let trimmed = text.trim_matches(|c| c <= ' ');
    let unsigned = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && !matches!(unsigned, "NaN" | "Infinity")
    {
        return None;
    }
    trimmed.parse().ok().or_else(|| scalar::cast(text, &Type::Double, Zone::UTC).ok()?.as_real())
}

fn has_zone(timestamp: &str) -> bool {
    let time = timestamp.trim().split_once([' ', 'T']).map_or("", |(_, time)| time);
    time.contains(|c: char| !c.is_ascii_digit() && c != ':' && c != '.')
}
