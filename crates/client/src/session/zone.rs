//! The session's time zone.

use davy_error::{Error, Result};
use davy_files::read::ReadOptions;
use davy_functions::NamedZone;
use davy_syntax::ZoneChoice;

use super::Session;
use crate::zone;

/// The sources of the session's zone, in order of precedence.
pub(super) struct Zones {
    /// From `SET TIME ZONE` or `spark.sql.session.timeZone`.
    chosen: Option<NamedZone>,
    /// From the setting `davy.time_zone`.
    configured: Option<NamedZone>,
    /// The machine's, when the session began. An error matters only once the zone is needed.
    machine: Result<NamedZone, String>,
}

impl Zones {
    pub fn new() -> Self {
        let machine = zone::detect().map_err(|error| error.to_string());
        Self { chosen: None, configured: None, machine }
    }
}

impl Session {
    pub fn time_zone(&self) -> Result<NamedZone> {
        let Zones { chosen, configured, machine } = &self.zones;
        let given = chosen.as_ref().or(configured.as_ref());
        given.cloned().map_or_else(|| machine.clone().map_err(Error::query), Ok)
    }

    /// Gives a reader the session's zone, and the one that Spark's JVM would have.
    pub(super) fn in_zones(&self, options: &ReadOptions) -> Result<ReadOptions> {
        let (session, Zones { configured, machine, .. }) = (self.time_zone()?, &self.zones);
        let machine = configured.as_ref().or(machine.as_ref().ok()).unwrap_or(&session).zone();
        Ok(options.in_zone(session, machine))
    }

    /// Sets the zone that holds while the program has chosen none. `None` is the machine's.
    pub(super) fn configure_time_zone(&mut self, name: Option<&str>) -> Result<()> {
        self.zones.configured = name.map(zone::named).transpose()?;
        Ok(())
    }

    /// Sets the zone of later queries. Existing relations keep the zone that they were made in.
    pub fn set_time_zone(&mut self, choice: &ZoneChoice) -> Result<()> {
        self.zones.chosen = match choice {
            ZoneChoice::Named(name) => Some(zone::named(name)?),
            ZoneChoice::Machine => Some(self.zones.machine.clone().map_err(Error::query)?),
            ZoneChoice::Default => None,
            ZoneChoice::Unchanged => return Ok(()),
        };
        Ok(())
    }
}
