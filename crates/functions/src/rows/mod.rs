//! Turns a function of one row's values into a kernel.

mod input;
mod output;

use std::cell::Cell;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use davy_error::Result;

pub use self::input::{Input, Rest};
pub use self::output::{Output, primitives};
use crate::value::Value;
use crate::{Call, Type, Zone, error};

/// The most bytes by which one call's result may outgrow its arguments.
const MAX_GROWTH: usize = 1 << 30;

/// A function of whole arrays.
pub type Kernel = fn(&Args) -> Result<ArrayRef>;
/// A family of kernels, each under the name by which calls find it.
pub type Kernels = &'static [(&'static str, Kernel)];

/// A call and its arguments. Each argument has `rows` values, or one that stands for all rows.
pub struct Args<'a> {
    pub call: &'a Call,
    pub arrays: &'a [ArrayRef],
    pub rows: usize,
    growth: Cell<usize>,
}

/// Builds an array of type `ty` from values that are within its range.
pub fn array(values: Vec<Option<Value>>, ty: &Type) -> Result<ArrayRef> {
    Value::build(values, ty)
}

impl<'a> Args<'a> {
    pub fn new(call: &'a Call, arrays: &'a [ArrayRef], rows: usize) -> Self {
        Self { call, arrays, rows, growth: Cell::new(0) }
    }

    /// Returns the type of an argument, or void if there is no such argument.
    pub fn arg_type(&self, place: usize) -> &'a Type {
        self.call.args.get(place).unwrap_or(&Type::Void)
    }

    pub fn returns(&self) -> &'a Type {
        &self.call.returns
    }

    pub fn zone(&self) -> Zone {
        self.call.zone.zone()
    }

    pub fn array(&self, place: usize) -> Result<&'a ArrayRef> {
        self.arrays.get(place).ok_or_else(error::mistyped)
    }

    /// Applies `answer` to each row. A row with a NULL that `I` cannot hold gives NULL.
    pub fn map<I: Input<'a>, O: Output>(&self, mut answer: impl FnMut(I) -> O) -> Result<ArrayRef> {
        self.try_map(|input| Ok(answer(input)))
    }

    /// Works like [`map`](Self::map), with an `answer` that can fail. In a lenient call, a bad
    /// value gives NULL.
    pub fn try_map<I: Input<'a>, O: Output>(
        &self,
        mut answer: impl FnMut(I) -> Result<O>,
    ) -> Result<ArrayRef> {
        let ty = self.returns();
        O::build(self.answers(|input| answer(input)?.checked(ty))?, ty)
    }

    /// Works like [`try_map`](Self::try_map), but returns the answers without making an array of
    /// them.
    pub fn answers<I: Input<'a>, O>(
        &self,
        mut answer: impl FnMut(I) -> Result<O>,
    ) -> Result<Vec<Option<O>>> {
        let read = I::reader(self.arrays)?;
        let mut answers = Vec::with_capacity(self.rows);
        for row in 0..self.rows {
            answers.push(match read(row).map(&mut answer).transpose() {
                Err(error) if self.call.lenient && error::is_bad_value(&error) => None,
                other => other?,
            });
        }
        Ok(answers)
    }

    /// Counts `count` items of `size` bytes against [`MAX_GROWTH`]. Call it before any allocation
    /// whose size the data decides.
    pub fn reserve(&self, count: usize, size: usize) -> Result<()> {
        self.growth.set(self.growth.get().saturating_add(count.saturating_mul(size)));
        if self.growth.get() > MAX_GROWTH { Err(error::too_large()) } else { Ok(()) }
    }

    /// Returns `array` with a value for every row, repeating it if it has only one.
    pub fn spread(&self, array: &ArrayRef) -> Result<ArrayRef> {
        if array.len() == self.rows {
            return Ok(array.clone());
        }
        if !array.data_type().is_primitive() && *array.data_type() != Type::String.arrow() {
            self.reserve(self.rows, Value::at(array, 0)?.size())?;
        }
        Ok(take(array, &UInt32Array::from_value(0, self.rows), None)?)
    }
}

/// Caches the value made from the latest text, such as a compiled pattern. Such an argument is
/// usually the same in every row.
pub struct Memo<'a, T>(Option<(&'a str, T)>);

impl<'a, T> Memo<'a, T> {
    pub fn new() -> Self {
        Self(None)
    }

    pub fn get(&mut self, text: &'a str, make: impl FnOnce(&str) -> Result<T>) -> Result<&T> {
        self.0.take_if(|(last, _)| !std::ptr::eq(*last, text) && *last != text);
        match &mut self.0 {
            Some((_, made)) => Ok(made),
            empty => Ok(&empty.insert((text, make(text)?)).1),
        }
    }
}
