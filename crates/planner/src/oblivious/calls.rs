//! The kernels of `davy-functions` that have an oblivious form, with the same answers and errors.

use datafusion::logical_expr::Expr;
use davy_circuits::{Data, Fault, Int, Piece, Real, Rounding, Table, Text, Value, Word};
use davy_error::Result;
use davy_functions::{Call, Cell, Type, Zone, like_pieces};

use super::cannot;

const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

/// One call of a kernel, to be compiled to a circuit.
pub struct KernelCall<'a> {
    pub call: &'a Call,
    pub args: &'a [Value],
    /// The arguments as the query wrote them, from which constant arguments are read.
    pub written: &'a [Expr],
    pub table: &'a mut Table,
    /// A mask of the rows in which an error counts.
    pub counts: Word,
}

/// A function's result where no argument is NULL, and a mask for each way in which it can fail.
type KernelOutput = (Data, Vec<(Fault, Word)>);

impl KernelCall<'_> {
    pub fn value(mut self) -> Result<Value> {
        let (name, args) = (self.call.name.trim_start_matches('_'), self.args);
        if self.call.returns.is_nested() {
            cannot!("arrays, maps and structs, as from {name}");
        }
        let (data, faults) = match name {
            "conform" => return Ok(args[0].clone()),
            "null_unless" => return Ok(args[1].clone().only_if(args[0].is(true))),
            "isnan" => return Ok(Value::bool(args[0].present & args[0].real().is_nan())),
            "greatest" | "least" => return Ok(self.extreme(name == "least")),
            "raise_error" => return Ok(self.raise(Fault::Raised, Word::TRUE)),
            "too_many_rows" => return Ok(self.raise(Fault::SeveralRows, Word::TRUE)),
            "assert_true" => return Ok(self.raise(Fault::Raised, !args[0].is(true))),
            "cast" => self.cast()?,
            _ => match &self.call.args[..] {
                [Type::Float | Type::Double, ..] => self.on_reals(name)?,
                [Type::String, ..] => (self.on_text(name)?, vec![]),
                [Type::Date, ..] if let Some(answer) = self.on_date(name) => answer,
                [of, ..] if of.is_numeric() => self.on_exact(name)?,
                _ => cannot!("the function {name}"),
            },
        };
        let mut present = Word::all(args.iter().map(|arg| arg.present));
        for (fault, happens) in faults {
            if !self.call.lenient {
                self.table.raise(fault, happens & present & self.counts);
            }
            // A quotient by zero is arbitrary, and must not go on to overflow.
            if self.call.lenient || matches!(fault, Fault::DivideByZero | Fault::RemainderByZero) {
                present = present.and_not(happens);
            }
        }
        Ok(Value { present, data })
    }

    fn raise(&mut self, fault: Fault, happens: Word) -> Value {
        self.table.raise(fault, happens & self.counts);
        Value::NULL
    }

    fn extreme(&self, is_least: bool) -> Value {
        let normal = |value: &Value| match value.data {
            Data::Real(real) => Value::new(Data::Real(real.normal())),
            _ => value.clone(),
        };
        self.args.iter().fold(Value::NULL, |best, next| {
            let [a, b] = if is_least { [next, &best] } else { [&best, next] }.map(normal);
            Value::choose(next.present & (!best.present | a.less(&b)), next, &best)
        })
    }

    fn cast(&self) -> Result<KernelOutput> {
        let (from, to, value) = (&self.call.args[0], &self.call.returns, &self.args[0]);
        let exact = if *from == Type::Boolean {
            Int::choose(value.is(true), &Int::constant(1), &Int::constant(0))
        } else {
            value.int()
        };
        let (is_exact, day) =
            (from.digits().is_some() || *from == Type::Boolean, Int::constant(MICROSECONDS_A_DAY));
        let fitted = |whole| self.fitted(whole, Fault::CastOverflow);
        Ok(match (from, to) {
            _ if from == to && !is_exact => (value.data.clone(), vec![]),
            (Type::Void, _) | (Type::Float, Type::Double) | (Type::String, Type::Binary) => {
                (value.data.clone(), vec![])
            }
            _ if from.is_datetime() && to.is_datetime() => {
                let Zone::Fixed(offset) = self.call.zone.zone() else {
                    cannot!(
                        "a cast from {from} to {to} in the time zone {}, whose offset has changed; \
                         choose UTC or an offset such as +01:00 with --time-zone \
                         (spark.sql.session.timeZone in Python)",
                        self.call.zone.name()
                    );
                };
                let shift = if *from == Type::Timestamp { offset } else { -offset };
                let moved = |time: Int| match shift {
                    0 => time,
                    _ => time.add(&Int::constant(shift)),
                };
                match (from, to) {
                    (Type::Date, _) => fitted(moved(exact.mul(&day))),
                    (_, Type::Date) => fitted(moved(exact).quotient(&day, Rounding::Floor)),
                    _ if shift == 0 => (value.data.clone(), vec![]),
                    _ => fitted(moved(exact)),
                }
            }
            (_, Type::Boolean) if is_exact => {
                (Data::Bool(!exact.equals(&Int::constant(0))), vec![])
            }
            (_, Type::Double) if is_exact => {
                (Data::Real(Real::from_decimal(&exact, scale(from) as u32)), vec![])
            }
            (_, Type::Decimal(..)) if is_exact => {
                fitted(shifted(&exact, scale(to) - scale(from), Rounding::HalfUp))
            }
            _ if is_exact && to.is_integral() => {
                fitted(shifted(&exact, -scale(from), Rounding::Down))
            }
            _ if from.is_floating() && to.is_integral() => {
                let (whole, exists) = value.real().whole(Rounding::Down);
                let (data, faults) = fitted(whole);
                (data, [vec![(Fault::CastOverflow, !exists)], faults].concat())
            }
            _ => cannot!("a cast from {from} to {to}"),
        })
    }

    fn on_exact(&self, name: &str) -> Result<KernelOutput> {
        let (a, b) = (self.args[0].int(), self.args.get(1).map_or(Int::constant(0), Value::int));
        let [left, right, wanted] =
            [&self.call.args[0], self.call.args.get(1).unwrap_or(&Type::Int), &self.call.returns]
                .map(scale);
        let common = left.max(right);
        let (x, y) = (a.scaled((common - left) as u32), b.scaled((common - right) as u32));
        let fitted = |exact: Int, scale: i32| {
            self.fitted(shifted(&exact, wanted - scale, Rounding::HalfUp), Fault::Overflow)
        };
        let by = |fault: Fault, (data, faults): KernelOutput| {
            (data, [vec![(fault, b.equals(&Int::constant(0)))], faults].concat())
        };
        let ratio = |shift: i32| {
            a.scaled(shift.max(0) as u32)
                .quotient(&b.scaled((-shift).max(0) as u32), Rounding::HalfUp)
        };
        let as_overflow = |(data, faults): KernelOutput| {
            (data, faults.into_iter().map(|(_, happens)| (Fault::Overflow, happens)).collect())
        };
        Ok(match name {
            _ if self.call.returns.is_interval() => cannot!("arithmetic on intervals"),
            "add" => fitted(x.add(&y), common),
            "subtract" => fitted(x.sub(&y), common),
            "multiply" => fitted(a.mul(&b), left + right),
            "divide" => by(Fault::DivideByZero, fitted(ratio(wanted + right - left), wanted)),
            "div" => by(Fault::DivideByZero, fitted(x.quotient(&y, Rounding::Down), 0)),
            "remainder" => by(Fault::RemainderByZero, fitted(x.remainder(&y), common)),
            "pmod" if y.is_negative() == Word::FALSE => {
                let rest = x.remainder(&y);
                by(
                    Fault::RemainderByZero,
                    fitted(Int::choose(rest.is_negative(), &rest.add(&y), &rest), common),
                )
            }
            "pmod" => cannot!("pmod by anything but a positive constant"),
            "negative" | "abs" => {
                // Spark would round a decimal of more than 34 digits here, so that is an error.
                let is_long = !a.within(1 - 10_i128.pow(34), 10_i128.pow(34) - 1);
                let (data, faults) =
                    fitted(if name == "abs" { a.abs() } else { a.negated_if(Word::TRUE) }, left);
                (data, [vec![(Fault::OutOfRange, is_long)], faults].concat())
            }
            "decimal_check" => as_overflow(fitted(a.clone(), wanted)),
            "decimal_mean" => {
                let is_long = !a.within(1 - 10_i128.pow(38), 10_i128.pow(38) - 1);
                let (data, faults) = fitted(ratio(wanted - left), wanted);
                (data, [vec![(Fault::Overflow, is_long)], faults].concat())
            }
            "ceil" => fitted(shifted(&a, -left, Rounding::Ceiling), 0),
            "floor" => fitted(shifted(&a, -left, Rounding::Floor), 0),
            "round" | "ceil_to" | "floor_to" => {
                let rounding = match name {
                    "round" => Rounding::HalfUp,
                    "ceil_to" => Rounding::Ceiling,
                    _ => Rounding::Floor,
                };
                let places = self.integer(1)?.clamp(-39, left);
                fitted(shifted(&a, (places - left).max(-39), rounding), places)
            }
            _ => cannot!("the function {name}"),
        })
    }

    fn on_reals(&self, name: &str) -> Result<KernelOutput> {
        let (a, b) =
            (self.args[0].real(), self.args.get(1).map_or(Real::constant(0.0), Value::real));
        let real = match name {
            "float_key" => a.normal(),
            "negative" => a.neg(),
            "abs" => a.abs(),
            "ceil" | "floor" => {
                let (whole, exists) =
                    a.whole(if name == "ceil" { Rounding::Ceiling } else { Rounding::Floor });
                let whole = Int::choose(a.is_nan(), &Int::constant(0), &whole);
                return Ok((Data::Int(whole), vec![(Fault::Overflow, !(exists | a.is_nan()))]));
            }
            _ if self.call.returns == Type::Float => {
                cannot!("{name} of floats; cast them to double")
            }
            "add" => a.add(b),
            "subtract" => a.add(b.neg()),
            "multiply" => a.mul(b),
            "divide" => {
                return Ok((Data::Real(a.div(b)), vec![(Fault::DivideByZero, b.is_zero())]));
            }
            _ => cannot!("the function {name} of a double"),
        };
        Ok((Data::Real(real), vec![]))
    }

    fn on_text(&self, name: &str) -> Result<Data> {
        let text = self.args[0].text();
        let literal = || Ok::<_, davy_error::Error>(Piece::Literal(self.text(1)?.into()));
        Ok(match name {
            "like" => Data::Bool(text.like(&pattern(self.text(1)?, self.text(2)?)?)),
            "startswith" => Data::Bool(text.like(&[literal()?, Piece::Any])),
            "endswith" => Data::Bool(text.like(&[Piece::Any, literal()?])),
            "contains" => Data::Bool(text.like(&[Piece::Any, literal()?, Piece::Any])),
            "length" => Data::Int(text.char_count()),
            "octet_length" => Data::Int(text.byte_count()),
            "concat" => Data::Text(
                self.args
                    .iter()
                    .map(Value::text)
                    .fold(Text::constant(b""), |all, part| all.concat(&part)),
            ),
            "substring" => match (self.integer(1)?, self.integer(2)?) {
                (..0, _) => cannot!("substring from the end"),
                (place, count) => {
                    Data::Text(text.substring((place - 1).max(0) as usize, count.max(0) as usize))
                }
            },
            _ => cannot!("the function {name}"),
        })
    }

    fn on_date(&self, name: &str) -> Option<KernelOutput> {
        let (days, other) =
            (self.args[0].int(), self.args.get(1).map_or(Int::constant(0), Value::int));
        let weekday = |first: i64| floor_mod(&days.add(&Int::constant(first)), 7);
        let [year, month, day] = civil(&days);
        let whole = match name {
            "year" => year,
            "month" => month,
            "day" => day,
            "quarter" => floor_div(&month.add(&Int::constant(2)), 3),
            "dayofweek" => weekday(4).add(&Int::constant(1)),
            "weekday" => weekday(3),
            "date_add" => days.add(&other),
            "date_sub" => days.sub(&other),
            "count_of" => days,
            _ => return None,
        };
        Some(self.fitted(whole, Fault::Overflow))
    }

    /// Narrows a number to the return type, with a fault where it does not fit.
    fn fitted(&self, whole: Int, fault: Fault) -> KernelOutput {
        let (least, most) = Cell::range(&self.call.returns).unwrap_or_default();
        let fault =
            if let Type::Decimal(..) = self.call.returns { Fault::OutOfRange } else { fault };
        (Data::Int(whole.narrowed(least, most)), vec![(fault, !whole.within(least, most))])
    }

    fn text(&self, at: usize) -> Result<&str> {
        match self
            .written
            .get(at)
            .and_then(Expr::as_literal)
            .and_then(|value| value.try_as_str()?)
        {
            Some(text) => Ok(text),
            None => cannot!("{} with a pattern that is not a constant", self.call.name),
        }
    }

    fn integer(&self, at: usize) -> Result<i32> {
        match self.written.get(at).and_then(Expr::as_literal) {
            Some(datafusion::common::ScalarValue::Int32(Some(value))) => Ok(*value),
            _ => cannot!("{} with a place or a count that is not a constant", self.call.name),
        }
    }
}

fn scale(of: &Type) -> i32 {
    of.digits().map_or(0, |(_, scale)| scale.into())
}

/// Multiplies by ten to the power `by`, and rounds if `by` is negative.
fn shifted(digits: &Int, by: i32, rounding: Rounding) -> Int {
    if by >= 0 {
        digits.scaled(by as u32)
    } else {
        digits.quotient(&Int::constant(1).scaled(-by as u32), rounding)
    }
}

fn floor_div(whole: &Int, by: i64) -> Int {
    whole.quotient(&Int::constant(by), Rounding::Floor)
}

fn floor_mod(whole: &Int, by: i64) -> Int {
    whole.sub(&floor_div(whole, by).mul(&Int::constant(by))).narrowed(0, by - 1)
}

/// Returns the year, month and day. It counts in years that start in March (Neri and Schneider,
/// 2023).
fn civil(days: &Int) -> [Int; 3] {
    const ERAS: i64 = 14_700;
    let line = |whole: &Int, slope: i64, offset: i64| {
        whole.mul(&Int::constant(slope)).add(&Int::constant(offset))
    };
    let quarters = line(days, 4, 4 * (719_468 + ERAS * 146_097) + 3);
    let in_century = line(&floor_div(&floor_mod(&quarters, 146_097), 4), 4, 3);
    let year =
        line(&floor_div(&quarters, 146_097), 100, -400 * ERAS).add(&floor_div(&in_century, 1461));
    let in_year = line(&floor_div(&floor_mod(&in_century, 1461), 4), 5, 461);
    let (month, day) =
        (floor_div(&in_year, 153), line(&floor_div(&floor_mod(&in_year, 153), 5), 1, 1));
    let is_next = Int::constant(12).less(&month);
    [
        Int::choose(is_next, &line(&year, 1, 1), &year),
        Int::choose(is_next, &line(&month, 1, -12), &month).narrowed(1, 12),
        day,
    ]
}

fn pattern(text: &str, escape: &str) -> Result<Vec<Piece>> {
    let Some(parts) = escape.parse().ok().and_then(|escape| like_pieces(text, escape)) else {
        davy_error::refuse!(
            class = "INVALID_FORMAT",
            "In '{text:.100}', the escape must precede %, _ or itself."
        );
    };
    let mut pieces = Vec::new();
    for (number, part) in parts.into_iter().enumerate() {
        pieces.extend((number > 0).then_some(Piece::Any));
        for character in part {
            match (character.map(String::from), pieces.last_mut()) {
                (None, _) => pieces.push(Piece::One),
                (Some(next), Some(Piece::Literal(bytes))) => bytes.extend(next.bytes()),
                (Some(next), _) => pieces.push(Piece::Literal(next.into_bytes())),
            }
        }
    }
    Ok(pieces)
}
