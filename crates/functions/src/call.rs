//! A call of a kernel, as plans carry it.

use serde::{Deserialize, Serialize};

use crate::{NamedZone, Type, Zone};

/// A kernel, for particular types.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub args: Vec<Type>,
    pub returns: Type,
    pub lenient: bool,
    /// Whose clocks give a timestamp its date and its time of day.
    #[serde(default, skip_serializing_if = "NamedZone::is_default")]
    pub zone: NamedZone,
}

impl Call {
    /// A call that is not lenient, in UTC.
    pub fn new(name: &str, args: Vec<Type>, returns: Type) -> Self {
        Self { name: name.to_owned(), args, returns, lenient: false, zone: NamedZone::default() }
    }

    /// The call in a session's zone. One that the zone cannot affect stays the same in all zones,
    /// and so does a call of `TIMESTAMP_NTZ` values alone, which kernels treat as times in UTC.
    pub fn in_zone(self, zone: &NamedZone) -> Self {
        let holds_instants = |ty: &Type| ty.holds(&|part| *part == Type::Timestamp);
        let is_affected = match self.name.as_str() {
            // A pattern can write the zone's name.
            "date_format" => self.args.iter().any(holds_instants),
            _ if zone.zone() == Zone::UTC => false,
            "sequence" if self.args.first() == Some(&Type::Date) => true,
            _ => self.args.iter().chain([&self.returns]).any(holds_instants),
        };
        if is_affected { Self { zone: zone.clone(), ..self } } else { self }
    }
}
