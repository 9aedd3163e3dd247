//! Ciphertexts compare as their values do, for every type, and nothing else decrypts.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::*;
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Float64Type, TimeUnit};
use davy_exposed::{Cipher, Domain, Forged, SchemeKind};

const SAMPLES: usize = 120;

fn random(seed: &str) -> impl Iterator<Item = i128> + use<> {
    let mut stream = blake3::Hasher::new().update(seed.as_bytes()).finalize_xof();
    std::iter::repeat_with(move || {
        let mut bytes = [0; 16];
        stream.fill(&mut bytes);
        i128::from_le_bytes(bytes)
    })
}

fn cipher(kind: SchemeKind, of: &DataType, shares: bool, seed: &str) -> Cipher {
    let domain = Domain::new(of, kind, shares).expect("the kind takes the type");
    Cipher::new(kind, domain, blake3::hash(seed.as_bytes()).as_bytes())
}

fn encrypt(cipher: &Cipher, values: &dyn Array) -> BinaryArray {
    cast(&cipher.encrypt(values).unwrap(), &Binary).unwrap().as_binary().clone()
}

/// The ends of the range, values of every magnitude with their neighbours, repeats and NULL.
fn numbers(least: i128, most: i128) -> Vec<Option<i128>> {
    let drawn = random(&most.to_string()).take(SAMPLES / 2).map(|x| (x % most) >> (x & 31));
    let all = [least, least + 1, -1, 0, 0, 1, most - 1, most].into_iter();
    all.chain(drawn.flat_map(|x| [x, x + 1])).map(Some).chain([None, None]).collect()
}

fn ordered_arrays() -> Vec<ArrayRef> {
    let integers = [
        (Int8, 8),
        (Int16, 16),
        (Int32, 32),
        (Int64, 64),
        (Date32, 32),
        (Timestamp(TimeUnit::Microsecond, Some("UTC".into())), 64),
        (Timestamp(TimeUnit::Microsecond, None), 64),
    ];
    let integers = integers.into_iter().map(|(of, bits)| {
        let values = numbers(-1 << (bits - 1), (1 << (bits - 1)) - 1);
        let values: Int64Array = values.into_iter().map(|x| x.map(|x| x as i64)).collect();
        cast(&values, &of).unwrap()
    });
    let decimals = [(1, 0), (9, 2), (10, 2), (18, 18), (19, 0), (38, 10)].map(|(digits, scale)| {
        let most = 10_i128.pow(digits.into()) - 1;
        let values = Decimal128Array::from(numbers(-most, most));
        Arc::new(values.with_precision_and_scale(digits, scale).unwrap()) as ArrayRef
    });
    integers.chain(decimals).collect()
}

fn unordered_arrays() -> Vec<ArrayRef> {
    let given = ["", "", "a", "A", "a ", "a\0", "\u{e9}", "e\u{301}", "東京", "🐧", "\u{80}"];
    let drawn = random("text").take(SAMPLES).map(|x| {
        let letter = |at| char::from_u32((x >> at) as u32 % 0x1_0000).unwrap_or('?');
        (0..x & 15).map(letter).collect::<String>()
    });
    let texts = given.map(String::from).into_iter().chain(drawn).map(Some).chain([None]);
    let bytes: [&[u8]; 7] = [&[], &[0], &[0, 0], &[0x80], &[0x80, 0], &[7; 15], &[7; 16]];
    vec![
        Arc::new(texts.collect::<StringViewArray>()),
        Arc::new(bytes.into_iter().map(Some).chain([None]).collect::<BinaryArray>()),
        Arc::new(BooleanArray::from(vec![Some(true), Some(false), None, Some(true)])),
    ]
}

/// Calls `check` for each pair of values, with their order and their ciphertexts'.
fn each_pair(kind: SchemeKind, values: &ArrayRef, check: impl Fn(Ordering, Ordering) -> bool) {
    let plain = make_comparator(values, values, SortOptions::default()).unwrap();
    for (shares, seed) in [(false, "a"), (false, "b"), (true, "c")] {
        let cipher = cipher(kind, values.data_type(), shares, seed);
        let hidden = encrypt(&cipher, values);
        assert_eq!(&cipher.decrypt(&hidden).unwrap(), values, "{cipher:?}");
        let hidden: Vec<_> = hidden.iter().collect();
        for (a, b) in (0..values.len()).flat_map(|a| (0..values.len()).map(move |b| (a, b))) {
            assert!(check(plain(a, b), hidden[a].cmp(&hidden[b])), "{cipher:?}: rows {a}, {b}");
        }
    }
}

#[test]
fn order_is_kept() {
    for values in ordered_arrays() {
        each_pair(SchemeKind::Order, &values, |plain, hidden| plain == hidden);
    }
}

#[test]
fn equality_is_kept() {
    for values in ordered_arrays().into_iter().chain(unordered_arrays()) {
        each_pair(SchemeKind::Equality, &values, |plain, hidden| plain.is_eq() == hidden.is_eq());
    }
}

/// Among this many prefixes every pad occurs, the largest too.
#[test]
fn no_pad_wraps_around() {
    let all = Int16Array::from_iter_values(i16::MIN..=i16::MAX);
    let hidden = encrypt(&cipher(SchemeKind::Order, &Int16, false, "a"), &all);
    assert!(hidden.iter().is_sorted_by(|a, b| a < b));
    assert!(hidden.value_data().contains(&255));
}

#[test]
fn there_is_one_zero_and_one_nan() {
    let values = [0.0, -0.0, f64::NAN, -f64::NAN, 1.5, -1.5, f64::INFINITY, f64::NEG_INFINITY];
    for of in [Float32, Float64] {
        let cipher = cipher(SchemeKind::Equality, &of, false, "a");
        let hidden = encrypt(&cipher, &cast(&Float64Array::from(values.to_vec()), &of).unwrap());
        let first = |ciphertext| hidden.iter().position(|other| other == ciphertext).unwrap();
        assert_eq!(hidden.iter().map(first).collect::<Vec<_>>(), [0, 0, 2, 2, 4, 5, 6, 7]);
        let back = cast(&cipher.decrypt(&hidden).unwrap(), &Float64).unwrap();
        let back = back.as_primitive::<Float64Type>().values();
        assert!(back[1].is_sign_positive() && back[3].is_nan() && back[4..] == values[4..]);
    }
}

#[test]
fn a_shared_key_joins_narrow_types_to_wide_ones() {
    for kind in SchemeKind::ALL {
        let [narrow, wide] = [Int8, Int64].map(|of| cipher(kind, &of, true, "a"));
        let hidden = encrypt(&wide, &Int64Array::from(vec![-128, 127, 128]));
        assert_eq!(encrypt(&narrow, &Int8Array::from(vec![-128, 127])), hidden.slice(0, 2));
        assert_eq!(narrow.decrypt(&hidden).unwrap_err(), Forged);
    }
}

#[test]
fn a_string_shows_its_length_only_roughly() {
    let texts: StringViewArray =
        [0, 15, 16, 31].map(|len| Some("x".repeat(len))).into_iter().collect();
    let hidden = encrypt(&cipher(SchemeKind::Equality, &Utf8View, false, "a"), &texts);
    assert_eq!(hidden.iter().flatten().map(<[u8]>::len).collect::<Vec<_>>(), [32, 32, 48, 48]);
}

#[test]
fn only_a_columns_own_ciphertexts_decrypt() {
    for kind in SchemeKind::ALL {
        let [own, other] = ["a", "b"].map(|seed| cipher(kind, &Int32, false, seed));
        let value = Int32Array::from(vec![42]);
        let good = encrypt(&own, &value).value(0).to_vec();
        let mut forgeries = vec![encrypt(&other, &value).value(0).to_vec(), vec![0; 1000]];
        forgeries.extend((0..good.len()).map(|len| good[..len].to_vec()));
        forgeries.extend((0..good.len()).map(|at| {
            let mut changed = good.clone();
            changed[at] ^= 0x40;
            changed
        }));
        for forgery in forgeries {
            assert_eq!(own.decrypt([Some(&forgery[..])]).unwrap_err(), Forged, "{kind}");
        }
    }
}

#[test]
fn order_is_only_for_exact_numbers_and_times() {
    for of in [Boolean, Float64, Utf8View, Binary] {
        assert_eq!(Domain::new(&of, SchemeKind::Order, false), None);
    }
    assert_eq!(Domain::new(&DataType::new_list(Int32, true), SchemeKind::Equality, false), None);
}
