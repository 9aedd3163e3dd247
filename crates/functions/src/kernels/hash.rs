//! Spark's `hash` and `xxhash64`. Each value's hash is the seed for the next.

use arrow::array::ArrayRef;
use davy_error::Result;
use twox_hash::XxHash64;

use crate::rows::{Args, Kernels, Rest};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels =
    &[("hash", |args| hash(args, murmur3)), ("xxhash64", |args| hash(args, xxh64))];

type Hasher = fn(&[u8], i64) -> i64;

fn hash(args: &Args, hasher: Hasher) -> Result<ArrayRef> {
    if args.call.args.iter().any(|ty| ty.holds(&|ty| matches!(ty, Type::Map(..)))) {
        return Err(error::bad_call("DATATYPE_MISMATCH.HASH_MAP_TYPE", "A map cannot be hashed"));
    }
    args.map(|Rest(values): Rest<Value>| {
        values
            .iter()
            .zip(&args.call.args)
            .fold(42, |seed, (value, ty)| feed(value, ty, seed, hasher))
    })
}

fn feed(value: &Value, ty: &Type, seed: i64, hasher: Hasher) -> i64 {
    use Type::*;
    match (value, ty) {
        (Value::Null, _) => seed,
        (Value::Boolean(x), _) => hasher(&i32::from(*x).to_le_bytes(), seed),
        (Value::Whole(x), Byte | Short | Int | Date | Months(..)) => {
            hasher(&x.to_le_bytes()[..4], seed)
        }
        (Value::Whole(x), Decimal(19.., _)) => {
            // Hash the fewest bytes that hold the digits and their sign, as Java's `BigInteger`
            // gives them.
            let spare_bits = if *x < 0 { x.leading_ones() } else { x.leading_zeros() } - 1;
            hasher(&x.to_be_bytes()[spare_bits as usize / 8..], seed)
        }
        (Value::Whole(x), _) => hasher(&x.to_le_bytes()[..8], seed),
        (Value::Real(x), Float) => hasher(&(x.normal() as f32).to_le_bytes(), seed),
        (Value::Real(x), _) => hasher(&x.normal().to_le_bytes(), seed),
        (Value::Text(text), _) => hasher(text.as_bytes(), seed),
        (Value::Bytes(bytes), _) => hasher(bytes, seed),
        (Value::List(parts), Array(ty)) => {
            parts.iter().fold(seed, |seed, x| feed(x, ty, seed, hasher))
        }
        (Value::List(parts), _) => {
            let members = parts.iter().zip(ty.members().unwrap_or_default());
            members.fold(seed, |seed, (x, member)| feed(x, &member.ty, seed, hasher))
        }
    }
}

/// Computes Spark's 32-bit Murmur3. No library has it: Spark departs from the standard by mixing
/// each byte of the tail as a signed word.
pub fn murmur3(bytes: &[u8], seed: i64) -> i64 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    let mut state =
        words.chain(tail.iter().map(|&byte| byte as i8 as u32)).fold(seed as u32, |state, word| {
            let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            (state ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
    state ^= bytes.len() as u32;
    state = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
    state = (state ^ state >> 13).wrapping_mul(0xc2b2_ae35);
    ((state ^ state >> 16) as i32).into()
}

fn xxh64(bytes: &[u8], seed: i64) -> i64 {
    XxHash64::oneshot(seed as u64, bytes) as i64
}
