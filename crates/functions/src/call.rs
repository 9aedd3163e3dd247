//! A call of a kernel, as plans carry it.

use serde::{Deserialize, Serialize};

use crate::{NamedZone, Type, Zone};

/// A kernel's name, with the types that the analyzer chose for its arguments and its result. If
/// `lenient` is set, a row with a bad value gives NULL instead of an error, as in `try_add`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub args: Vec<Type>,
    pub returns: Type,
    pub lenient: bool,
    /// Whether a row gives NULL for any failure at all, even a bug. Whether a joint job fails must
    /// not depend on a hidden row.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_total: bool,
    /// The session's time zone, in which a timestamp gets its date and its time of day.
    #[serde(default, skip_serializing_if = "NamedZone::is_default")]
    pub zone: NamedZone,
}

impl Call {
    /// Makes a call in UTC that is not lenient.
    pub fn new(name: &str, args: Vec<Type>, returns: Type) -> Self {
        let (name, zone) = (name.to_owned(), NamedZone::default());
        Self { name, args, returns, lenient: false, is_total: false, zone }
    }

    /// Sets the session's zone, if the zone can affect the result. Other calls stay equal in all
    /// zones. That includes calls on `TIMESTAMP_NTZ` values alone, which kernels treat as times in
    /// UTC.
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
