//! Spells single values as text: as `show` does for a command, or as Spark's writers do.

use std::borrow::Cow;
use std::io;

use davy_error::Result;
use davy_functions::scalar::{self, DAY, Value};
use davy_functions::{Member, NamedZone, Style, Type};

use crate::option_map::TimePatterns;

#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub zone: &'a NamedZone,
    pub style: Style,
    /// Spark's writers have these, even if they are empty.
    pub patterns: Option<&'a TimePatterns>,
}

impl Spelling<'_> {
    /// Takes a row's values, and returns the text of each.
    pub fn texts<'v>(
        self,
        values: &mut Vec<Value<'v>>,
        columns: &[Member],
    ) -> io::Result<Vec<Option<Cow<'v, str>>>> {
        let mut texts = Vec::with_capacity(columns.len());
        for (value, column) in values.drain(..).zip(columns) {
            texts.push(self.text(value, &column.ty).map_err(io::Error::other)?);
        }
        Ok(texts)
    }

    /// Returns `None` for NULL.
    #[inline]
    pub fn text<'v>(self, value: Value<'v>, ty: &Type) -> Result<Option<Cow<'v, str>>> {
        Ok(Some(match (value, ty) {
            (Value::Null, _) => return Ok(None),
            (Value::Text(text), _) => text,
            (value, _) if let Some(text) = self.patterned(&value, ty)? => text.into(),
            // Spark's CSV has these as its JSON has them.
            (value, Type::Decimal(..) | Type::Timestamp | Type::TimestampNtz)
                if self.patterns.is_some() =>
            {
                scalar::json(&value, ty, self.zone.zone())?.replace('"', "").into()
            }
            (value, _) => scalar::write(&value, ty, self.style, self.zone.zone()).into(),
        }))
    }

    /// Writes a date or a time by the pattern that the options give for it, if they do.
    #[inline]
    pub fn patterned(self, value: &Value, ty: &Type) -> Result<Option<String>> {
        let (Value::Whole(count), Some(pattern)) =
            (value, self.patterns.and_then(|all| all.of(ty)))
        else {
            return Ok(None);
        };
        let time =
            if *ty == Type::Date { (*count as i64).saturating_mul(DAY) } else { *count as i64 };
        // Only an instant is shown in the session's zone.
        let zone = if *ty == Type::Timestamp { self.zone.clone() } else { NamedZone::default() };
        pattern.write(time, &zone).map(Some)
    }
}
