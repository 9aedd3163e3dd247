//! Writes JSON: an object for each row, in one array or a line for each.
//!
//! A command writes a value that JSON cannot hold exactly, such as a decimal or NaN, as a string.
//! `df.write` spells values as `to_json` does.

use std::fmt::Write;
use std::io;

use davy_control::terminal::is_control;
use davy_error::{Error, Result};
use davy_functions::scalar::{self, SECOND, Value};
use davy_functions::{Member, Type};

use super::rows::{Lines, Rows};
use super::spelling::Spelling;

struct Writer<'a> {
    spelling: Spelling<'a>,
    keeps_nulls: bool,
    /// What follows an element, and what follows a key.
    marks: [&'static str; 2],
}

pub fn write(rows: &Rows, lines: &mut Lines, in_lines: bool, keeps_nulls: bool) -> io::Result<()> {
    let marks = if rows.spelling.patterns.is_some() { [",", ":"] } else { [", ", ": "] };
    let writer = Writer { spelling: rows.spelling, keeps_nulls, marks };
    let (columns, line_end) = (rows.columns, lines.line_end());
    lines.text.push_str(if in_lines { "" } else { "[" });
    rows.write_text(lines, &|to, row, values| {
        if !in_lines && row > 0 {
            to.extend([",", line_end, " "]);
        }
        writer.object(to, columns, values).map_err(io::Error::other)?;
        to.push_str(if in_lines { line_end } else { "" });
        Ok(())
    })?;
    if in_lines {
        return Ok(());
    }
    lines.text.push(']');
    lines.end_line()
}

impl Writer<'_> {
    fn object(&self, to: &mut String, members: &[Member], values: &[Value]) -> Result<()> {
        let present =
            members.iter().zip(values).filter(|(_, value)| self.keeps_nulls || !value.is_null());
        self.list(to, ['{', '}'], present, |to, (member, value)| {
            self.member(to, &member.name, value, &member.ty)
        })
    }

    fn member(&self, to: &mut String, name: &str, value: &Value, ty: &Type) -> Result<()> {
        self.string(to, name);
        to.push_str(self.marks[1]);
        self.value(to, value, ty)
    }

    fn value(&self, to: &mut String, value: &Value, ty: &Type) -> Result<()> {
        let (zone, is_spark) = (self.spelling.zone.zone(), self.spelling.patterns.is_some());
        let shown = |value, ty| scalar::write(value, ty, self.spelling.style, zone);
        match (value, ty) {
            (Value::Null, _) => to.push_str("null"),
            (Value::Text(text), _) => self.string(to, text),
            (Value::List(parts), Type::Array(element)) => {
                self.list(to, ['[', ']'], parts.iter(), |to, part| self.value(to, part, element))?;
            }
            (Value::List(entries), Type::Map(key, value)) => {
                self.list(to, ['{', '}'], entries.iter(), |to, entry| {
                    let [name, content] = entry.parts() else { return Ok(()) };
                    let name = if is_spark {
                        scalar::json_key(name, key, zone)?
                    } else {
                        shown(name, key)
                    };
                    self.member(to, &name, content, value)
                })?
            }
            (Value::List(parts), _) => self.object(to, ty.members().unwrap_or_default(), parts)?,
            _ if let Some(text) = self.spelling.patterned(value, ty)? => self.string(to, &text),
            (Value::Whole(whole), _) if ty.is_integral() => {
                write!(to, "{whole}").map_err(Error::bug)?
            }
            _ if is_spark || *ty == Type::Boolean => to.push_str(&scalar::json(value, ty, zone)?),
            (Value::Real(real), Type::Float) if real.0.is_finite() => {
                write!(to, "{:?}", real.0 as f32).map_err(Error::bug)?
            }
            (Value::Real(real), _) if real.0.is_finite() => {
                write!(to, "{:?}", real.0).map_err(Error::bug)?
            }
            (Value::Whole(time), Type::Timestamp | Type::TimestampNtz)
                if time % i128::from(SECOND) != 0 =>
            {
                let shown = shown(value, ty);
                let (seconds, rest) = shown.split_once('.').unwrap_or((&shown, ""));
                let (fraction, offset) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
                self.string(to, &format!("{seconds}.{fraction:0<6}{offset}"));
            }
            _ => self.string(to, &shown(value, ty)),
        }
        Ok(())
    }

    /// A command also escapes the control characters that JSON allows, since they could drive a
    /// terminal.
    fn string(&self, to: &mut String, text: &str) {
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        if text.bytes().all(is_plain) || !text.contains(|c| c == '"' || c == '\\' || is_control(c))
        {
            to.push('"');
            to.push_str(text);
            return to.push('"');
        }
        if self.spelling.patterns.is_some() {
            return to.push_str(&scalar::json_string(text));
        }
        for c in serde_json::Value::from(text).to_string().chars() {
            match is_control(c) {
                true => c
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|unit| *to += &format!("\\u{unit:04x}")),
                false => to.push(c),
            }
        }
    }

    fn list<T>(
        &self,
        to: &mut String,
        [open, close]: [char; 2],
        items: impl Iterator<Item = T>,
        mut write: impl FnMut(&mut String, T) -> Result<()>,
    ) -> Result<()> {
        to.push(open);
        for (at, item) in items.enumerate() {
            to.push_str(if at == 0 { "" } else { self.marks[0] });
            write(to, item)?;
        }
        to.push(close);
        Ok(())
    }
}
