//! Converts between instants and local times. Skipped and repeated local times resolve as in Java.

use chrono_tz::Tz;

use super::calendar::plus_months;
use super::{DAY, combine, regions, split};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Zone {
    /// Microseconds ahead of UTC.
    Fixed(i64),
    Region(Tz),
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    /// Returns the offset from UTC at an instant, in microseconds.
    #[inline]
    pub fn offset(self, instant: i128) -> i64 {
        match self {
            Self::Fixed(offset) => offset,
            Self::Region(region) => regions::offset(region, instant),
        }
    }

    /// Converts an instant to local time.
    pub fn local(self, instant: i128) -> i128 {
        instant + i128::from(self.offset(instant))
    }

    /// Returns an instant's local date, and the microseconds since its midnight.
    #[inline]
    pub fn split(self, instant: i64) -> (i64, i64) {
        let (date, micros) = split(instant);
        if self == Self::UTC {
            return (date, micros);
        }
        let (carry, micros) = split(micros + self.offset(instant.into()));
        (date + carry, micros)
    }

    /// Converts a local time to an instant. A repeated or skipped time takes the offset from before
    /// the change.
    #[inline]
    pub fn instant(self, local: i128) -> i128 {
        let [before, after] = self.offsets_around(local);
        let is_before = before == after || self.shows(local, before) || !self.shows(local, after);
        local - i128::from(if is_before { before } else { after })
    }

    /// Works like [`instant`](Self::instant), but takes a repeated time at its second occurrence.
    pub fn later_instant(self, local: i128) -> i128 {
        let [_, after] = self.offsets_around(local);
        self.instant_at(local, after).unwrap_or_else(|| self.instant(local))
    }

    /// Converts a local time with the given offset, or returns `None` if that offset is not in
    /// force then.
    pub fn instant_at(self, local: i128, offset: i64) -> Option<i128> {
        self.shows(local, offset).then(|| local - i128::from(offset))
    }

    /// Returns a day's first instant. If the zone skips that midnight, it is the instant of the
    /// change.
    pub fn start_of_day(self, date: i64) -> i128 {
        let midnight = combine(date, 0);
        let [before, after] = self.offsets_around(midnight);
        if before >= after {
            return self.instant(midnight);
        }
        let [mut early, mut late] = [after, before].map(|offset| midnight - i128::from(offset));
        while early < late {
            let middle = early + (late - early) / 2;
            if self.local(middle) < midnight { early = middle + 1 } else { late = middle }
        }
        late
    }

    /// Adds months and days, keeping the local time of day. A repeated time keeps its offset if it
    /// can.
    pub fn plus(self, instant: i64, months: i64, days: i64) -> i128 {
        let (date, micros) = self.split(instant);
        let date = if months == 0 { date } else { plus_months(date, months) };
        let local = combine(date.saturating_add(days), micros);
        self.instant_at(local, self.offset(instant.into())).unwrap_or_else(|| self.instant(local))
    }

    /// Adds a day-time interval: its whole days on the calendar, and the rest as elapsed time.
    #[inline]
    pub fn plus_duration(self, instant: i64, micros: i64) -> i128 {
        match self {
            Self::Region(_) if micros / DAY != 0 => {
                self.plus(instant, 0, micros / DAY) + i128::from(micros % DAY)
            }
            _ => i128::from(instant) + i128::from(micros),
        }
    }

    /// Returns whether `offset` is in force at the instant to which it would convert `local`.
    fn shows(self, local: i128, offset: i64) -> bool {
        self.offset(local - i128::from(offset)) == offset
    }

    /// Returns the offsets before and after any change that is within a day of a local time.
    #[inline]
    fn offsets_around(self, local: i128) -> [i64; 2] {
        [-DAY, DAY].map(|step| self.offset(local + i128::from(step)))
    }
}
