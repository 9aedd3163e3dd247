//! Converts a file's times that have no offset to instants, in the session's time zone.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use davy_control::Notices;
use davy_functions::{NamedZone, Zone};

/// A time zone, and a record of how it was used, for the notices. Clones share the record.
#[derive(Debug, Clone, Default)]
pub struct Clocks {
    zone: NamedZone,
    /// The zone that Spark's JVM would have, on which its old calendar and ORC depend.
    machine: Option<Zone>,
    were_read: Arc<AtomicBool>,
    skipped_a_time: Arc<AtomicBool>,
}

impl Clocks {
    pub fn new(zone: NamedZone, machine: Zone) -> Self {
        Self { zone, machine: Some(machine), ..Self::default() }
    }

    pub(super) fn zone(&self) -> Zone {
        self.zone.zone()
    }

    pub(super) fn machine(&self) -> Zone {
        self.machine.unwrap_or(self.zone())
    }

    /// Converts a local time to an instant. Both are in microseconds since 1970.
    pub(super) fn instant(&self, local: i64) -> Option<i64> {
        let (zone, local) = (self.zone.zone(), i128::from(local));
        let instant = zone.instant(local);
        // Write the flag only once, so that parsing threads do not contend for its cache line.
        if !self.were_read.load(Relaxed) {
            self.were_read.store(true, Relaxed);
        }
        if zone.local(instant) != local {
            self.skipped_a_time.store(true, Relaxed);
        }
        instant.try_into().ok()
    }

    /// Adds notices if any time was read in this zone, or fell in an hour that the zone skips.
    pub(super) fn tell(&self, notices: &Notices) {
        let name = self.zone.name();
        if self.were_read.load(Relaxed) {
            notices.add(format!(
                "times without an offset were read in the time zone {name}; for another, give \
                 --time-zone"
            ));
        }
        if self.skipped_a_time.load(Relaxed) {
            notices.add(format!(
                "the clocks of {name} skip some of these times, which were moved forward as in \
                 Spark; the files may be from another time zone"
            ));
        }
    }
}
