//! Puts ORC's timestamps together.
//!
//! A file has their seconds and their nanoseconds apart. The library's sum of those is wrong for the
//! negative nanoseconds that Arrow writes before 1970, so the seconds are also read on their own.

use davy_functions::Zone;
use davy_functions::scalar::SECOND;

use crate::read::typed::calendar;

const NANOS: i128 = 1_000_000_000;
/// 2015-01-01, from which ORC counts seconds: in UTC for an instant, or else in the writer's zone.
const EPOCH: i128 = 1_420_070_400;

/// How the timestamps of one column of a stripe are to be read.
pub struct Clock {
    pub writer: Zone,
    /// The zone in which the reading of the writer's clock is taken. `None` keeps it as a local time.
    pub reader: Option<Zone>,
    pub is_julian: bool,
}

impl Clock {
    /// Returns the nanoseconds since 1970 of a time that has `seconds` in the file, and of which the
    /// library has made the instant `sum`.
    pub fn nanos(&self, seconds: i64, sum: i128) -> Option<i128> {
        // Before 1970, writers count one second too many if there is a millisecond or more.
        let borrowed =
            |seconds: i128, nanos: i128| if seconds < 0 && nanos >= 1_000_000 { NANOS } else { 0 };
        let in_utc = i128::from(seconds) + EPOCH;
        let nanos = sum - in_utc * NANOS;
        let nanos =
            if in_utc < 0 && !(0..1_000_000).contains(&nanos) { nanos + NANOS } else { nanos };
        // The library has shifted a negative count by three bits as if it had no sign.
        let nanos = if nanos >= NANOS { nanos % (1 << 61) - (1 << 61) } else { nanos };
        let seconds = i128::from(seconds)
            + self.writer.instant(EPOCH * i128::from(SECOND)) / i128::from(SECOND);
        (nanos.abs() < NANOS).then(|| seconds * NANOS + nanos - borrowed(seconds, nanos))
    }

    /// Converts the writer's instant, in microseconds, to the value of the column.
    pub fn value(&self, instant: i64) -> Option<i64> {
        let is_old = self.is_julian && instant < calendar::ZONES_AGREE;
        let local = if is_old {
            calendar::local_time(instant, self.writer)
        } else {
            self.writer.local(instant.into())
        };
        match self.reader {
            None => local.try_into().ok(),
            // An hour that comes twice keeps its instant.
            Some(reader) if reader == self.writer && !is_old => Some(instant),
            Some(reader) => reader.instant(local).try_into().ok(),
        }
    }
}
