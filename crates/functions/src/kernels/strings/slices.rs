//! Cuts and pads strings by characters, and binary values by bytes.

use arrow::array::ArrayRef;
use davy_error::Result;

use crate::Type;
use crate::rows::{Args, Kernels};

pub const KERNELS: Kernels = &[
    ("substring", |args| {
        args.map(|(bytes, place, count)| Units::for_call(args).substring(bytes, place, count))
    }),
    ("right", |args| {
        args.map(|(text, count): (_, i64)| Units::Chars.substring(text, -count, count))
    }),
    ("overlay", overlay),
    ("lpad", |args| pad(args, true)),
    ("rpad", |args| pad(args, false)),
    ("btrim", |args| args.map(|(text, set): (&str, &str)| text.trim_matches(|c| set.contains(c)))),
    ("ltrim", |args| {
        args.map(|(text, set): (&str, &str)| text.trim_start_matches(|c| set.contains(c)))
    }),
    ("rtrim", |args| {
        args.map(|(text, set): (&str, &str)| text.trim_end_matches(|c| set.contains(c)))
    }),
];

#[derive(Clone, Copy)]
enum Units {
    Bytes,
    Chars,
}

impl Units {
    fn for_call(args: &Args) -> Self {
        if *args.returns() == Type::Binary { Self::Bytes } else { Self::Chars }
    }

    /// Returns the byte offset at which each unit starts.
    fn starts(self, bytes: &[u8]) -> impl Iterator<Item = usize> {
        (0..bytes.len()).filter(move |&at| matches!(self, Self::Bytes) || starts_char(bytes[at]))
    }

    fn count(self, bytes: &[u8]) -> i64 {
        match self {
            Self::Bytes => bytes.len() as i64,
            // The count is at most the length, and an overflow check would stop vectorisation.
            Self::Chars => bytes
                .iter()
                .fold(0_i64, |count, &byte| count.wrapping_add(starts_char(byte).into())),
        }
    }

    fn split(self, bytes: &[u8], units: i64) -> (&[u8], &[u8]) {
        bytes.split_at(self.starts(bytes).nth(units.max(0) as usize).unwrap_or(bytes.len()))
    }

    /// Returns `count` units from `place`, which counts from 1, or from -1 at the end. A `place` of
    /// 0 means the first unit too.
    fn substring(self, bytes: &[u8], place: i64, count: i64) -> &[u8] {
        let start = if place < 0 { self.count(bytes) + place } else { (place - 1).max(0) };
        self.split(self.split(bytes, start).1, count + start.min(0)).0
    }
}

fn starts_char(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn overlay(args: &Args) -> Result<ArrayRef> {
    let units = Units::for_call(args);
    args.map(|(old, new, place, count): (&[u8], &[u8], i64, i64)| {
        let count = if count < 0 { units.count(new) } else { count };
        let after = units.substring(old, place + count, i32::MAX.into());
        [units.substring(old, 1, place - 1), new, after].concat()
    })
}

fn pad(args: &Args, left: bool) -> Result<ArrayRef> {
    let units = Units::for_call(args);
    args.try_map(|(bytes, width, padding): (&[u8], i64, &[u8])| {
        let kept = units.split(bytes, width).0;
        let (missing, each) = ((width - units.count(kept)).max(0), units.count(padding).max(1));
        args.reserve((missing / each) as usize, padding.len())?;
        let (whole, part) =
            (padding.repeat((missing / each) as usize), units.split(padding, missing % each).0);
        Ok(if left { [&whole, part, kept] } else { [kept, &whole, part] }.concat())
    })
}
