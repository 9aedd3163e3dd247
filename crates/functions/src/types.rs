//! Spark's types, and the one Arrow type that holds each.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, IntervalUnit, TimeUnit};
use serde::{Deserialize, Serialize};

pub const MAX_DIGITS: u8 = 38;

/// A Spark SQL type. Any value, at any depth, may be NULL, except a map's key.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Void,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// A count of months, with the largest and smallest unit that it is written in.
    Months(Unit, Unit),
    /// A count of microseconds, with the largest and smallest unit that it is written in.
    Duration(Unit, Unit),
    Array(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Struct(Vec<Member>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    #[serde(rename = "of")]
    pub ty: Type,
}

/// A unit of an interval. The units are ordered from the longest to the shortest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Type {
    pub const MONTHS: Self = Self::Months(Unit::Year, Unit::Month);
    pub const DURATION: Self = Self::Duration(Unit::Day, Unit::Second);

    pub fn array(element: Self) -> Self {
        Self::Array(Box::new(element))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Box::new(key), Box::new(value))
    }

    /// Returns the type that holds every value of an Arrow type, or `None` if there is none.
    pub fn from_arrow(arrow: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match arrow {
            Null => Self::Void,
            Boolean => Self::Boolean,
            Int8 => Self::Byte,
            Int16 | UInt8 => Self::Short,
            Int32 | UInt16 => Self::Int,
            Int64 | UInt32 => Self::Long,
            UInt64 => Self::Decimal(20, 0),
            Float16 | Float32 => Self::Float,
            Float64 => Self::Double,
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p @ ..=38, s) => {
                Self::Decimal(*p, u8::try_from(*s).ok()?)
            }
            Utf8 | LargeUtf8 | Utf8View => Self::String,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Binary,
            Date32 | Date64 => Self::Date,
            Timestamp(_, Some(_)) => Self::Timestamp,
            Timestamp(_, None) => Self::TimestampNtz,
            Interval(IntervalUnit::YearMonth) => Self::MONTHS,
            Duration(_) => Self::DURATION,
            Dictionary(_, values) => Self::from_arrow(values)?,
            List(element) | LargeList(element) | FixedSizeList(element, _) => {
                Self::array(Self::from_arrow(element.data_type())?)
            }
            Struct(fields) => {
                let members = fields
                    .iter()
                    .map(|f| Some(Member::new(f.name(), Self::from_arrow(f.data_type())?)));
                Self::Struct(members.collect::<Option<_>>()?)
            }
            Map(entries, _) => match Self::from_arrow(entries.data_type())?.members()? {
                [key, value] => Self::map(key.ty.clone(), value.ty.clone()),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Returns the Arrow type that holds these values in plans and tables.
    pub fn arrow(&self) -> DataType {
        self.layout(&DataType::Utf8View)
    }

    /// Returns the Arrow type in which callers get these values, which is the one that PySpark
    /// uses.
    pub fn exported(&self) -> DataType {
        self.layout(&DataType::Utf8)
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_floating() || self.digits().is_some()
    }

    pub fn is_datetime(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::TimestampNtz)
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::Months(..) | Self::Duration(..))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    /// Returns the precision and scale of the decimal that holds every value of this type, or
    /// `None` unless it is an integer or a decimal.
    pub fn digits(&self) -> Option<(u8, u8)> {
        Some(match *self {
            Self::Byte => (3, 0),
            Self::Short => (5, 0),
            Self::Int => (10, 0),
            Self::Long => (20, 0),
            Self::Decimal(precision, scale) => (precision, scale),
            _ => return None,
        })
    }

    pub fn element(&self) -> Option<&Self> {
        if let Self::Array(element) = self { Some(element) } else { None }
    }

    pub fn members(&self) -> Option<&[Member]> {
        if let Self::Struct(members) = self { Some(members) } else { None }
    }

    /// Returns whether this type, or one inside it, passes `test`.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.holds(test),
                Self::Map(key, value) => key.holds(test) || value.holds(test),
                Self::Struct(members) => members.iter().any(|member| member.ty.holds(test)),
                _ => false,
            }
    }

    /// Writes the type as Spark does in a `CAST`.
    pub fn sql(&self) -> String {
        match self {
            Self::Array(element) => format!("ARRAY<{}>", element.sql()),
            Self::Map(key, value) => format!("MAP<{}, {}>", key.sql(), value.sql()),
            Self::Struct(members) => {
                let members: Vec<_> =
                    members.iter().map(|m| format!("{}: {}", m.name, m.ty.sql())).collect();
                format!("STRUCT<{}>", members.join(", "))
            }
            other => other.to_string().to_uppercase(),
        }
    }

    fn layout(&self, string: &DataType) -> DataType {
        match self {
            Self::Void => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Byte => DataType::Int8,
            Self::Short => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String => string.clone(),
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Months(..) => DataType::Interval(IntervalUnit::YearMonth),
            Self::Duration(..) => DataType::Duration(TimeUnit::Microsecond),
            Self::Array(element) => DataType::new_list(element.layout(string), true),
            Self::Map(key, value) => {
                let key = Field::new("key", key.layout(string), false);
                let pair = vec![key, Field::new("value", value.layout(string), true)];
                DataType::Map(Arc::new(Field::new_struct("entries", pair, false)), false)
            }
            Self::Struct(members) => {
                let fields = members.iter().map(|m| Field::new(&m.name, m.ty.layout(string), true));
                DataType::Struct(fields.collect::<Fields>())
            }
        }
    }
}

impl Member {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

/// Writes the type as `DataFrame.dtypes` does.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Void => "void",
            Self::Boolean => "boolean",
            Self::Byte => "tinyint",
            Self::Short => "smallint",
            Self::Int => "int",
            Self::Long => "bigint",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Binary => "binary",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::TimestampNtz => "timestamp_ntz",
            Self::Decimal(precision, scale) => return write!(f, "decimal({precision},{scale})"),
            Self::Months(from, to) | Self::Duration(from, to) if from == to => {
                return write!(f, "interval {from}");
            }
            Self::Months(from, to) | Self::Duration(from, to) => {
                return write!(f, "interval {from} to {to}");
            }
            Self::Array(element) => return write!(f, "array<{element}>"),
            Self::Map(key, value) => return write!(f, "map<{key},{value}>"),
            Self::Struct(members) => {
                let members: Vec<_> =
                    members.iter().map(|m| format!("{}:{}", m.name, m.ty)).collect();
                return write!(f, "struct<{}>", members.join(","));
            }
        })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["year", "month", "day", "hour", "minute", "second"][*self as usize])
    }
}
