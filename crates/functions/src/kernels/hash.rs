//! Spark's `hash` and `xxhash64`. Each value's hash is the seed for the next.

use arrow::array::ArrayRef;
use davy_error::Result;

use crate::rows::{Args, Kernels, Rest};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels =
    &[("hash", |args| hash(args, murmur3)), ("xxhash64", |args| hash(args, xxh64))];

type Hasher = fn(&[u8], i64) -> i64;

fn hash(args: &Args, hasher: Hasher) -> Result<ArrayRef> {
    if args.call.args.iter().any(|of| of.holds(&|of| matches!(of, Type::Map(..)))) {
        return Err(error::bad_call("DATATYPE_MISMATCH.HASH_MAP_TYPE", "A map cannot be hashed"));
    }
    args.map(|Rest(values): Rest<Value>| {
        values
            .iter()
            .zip(&args.call.args)
            .fold(42, |seed, (value, of)| feed(value, of, seed, hasher))
    })
}

fn feed(value: &Value, of: &Type, seed: i64, hasher: Hasher) -> i64 {
    use Type::*;
    match (value, of) {
        (Value::Null, _) => seed,
        (Value::Boolean(x), _) => hasher(&i32::from(*x).to_le_bytes(), seed),
        (Value::Whole(x), Byte | Short | Int | Date | Months(..)) => {
            hasher(&x.to_le_bytes()[..4], seed)
        }
        (Value::Whole(x), Decimal(19.., _)) => {
            // The fewest bytes that hold the digits and their sign.
            let spare_bits = if *x < 0 { x.leading_ones() } else { x.leading_zeros() } - 1;
            hasher(&x.to_be_bytes()[spare_bits as usize / 8..], seed)
        }
        (Value::Whole(x), _) => hasher(&x.to_le_bytes()[..8], seed),
        (Value::Real(x), Float) => hasher(&(x.normal() as f32).to_le_bytes(), seed),
        (Value::Real(x), _) => hasher(&x.normal().to_le_bytes(), seed),
        (Value::Text(text), _) => hasher(text.as_bytes(), seed),
        (Value::Bytes(bytes), _) => hasher(bytes, seed),
        (Value::List(parts), Array(of)) => {
            parts.iter().fold(seed, |seed, x| feed(x, of, seed, hasher))
        }
        (Value::List(parts), _) => {
            let members = parts.iter().zip(of.members().unwrap_or_default());
            members.fold(seed, |seed, (x, member)| feed(x, &member.of, seed, hasher))
        }
    }
}

/// Murmur3 for 32 bits, except that Spark mixes each byte of the tail as a signed word.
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

const P1: u64 = 0x9e37_79b1_85eb_ca87;
const P2: u64 = 0xc2b2_ae3d_27d4_eb4f;
const P3: u64 = 0x1656_67b1_9e37_79f9;
const P4: u64 = 0x85eb_ca77_c2b2_ae63;
const P5: u64 = 0x27d4_eb2f_1656_67c5;

fn xxh64(bytes: &[u8], seed: i64) -> i64 {
    let (stripes, tail) = bytes.as_chunks::<32>();
    let (words, tail) = tail.as_chunks();
    let (halves, tail) = tail.as_chunks();
    let mut state = xxh64_stripes(stripes, seed as u64).wrapping_add(bytes.len() as u64);
    for &word in words {
        state ^= xxh64_round(0, u64::from_le_bytes(word));
        state = state.rotate_left(27).wrapping_mul(P1).wrapping_add(P4);
    }
    for &half in halves {
        state ^= u64::from(u32::from_le_bytes(half)).wrapping_mul(P1);
        state = state.rotate_left(23).wrapping_mul(P2).wrapping_add(P3);
    }
    for &byte in tail {
        state = (state ^ u64::from(byte).wrapping_mul(P5)).rotate_left(11).wrapping_mul(P1);
    }
    state = (state ^ state >> 33).wrapping_mul(P2);
    state = (state ^ state >> 29).wrapping_mul(P3);
    (state ^ state >> 32) as i64
}

fn xxh64_stripes(stripes: &[[u8; 32]], seed: u64) -> u64 {
    if stripes.is_empty() {
        return seed.wrapping_add(P5);
    }
    let mut lanes =
        [P1.wrapping_add(P2), P2, 0, P1.wrapping_neg()].map(|start| start.wrapping_add(seed));
    for stripe in stripes {
        for (lane, &word) in lanes.iter_mut().zip(stripe.as_chunks().0) {
            *lane = xxh64_round(*lane, u64::from_le_bytes(word));
        }
    }
    let turned = lanes.iter().zip([1, 7, 12, 18]).map(|(lane, by)| lane.rotate_left(by));
    lanes.iter().fold(turned.fold(0, u64::wrapping_add), |state, &lane| {
        (state ^ xxh64_round(0, lane)).wrapping_mul(P1).wrapping_add(P4)
    })
}

fn xxh64_round(lane: u64, word: u64) -> u64 {
    lane.wrapping_add(word.wrapping_mul(P2)).rotate_left(31).wrapping_mul(P1)
}
