//! Bounds keep Spark's order, have one length for each form, and are ignored if malformed.

use davy_sealed::statistics::{Bound, ColumnStats, Form};

const FORMS: [Form; 5] = [Form::Whole(1), Form::Whole(4), Form::Whole(16), Form::Real, Form::Text];

fn stored(form: Form, range: Option<(Bound, Bound)>) -> ColumnStats {
    ColumnStats::default().with_range(form, range)
}

/// Returns values around the length at which a bound is cut, in order.
fn texts() -> Vec<Vec<u8>> {
    let mut texts = Vec::new();
    for fill in [0, b'a', 0xff] {
        for len in [0, 1, 29, 30, 31, 32, 40] {
            for end in [&[][..], &[0], &[1], &[0, 0], b"a", &[0xff], &[0xff, 0xff]] {
                texts.push([&vec![fill; len], end].concat());
            }
        }
    }
    texts.sort();
    texts.dedup();
    texts
}

#[test]
fn strings_keep_their_order_and_share_a_place_only_if_it_says_so() {
    for pair in texts().windows(2) {
        let [lower, upper] = [&pair[0], &pair[1]].map(|text| Bound::text(text));
        assert!(lower < upper || lower == upper && !lower.is_exact(), "{pair:?}");
        assert_eq!(lower.is_exact(), pair[0].len() < 32);
    }
}

#[test]
fn a_prefix_covers_every_string_that_starts_with_it() {
    let texts = texts();
    for prefix in &texts {
        let (lower, upper) = Bound::starting_with(prefix);
        for text in &texts {
            let is_covered = (lower..=upper).contains(&Bound::text(text));
            assert!(is_covered == text.starts_with(prefix) || is_covered && prefix.len() > 31);
        }
    }
}

#[test]
fn doubles_have_sparks_order() {
    let rising = [f64::NEG_INFINITY, -2.0, -1.0, -5e-324, 0.0, 5e-324, f64::INFINITY, f64::NAN];
    for pair in rising.map(Bound::real).windows(2) {
        assert!(pair[0] < pair[1]);
        let range = Some((pair[0], pair[1]));
        assert_eq!(stored(Form::Real, range).range(Form::Real), range);
    }
    assert_eq!(Bound::real(-0.0), Bound::real(0.0));
    assert_eq!(Bound::real(f64::from_bits(u64::MAX)), Bound::real(f64::NAN));
}

#[test]
fn integers_come_back_from_each_width() {
    let ends = [
        (Form::Integer, i64::MIN.into(), i64::MAX.into()),
        (Form::Whole(1), 0, 1),
        (Form::Whole(4), i32::MIN.into(), -1),
        (Form::Whole(16), i128::MIN, i128::MAX),
    ];
    for (form, lower, upper) in ends {
        let range = Some((Bound::Whole(lower), Bound::Whole(upper)));
        assert_eq!(stored(form, range).range(form), range);
    }
}

#[test]
fn absent_bounds_take_as_many_bytes_as_any_others() {
    assert_eq!(FORMS.map(|form| stored(form, None).bounds.len()), [2, 8, 32, 16, 64]);
    assert_eq!(FORMS.map(|form| stored(form, None).range(form)), [None; 5]);
    for text in texts() {
        let range = Some((Bound::text(b""), Bound::text(&text)));
        assert_eq!(stored(Form::Text, range).bounds.len(), 64);
    }
}

#[test]
fn malformed_bounds_are_no_bounds() {
    for form in FORMS {
        let right = stored(form, None).bounds.len();
        for len in 0..100 {
            let stats = ColumnStats { bounds: vec![1; len], ..ColumnStats::default() };
            assert_eq!(stats.range(form).is_some(), len == right, "{form:?} {len}");
        }
    }
    for (min, max) in [(Some(2), Some(1)), (Some(1), None), (None, Some(1))] {
        assert_eq!(ColumnStats { min, max, ..ColumnStats::default() }.range(Form::Integer), None);
    }
}
