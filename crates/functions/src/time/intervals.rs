//! Reads and writes intervals as text.

use super::{DAY, HOUR, MINUTE, SECOND, fraction, write_fraction};
use crate::Unit;
use crate::scanner::Scanner;

const UNITS: [Unit; 6] =
    [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];

/// Returns a unit's length: in months for years and months, and otherwise in microseconds.
pub fn length(unit: Unit) -> i128 {
    [12, 1, DAY, HOUR, MINUTE, SECOND][unit as usize].into()
}

/// Writes a literal such as `INTERVAL '1 02' DAY TO HOUR`.
pub fn write(interval: i128, from: Unit, to: Unit) -> String {
    let mut text = String::from(if interval < 0 { "-" } else { "" });
    let mut left = interval.abs();
    for &unit in UNITS.iter().filter(|unit| (from..=to).contains(unit)) {
        let before = if unit == from { "" } else { separator(unit) };
        let width = if unit > Unit::Day { 2 } else { 1 };
        text += &format!("{before}{:0width$}", left / length(unit));
        left %= length(unit);
    }
    if to == Unit::Second {
        text += &write_fraction(left as i64);
    }
    format!("INTERVAL '{text}' {}", qualifier(from, to))
}

/// Reads a literal as [`write`] writes it, or only the part between its quotes.
pub fn parse(text: &str, from: Unit, to: Unit) -> Option<i128> {
    let mut text = Scanner::trimmed(text);
    if !text.eat_any_case("interval ") {
        return fields(text, from, to);
    }
    text.take_while(char::is_whitespace);
    let sign = text.sign();
    text.expect("'")?;
    let quoted = Scanner::new(text.until("'")?);
    let written = text.rest.split_whitespace().collect::<Vec<_>>().join(" ");
    written.eq_ignore_ascii_case(&qualifier(from, to)).then_some(())?;
    Some(i128::from(sign) * fields(quoted, from, to)?)
}

fn fields(mut text: Scanner, from: Unit, to: Unit) -> Option<i128> {
    let sign = text.sign();
    let mut total = i128::from(text.number(1, 18)?) * length(from);
    for &[larger, unit] in UNITS.array_windows().filter(|[_, unit]| from < *unit && *unit <= to) {
        text.expect(separator(unit))?;
        let part = i128::from(text.number(1, 2)?) * length(unit);
        total += (part < length(larger)).then_some(part)?;
    }
    if to == Unit::Second && text.eat(".") {
        let digits = Some(text.digits()).filter(|digits| (1..=9).contains(&digits.len()))?;
        total += i128::from(fraction(digits));
    }
    text.is_done().then(|| i128::from(sign) * total)
}

/// Returns the text that precedes a unit, unless that unit is the first.
fn separator(unit: Unit) -> &'static str {
    match unit {
        Unit::Month => "-",
        Unit::Hour => " ",
        _ => ":",
    }
}

fn qualifier(from: Unit, to: Unit) -> String {
    if from == to { from.to_string() } else { format!("{from} to {to}") }.to_uppercase()
}
