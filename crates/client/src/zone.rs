//! This machine's time zone, and moving Arrow's timestamps to and from a zone's clocks.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::datatypes::TimestampMicrosecondType as Micros;
use arrow::error::ArrowError;
use davy_error::{Error, Result, refuse};
use davy_functions::{NamedZone, Type, Zone, conform};

const SYSTEM_ZONE: &str = "/etc/localtime";

/// Returns the zone that `TZ` names, or else the system's.
pub fn detect() -> Result<NamedZone> {
    let variable = std::env::var_os("TZ").map(|value| value.to_string_lossy().into_owned());
    let (source, name) = match variable.as_deref().map(|value| value.trim_start_matches(':')) {
        Some("" | "UTC0") => return Ok(NamedZone::default()),
        Some(name) if name != SYSTEM_ZONE => (format!("TZ={name:?}"), name.to_owned()),
        // Without this file, every program on the machine keeps UTC.
        _ if !Path::new(SYSTEM_ZONE).exists() => return Ok(NamedZone::default()),
        _ => (SYSTEM_ZONE.to_owned(), iana_time_zone::get_timezone().unwrap_or_default()),
    };
    let name = name.rsplit("zoneinfo/").next().unwrap_or_default().trim_start_matches("posix/");
    // Only a region will do: in `TZ`, an offset such as `UTC+3` has the opposite sign to Spark's.
    if Zone::region(name).is_none() {
        refuse!(
            "this machine's time zone is unknown, as {source} names no region; give one such as \
             Europe/Paris or UTC in TZ, with --time-zone, or as spark.sql.session.timeZone"
        );
    }
    named(name)
}

pub fn named(name: &str) -> Result<NamedZone> {
    NamedZone::new(name)
}

/// Replaces each `TIMESTAMP` in the values by the `TIMESTAMP_NTZ` that the zone's clocks show.
pub fn to_clocks(values: &ArrayRef, zone: Zone) -> Result<ArrayRef> {
    retimed(values, None, zone)
}

/// Replaces each time that has no zone by an instant, where `to` has a `TIMESTAMP`. As in
/// PySpark's reading of pandas, a time that the clocks repeat is taken at its second showing.
pub fn from_clocks(values: &ArrayRef, to: &Type, zone: Zone) -> Result<ArrayRef> {
    retimed(values, Some(to), zone)
}

fn retimed(values: &ArrayRef, to: Option<&Type>, zone: Zone) -> Result<ArrayRef> {
    let Some(from) = Type::from_arrow(values.data_type()) else { return Ok(values.clone()) };
    let changed = if to.is_some() { Type::TimestampNtz } else { Type::Timestamp };
    if !from.holds(&|part| *part == changed) {
        return Ok(values.clone());
    }
    let values = conform(values, &from.exported()).map_err(|e| Error::query(e.to_string()))?;
    let part = |values: &ArrayRef, at: usize| {
        let to = to.map(|to| match to {
            Type::Array(element) => element,
            Type::Map(key, value) => &**[key, value][at.min(1)],
            _ => to.members().and_then(|all| all.get(at)).map_or(&Type::Void, |member| &member.ty),
        });
        retimed(values, to, zone)
    };
    let retyped = |field: &arrow::datatypes::Field, values: &dyn Array| {
        Arc::new(field.clone().with_data_type(values.data_type().clone()))
    };
    let members = |record: &StructArray| -> Result<StructArray> {
        let columns = record.columns().iter().enumerate().map(|(at, column)| part(column, at));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let fields = record.fields().iter().zip(&columns).map(|(field, new)| retyped(field, new));
        Ok(StructArray::try_new(fields.collect(), columns, record.nulls().cloned())?)
    };
    let moved = |by: fn(Zone, i128) -> i128| {
        values.as_primitive::<Micros>().try_unary::<_, Micros, _>(|time| {
            i64::try_from(by(zone, time.into()))
                .map_err(|_| ArrowError::ArithmeticOverflow("a timestamp is out of range".into()))
        })
    };
    Ok(match (&from, to) {
        (Type::Timestamp, None) => Arc::new(moved(Zone::local)?),
        (Type::TimestampNtz, Some(Type::Timestamp)) => {
            Arc::new(moved(Zone::later_instant)?.with_timezone("UTC"))
        }
        (Type::Struct(_), _) => Arc::new(members(values.as_struct())?),
        (Type::Array(_), _) => {
            let (field, offsets, elements, nulls) = values.as_list::<i32>().clone().into_parts();
            let elements = part(&elements, 0)?;
            Arc::new(ListArray::try_new(retyped(&field, &elements), offsets, elements, nulls)?)
        }
        (Type::Map(..), _) => {
            let (field, offsets, entries, nulls, sorted) = values.as_map().clone().into_parts();
            let entries = members(&entries)?;
            Arc::new(MapArray::try_new(retyped(&field, &entries), offsets, entries, nulls, sorted)?)
        }
        _ => values,
    })
}
