//! The offsets of regions, from the IANA database.

use std::cell::Cell;

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{Tz, TzOffset};

use super::calendar::{Civil, first_day};
use super::{DAY, SECOND, split};

/// The last year for which the database lists changes of the clocks.
const LAST_YEAR: i64 = 2099;
/// A span is 2^38 microseconds, about three days. No region's clocks change twice within one.
const SPAN_BITS: u32 = 38;
/// Enough for the spans of 70 years.
const REMEMBERED: usize = 8192;

/// A region, the number of a span, and its offset in seconds if that holds throughout.
type Span = (Tz, i32, Option<i32>);

thread_local! {
    /// A search of the database takes longer than most kernels do.
    static SPANS: Box<[Cell<Option<Span>>]> = vec![Cell::new(None); REMEMBERED].into();
}

/// The microseconds by which a region's clocks are ahead of UTC at an instant.
pub fn offset(region: Tz, instant: i128) -> i64 {
    let searched = |instant| rule(region, instant).fix().local_minus_utc();
    let span = (instant.clamp(i64::MIN.into(), i64::MAX.into()) >> SPAN_BITS) as i32;
    let throughout = SPANS.with(|spans| {
        let slot = &spans[span as usize % REMEMBERED];
        match slot.get() {
            Some((known, number, offset)) if (known, number) == (region, span) => offset,
            _ => {
                let [first, next] = [span, span + 1].map(|n| searched(i128::from(n) << SPAN_BITS));
                let offset = (first == next).then_some(first);
                slot.set(Some((region, span, offset)));
                offset
            }
        }
    });
    i64::from(throughout.unwrap_or_else(|| searched(instant))) * SECOND
}

/// The database's entry for an instant.
pub fn rule(region: Tz, instant: i128) -> TzOffset {
    let (date, micros) = split(instant.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    let listed = DateTime::from_timestamp(listed_date(date) * (DAY / SECOND) + micros / SECOND, 0);
    region.offset_from_utc_datetime(&listed.unwrap_or_default().naive_utc())
}

/// A date within the database on which the same rules hold. Its last rules go on for ever, so a
/// later year is like a listed one that has the same length and starts on the same weekday.
fn listed_date(date: i64) -> i64 {
    if date < first_day(LAST_YEAR + 1, 1) {
        return date.max(first_day(1, 1));
    }
    let year = Civil::from_date(date).year;
    let shape = |year| (first_day(year, 1).rem_euclid(7), first_day(year, 3).rem_euclid(7));
    let twin = (LAST_YEAR - 28..=LAST_YEAR).rfind(|&twin| shape(twin) == shape(year));
    date - first_day(year, 1) + first_day(twin.unwrap_or(LAST_YEAR), 1)
}
