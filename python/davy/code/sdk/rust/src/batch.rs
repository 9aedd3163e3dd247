//! Columns as the host lays them out: reading the arguments, and building the result.

use std::ops::Range;

/// A SQL type, and with it a layout.
#[derive(Clone, Copy)]
pub enum Type {
    /// A name and a width in bytes.
    Fixed(&'static str, usize),
    Bytes(&'static str),
    Array(&'static Type),
    Struct(&'static [(&'static str, Type)]),
}

/// A column of the host's batch.
#[derive(Clone, Default)]
pub struct Column<'a> {
    /// Empty if every row has a value.
    valid: &'a [u8],
    offsets: &'a [u32],
    data: &'a [u8],
    children: Vec<Column<'a>>,
}

/// A column of results.
#[derive(Default)]
pub struct Builder {
    of: Option<Type>,
    /// Ends at the latest NULL.
    valid: Vec<u8>,
    offsets: Vec<u32>,
    data: Vec<u8>,
    children: Vec<Builder>,
}

/// A number that has no padding, and of which any bytes are a value.
pub(crate) trait Plain: Copy {}

macro_rules! plain {
    ($($number:ty)*) => { $(impl Plain for $number {})* };
}
plain!(u8 u32 u64 i8 i16 i32 i64 f32 f64);

impl<'a> Column<'a> {
    /// Takes a column from the front of `words`.
    pub(crate) fn read(of: &Type, words: &mut &'a [u64]) -> Self {
        let mut column = Self { valid: take(words), ..Self::default() };
        match of {
            Type::Fixed(..) => column.data = take(words),
            Type::Bytes(_) => (column.offsets, column.data) = (cast(take(words)), take(words)),
            Type::Array(element) => return Self::array(column.valid, element, words),
            Type::Struct(fields) => {
                column.children = fields.iter().map(|(_, of)| Self::read(of, words)).collect();
            }
        }
        column
    }

    /// Takes a column of arrays of `element`.
    pub(crate) fn read_arrays(element: &Type, words: &mut &'a [u64]) -> Self {
        Self::array(take(words), element, words)
    }

    fn array(valid: &'a [u8], element: &Type, words: &mut &'a [u64]) -> Self {
        let offsets = cast(take(words));
        Self { valid, offsets, data: &[], children: vec![Self::read(element, words)] }
    }

    /// An array's elements, or a struct's fields.
    #[inline]
    pub fn children(&self) -> &[Self] {
        &self.children
    }

    #[inline]
    pub(crate) fn is_valid(&self, row: usize) -> bool {
        self.valid.get(row) != Some(&0)
    }

    #[inline]
    pub(crate) fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    #[inline]
    pub(crate) fn values<T: Plain>(&self) -> &'a [T] {
        cast(self.data)
    }
}

impl Builder {
    /// Empties the builder, which keeps its memory for the next batch.
    pub(crate) fn reset(&mut self, of: Type) {
        self.of = Some(of);
        self.valid.clear();
        self.data.clear();
        self.offsets.clear();
        self.offsets.push(0);
        let children = match of {
            Type::Fixed(..) | Type::Bytes(_) => vec![],
            Type::Array(element) => vec![*element],
            Type::Struct(fields) => fields.iter().map(|(_, of)| *of).collect(),
        };
        self.children.resize_with(children.len(), Self::default);
        self.children.iter_mut().zip(children).for_each(|(child, of)| child.reset(of));
    }

    /// An array's elements, or a struct's fields.
    #[inline]
    pub fn children(&mut self) -> &mut [Self] {
        &mut self.children
    }

    #[inline]
    pub(crate) fn put_value<T: Plain>(&mut self, value: T) {
        self.data.extend_from_slice(cast(&[value]));
    }

    #[inline]
    pub(crate) fn put_bytes(&mut self, bytes: &[u8]) {
        append(&mut self.data, bytes);
        self.offsets.push(self.data.len() as u32);
    }

    /// Makes an array of the elements that the child has had since the last one.
    #[inline]
    pub(crate) fn end_array(&mut self) {
        self.offsets.push(self.children[0].rows() as u32);
    }

    pub(crate) fn put_null(&mut self) {
        self.valid.resize(self.rows(), 1);
        self.valid.push(0);
        match self.of {
            Some(Type::Fixed(_, width)) => self.data.resize(self.data.len() + width, 0),
            Some(Type::Bytes(_)) => self.put_bytes(&[]),
            Some(Type::Array(_)) => self.end_array(),
            _ => self.children.iter_mut().for_each(Self::put_null),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        match self.of {
            Some(Type::Fixed(_, width)) => self.data.len() / width,
            Some(Type::Struct(_)) => self.children[0].rows(),
            _ => self.offsets.len() - 1,
        }
    }

    pub(crate) fn write(&mut self, out: &mut Vec<u8>) {
        if !self.valid.is_empty() {
            self.valid.resize(self.rows(), 1);
        }
        frame(&self.valid, out);
        if let Some(Type::Bytes(_) | Type::Array(_)) = self.of {
            frame(cast(&self.offsets), out);
        }
        if let Some(Type::Bytes(_) | Type::Fixed(..)) = self.of {
            frame(&self.data, out);
        }
        self.children.iter_mut().for_each(|child| child.write(out));
    }
}

fn take<'a>(words: &mut &'a [u64]) -> &'a [u8] {
    let size = words[0] as usize;
    let (buffer, rest) = words[1..].split_at(size.div_ceil(8));
    *words = rest;
    &cast(buffer)[..size]
}

fn frame(buffer: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(buffer.len() as u64).to_le_bytes());
    out.extend_from_slice(buffer);
    out.resize(out.len().next_multiple_of(8), 0);
}

#[inline]
fn cast<A: Plain, B: Plain>(values: &[A]) -> &[B] {
    let start = values.as_ptr().cast::<B>();
    assert!(start.is_aligned());
    // SAFETY: the memory is aligned, is no longer than `values`, and is valid as any `Plain`.
    unsafe { std::slice::from_raw_parts(start, size_of_val(values) / size_of::<B>()) }
}

/// WebAssembly's own copy is a call out of the sandbox, which costs more than a short string does.
#[inline]
fn append(to: &mut Vec<u8>, from: &[u8]) {
    let size = from.len();
    to.reserve(size);
    let end = to.len() + size;
    let room = to.spare_capacity_mut().as_mut_ptr().cast::<u8>();
    // SAFETY: there is room for `size` bytes. Each arm stays within them, and writes them all.
    unsafe {
        let copy = |start: usize, count: usize| {
            room.add(start).copy_from_nonoverlapping(from.as_ptr().add(start), count);
        };
        match size {
            0 => {}
            1..4 => [0, size / 2, size - 1].into_iter().for_each(|start| copy(start, 1)),
            4..8 => [0, size - 4].into_iter().for_each(|start| copy(start, 4)),
            8..=16 => [0, size - 8].into_iter().for_each(|start| copy(start, 8)),
            _ => copy(0, size),
        }
        to.set_len(end);
    }
}
