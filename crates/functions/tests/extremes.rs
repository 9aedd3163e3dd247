//! Runs the kernels that do arithmetic on every combination of their arguments' extreme values.
//! Each must give a result or a query's error. An unchecked overflow would panic instead.

use std::sync::Arc;

use arrow::array::{
    ArrayData, ArrayRef, Float64Array, Int32Array, ListArray, StringViewArray, make_array,
};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field};
use davy_error::Kind;
use davy_functions::Type::{
    Boolean, Byte, Date, Decimal, Double, Float, Int, Long, Short, String as Text, Timestamp,
    TimestampNtz,
};
use davy_functions::{Call, Cell, Member, NamedZone, Type, conform};

const MONTHS: Type = Type::MONTHS;
const DURATION: Type = Type::DURATION;

/// Texts that kernels read as the largest numbers, dates and intervals, or as units.
const TEXTS: [&str; 12] = [
    "",
    "aé",
    "YEAR",
    "WEEK",
    "MICROSECOND",
    "-9223372036854775808",
    "9e9999999999",
    "-9e-9999999999",
    "0x1p-999999999",
    "-9999999-01-01",
    "+999999-12-31 23:59:59.999999-18:00",
    "-999999999999999999 23:59:59.999999999",
];

/// Returns the extreme values of a type, each as an array of one row.
fn extremes(ty: &Type) -> Vec<ArrayRef> {
    let whole = |value: i128| {
        let bytes = Buffer::from_slice_ref([value]);
        make_array(ArrayData::builder(ty.arrow()).len(1).add_buffer(bytes).build().unwrap())
    };
    let converted = |array: ArrayRef| conform(&array, &ty.arrow()).unwrap();
    match ty {
        Text => TEXTS.map(|text| Arc::new(StringViewArray::from(vec![text])) as _).into(),
        Float | Double => [f64::MIN, -1e19, 5e-324, 0.0, 9.5, f64::INFINITY, f64::NAN]
            .map(|value| converted(Arc::new(Float64Array::from(vec![value]))))
            .into(),
        Boolean => [0, 1].map(|value| converted(Arc::new(Int32Array::from(vec![value])))).into(),
        Type::Array(_) => {
            let field = Field::new_list_field(DataType::Int32, true).into();
            let values = Arc::new(Int32Array::from(vec![i32::MIN, i32::MAX]));
            vec![Arc::new(ListArray::new(field, OffsetBuffer::from_lengths([2]), values, None))]
        }
        _ => {
            let (least, greatest) = Cell::range(ty).unwrap();
            [least, -1, 0, 1, greatest].map(whole).into()
        }
    }
}

/// Calls a kernel with every combination of extreme values, in UTC and in a zone with summer time.
fn check(names: &str, args: &[Type], returns: &Type) {
    let mut rows = vec![vec![]];
    for values in args.iter().map(extremes) {
        let extended = |row: &Vec<ArrayRef>| {
            Vec::from_iter(
                values.iter().map(|value| [&row[..], std::slice::from_ref(value)].concat()),
            )
        };
        rows = rows.iter().flat_map(extended).collect();
    }
    for name in names.split(' ') {
        let mut answered = false;
        for zone in ["UTC", "Europe/Paris"].map(|zone| NamedZone::new(zone).unwrap()) {
            let call = Call::new(name, args.to_vec(), returns.clone()).in_zone(&zone);
            for row in &rows {
                match call.run(row, 1) {
                    Ok(_) => answered = true,
                    Err(error) => assert!(!error.is(Kind::Bug), "{call:?} of {row:?}: {error}"),
                }
            }
        }
        assert!(answered, "{name} of {args:?} never gave a result");
    }
}

#[test]
fn numbers() {
    for ty in [Byte, Short, Int, Long, Decimal(38, 0), Decimal(38, 38), Decimal(18, 2), Double] {
        check("add subtract multiply remainder pmod", &[ty.clone(), ty.clone()], &ty);
        check("negative abs", std::slice::from_ref(&ty), &ty);
        check("round bround ceil_to floor_to", &[ty.clone(), Int], &ty);
        check("hash xxhash64", &[ty.clone(), ty.clone()], &Long);
        check("format_number", &[ty, Short], &Text);
    }
    check("divide", &[Decimal(38, 0), Decimal(38, 38)], &Decimal(38, 6));
    check("div", &[Decimal(38, 0), Decimal(38, 38)], &Long);
    check("div", &[Long, Long], &Long);
    check("ceil floor", &[Double], &Long);
    check("shiftleft shiftright shiftrightunsigned bit_get", &[Long, Int], &Long);
    check("factorial", &[Int], &Long);
    check("width_bucket", &[Double, Double, Double, Long], &Long);
    check("conv", &[Text, Int, Int], &Text);
}

#[test]
fn casts() {
    let types = [
        Byte,
        Int,
        Long,
        Float,
        Double,
        Decimal(38, 0),
        Decimal(38, 38),
        Date,
        Timestamp,
        TimestampNtz,
        MONTHS,
        DURATION,
        Text,
    ];
    for from in &types {
        for to in types.iter().filter(|to| davy_functions::castable(from, to)) {
            let lenient =
                Call { lenient: true, ..Call::new("cast", vec![from.clone()], to.clone()) };
            for value in extremes(from) {
                let cast = lenient.clone().in_zone(&NamedZone::new("Europe/Paris").unwrap());
                if let Err(error) = cast.run(std::slice::from_ref(&value), 1) {
                    assert!(error.is(Kind::Unsupported), "{value:?} to {to}: {error}");
                }
            }
        }
    }
}

#[test]
fn dates_and_times() {
    check("year quarter month day dayofyear dayofweek weekofyear yearofweek", &[Date], &Int);
    check("date_add date_sub add_months", &[Date, Int], &Date);
    check("last_day", &[Date], &Date);
    check("trunc", &[Date, Text], &Date);
    check("date_difference", &[Date, Date], &DURATION);
    check("make_date", &[Int, Int, Int], &Date);
    check("hour minute second", &[Timestamp], &Int);
    check("date_trunc", &[Text, Timestamp], &Timestamp);
    check("plus_interval", &[Timestamp, MONTHS], &Timestamp);
    check("plus_interval", &[Timestamp, DURATION], &Timestamp);
    check("timestamp_difference", &[Timestamp, Timestamp], &DURATION);
    check("timestampadd", &[Text, Long, Timestamp], &Timestamp);
    check("timestampdiff", &[Text, Timestamp, Timestamp], &Long);
    check("months_between", &[Timestamp, Timestamp, Boolean], &Double);
    check("from_count", &[Long, Long], &Timestamp);
    check("count_of", &[Timestamp, Long], &Long);
    check("timestamp_seconds", &[Decimal(38, 0)], &Timestamp);
    check("make_timestamp", &[Int, Int, Int, Int, Int, Decimal(16, 6)], &TimestampNtz);
    check("make_ym_interval", &[Int, Int], &MONTHS);
    check("make_dt_interval", &[Int, Int, Int, Decimal(18, 6)], &DURATION);
    for factor in [Long, Decimal(38, 0), Double] {
        check("multiply divide", &[DURATION, factor], &DURATION);
    }
    let window = Type::Struct(["start", "end"].map(|name| Member::new(name, Timestamp)).into());
    check("time_windows", &[Timestamp, Long, Long, Long], &Type::array(window));
}

#[test]
fn strings_and_arrays() {
    let ints = Type::array(Int);
    check("substring", &[Text, Int, Int], &Text);
    check("right", &[Text, Int], &Text);
    check("overlay", &[Text, Text, Int, Int], &Text);
    check("lpad rpad", &[Text, Short, Text], &Text);
    check("substring_index split_part", &[Text, Text, Int], &Text);
    check("locate levenshtein", &[Text, Text, Int], &Int);
    check("elt", &[Int, Text], &Text);
    check("get element_at try_element_at", &[ints.clone(), Int], &Int);
    check("slice array_insert", &[ints.clone(), Int, Int], &ints);
    check("array_repeat", &[Int, Int], &ints);
    check("sequence", &[Long, Long, Long], &Type::array(Long));
    check("sequence", &[Timestamp, Timestamp, DURATION], &Type::array(Timestamp));
}
