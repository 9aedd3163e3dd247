//! The offsets of regions, from the IANA database.

use std::cell::Cell;

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{Tz, TzOffset};

use super::calendar::{Civil, first_day};
use super::{DAY, SECOND, split};

/// The last year for which the database lists changes of offset.
const LAST_YEAR: i64 = 2099;
/// Offsets are cached by spans of 2^38 microseconds, about three days. No region's offset changes
/// twice within one span.
const SPAN_BITS: u32 = 38;
/// The size of the cache: enough for the spans of 70 years.
const REMEMBERED: usize = 8192;

/// A cache entry: a region, a span's number, and the offset in seconds if it holds for the whole
/// span.
type Span = (Tz, i32, Option<i32>);

thread_local! {
    /// Caches offsets, because a search of the database takes longer than most kernels do.
    static SPANS: Box<[Cell<Option<Span>>]> = vec![Cell::new(None); REMEMBERED].into();
}

/// Returns a region's offset from UTC at an instant, in microseconds.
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

/// Returns the database's entry for an instant.
pub fn rule(region: Tz, instant: i128) -> TzOffset {
    let (date, micros) = split(instant.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    let listed = DateTime::from_timestamp(listed_date(date) * (DAY / SECOND) + micros / SECOND, 0);
    region.offset_from_utc_datetime(&listed.unwrap_or_default().naive_utc())
}

/// Returns a date within the database on which the same rules hold as on `date`. The last rules go
/// on for ever, so a later year maps to a listed one that has the same length and starts on the
/// same weekday.
fn listed_date(date: i64) -> i64 {
    if date < first_day(LAST_YEAR + 1, 1) {
        return date.max(first_day(1, 1));
    }
    let year = Civil::from_date(date).year;
    let shape = |year| (first_day(year, 1).rem_euclid(7), first_day(year, 3).rem_euclid(7));
    let twin = (LAST_YEAR - 28..=LAST_YEAR).rfind(|&twin| shape(twin) == shape(year));
    date - first_day(year, 1) + first_day(twin.unwrap_or(LAST_YEAR), 1)
}
