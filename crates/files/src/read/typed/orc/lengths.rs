//! Adds up a stream of lengths before the library decodes it. The library allocates whatever they
//! come to, and keeps its own decoder of run lengths private.

/// The widths in bits that the codes from 24 on stand for. A lower code stands for itself plus one.
const WIDE: [u32; 8] = [26, 28, 30, 32, 40, 48, 56, 64];

/// Bounds on some lengths.
#[derive(Default, Debug, PartialEq)]
pub struct Lengths {
    pub total: u64,
    pub longest: u64,
}

struct Bytes<'a>(&'a [u8]);

impl Lengths {
    /// Returns `None` if the stream is damaged.
    pub fn of(stream: &[u8], is_second_version: bool) -> Option<Self> {
        let (mut lengths, mut bytes) = (Self::default(), Bytes(stream));
        while !bytes.0.is_empty() {
            if is_second_version {
                lengths.add_run(&mut bytes)?
            } else {
                lengths.add_old_run(&mut bytes)?
            }
        }
        Some(lengths)
    }

    fn add(&mut self, length: u64) {
        (self.total, self.longest) = (self.total.saturating_add(length), self.longest.max(length));
    }

    fn add_old_run(&mut self, bytes: &mut Bytes) -> Option<()> {
        match bytes.number(1)? as i8 {
            literals @ ..0 => {
                (literals..0).try_for_each(|_| bytes.varint().map(|length| self.add(length)))
            }
            repeats => {
                let (step, first) = (i64::from(bytes.number(1)? as i8), bytes.varint()?);
                (0..i64::from(repeats) + 3)
                    .for_each(|at| self.add(first.wrapping_add_signed(at * step)));
                Some(())
            }
        }
    }

    fn add_run(&mut self, bytes: &mut Bytes) -> Option<()> {
        let header = bytes.number(1)?;
        if header >> 6 == 0 {
            let length = bytes.number((header >> 3) as usize + 1)?;
            (0..(header & 7) + 3).for_each(|_| self.add(length));
            return Some(());
        }
        let (code, count) = (header >> 1 & 31, ((header & 1) << 8 | bytes.number(1)?) as usize + 1);
        match header >> 6 {
            1 => bytes.packed(count, width(code))?.for_each(|length| self.add(length)),
            2 => self.add_patched(bytes, count, width(code))?,
            _ => {
                let (mut length, zigzag) = (bytes.varint()?, bytes.varint()?);
                let (step, sign) = (zigzag.div_ceil(2), if zigzag & 1 == 0 { 1 } else { u64::MAX });
                let (fixed, varied) =
                    if code == 0 { (count - 1, 0) } else { (1, count.checked_sub(2)?) };
                self.add(length);
                for step in
                    std::iter::repeat_n(step, fixed).chain(bytes.packed(varied, width(code))?)
                {
                    length = length.wrapping_add(step.wrapping_mul(sign));
                    self.add(length);
                }
            }
        }
        Some(())
    }

    /// A patch has the high bits of one value, so it counts as a length of its own.
    fn add_patched(&mut self, bytes: &mut Bytes, count: usize, bits: u32) -> Option<()> {
        let (first, second) = (bytes.number(1)?, bytes.number(1)?);
        let (base, patch_bits) = (bytes.number((first >> 5) as usize + 1)?, width(first & 31));
        bytes.packed(count, bits)?.for_each(|length| self.add(length.saturating_add(base)));
        let entry_bits = patch_bits + (second >> 5) as u32 + 1;
        let entry_bits = if entry_bits <= 24 {
            entry_bits
        } else {
            WIDE.into_iter().find(|wide| *wide >= entry_bits)?
        };
        for entry in bytes.packed(second as usize & 31, entry_bits)? {
            let patch = u128::from(entry & (u64::MAX >> (64 - patch_bits))) << bits;
            self.add(patch.try_into().unwrap_or(u64::MAX));
        }
        Some(())
    }
}

impl<'a> Bytes<'a> {
    fn number(&mut self, len: usize) -> Option<u64> {
        Some(self.0.split_off(..len)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn varint(&mut self) -> Option<u64> {
        orc_prost::encoding::decode_varint(&mut self.0).ok()
    }

    /// Reads numbers of so many bits each, the highest first.
    fn packed(&mut self, count: usize, bits: u32) -> Option<impl Iterator<Item = u64> + use<'a>> {
        let mut bytes = self.0.split_off(..(count * bits as usize).div_ceil(8))?.iter();
        let (mut held, mut held_bits) = (0_u128, 0);
        Some((0..count).map(move |_| {
            while held_bits < bits {
                (held, held_bits) =
                    (held << 8 | bytes.next().map_or(0, |byte| u128::from(*byte)), held_bits + 8);
            }
            held_bits -= bits;
            (held >> held_bits & ((1 << bits) - 1)) as u64
        }))
    }
}

fn width(code: u64) -> u32 {
    if code < 24 { code as u32 + 1 } else { WIDE[code as usize - 24] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(stream: &[u8], is_second_version: bool) -> (u64, u64) {
        let Lengths { total, longest } = Lengths::of(stream, is_second_version).unwrap();
        (total, longest)
    }

    #[test]
    fn each_kind_of_run_is_added_up() {
        assert_eq!(of(&[0x0a, 0x27, 0x10], true), (50_000, 10_000), "five times 10,000");
        assert_eq!(of(&[0x46, 0x02, 0x1f, 0x30], true), (19, 15), "1, 15 and 3, in four bits each");
        assert_eq!(of(&[0xc0, 0x03, 9, 3], true), (24, 9), "9, 7, 5 and 3");
        assert_eq!(of(&[0xc6, 0x03, 2, 2, 0x24], true), (19, 9), "2, 3, 5 and 9");
        assert_eq!(of(&[0x86, 0x01, 0x03, 0x01, 10, 0x12, 0x98], true).0, 11 + 12 + (3 << 4));
        assert_eq!(of(&[0x01, 0xff, 7, 0xfe, 1, 2], false), (25, 7), "7 down to 4, then 1 and 2");
        assert_eq!(Lengths::of(&[0x46, 0x02, 0x1f], true), None);
    }
}
