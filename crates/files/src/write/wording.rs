//! Formats a result's values as text.

use arrow::array::Array;
use davy_functions::{Style, Type, Zone, text};

use super::ResultRows;

/// The time zone and the style in which values are formatted.
#[derive(Clone, Copy)]
pub struct Wording {
    zone: Zone,
    style: Style,
}

impl Wording {
    /// Formats one value, or returns `None` if it is NULL.
    pub fn text(self, values: &dyn Array, ty: &Type, row: usize) -> Option<String> {
        text(values, ty, row, self.style, self.zone)
    }
}

/// Formats values as Spark shows them in a session with this time zone.
impl From<Zone> for Wording {
    fn from(zone: Zone) -> Self {
        Self { zone, style: Style::Show }
    }
}

impl ResultRows {
    /// Makes timestamps carry their offsets, unless the zone is UTC, so that they read back
    /// exactly.
    pub fn with_offsets(self) -> Self {
        Self { wording: Wording { style: Style::Exact, ..self.wording }, ..self }
    }
}
