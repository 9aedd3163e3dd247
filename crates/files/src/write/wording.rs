//! How a result's values are written as text.

use arrow::array::Array;
use davy_functions::{Style, Type, Zone, text};

use super::ResultRows;

#[derive(Clone, Copy)]
pub struct Wording {
    zone: Zone,
    style: Style,
}

impl Wording {
    /// NULL has no text.
    pub fn text(self, values: &dyn Array, ty: &Type, row: usize) -> Option<String> {
        text(values, ty, row, self.style, self.zone)
    }
}

/// As Spark shows values in a session of this zone.
impl From<Zone> for Wording {
    fn from(zone: Zone) -> Self {
        Self { zone, style: Style::Show }
    }
}

impl ResultRows {
    /// Outside UTC, their timestamps are then written with offsets, and so read back exactly.
    pub fn with_offsets(self) -> Self {
        Self { wording: Wording { style: Style::Exact, ..self.wording }, ..self }
    }
}
