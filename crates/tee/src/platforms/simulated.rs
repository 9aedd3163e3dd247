//! An ordinary process, and the unsigned evidence that any environment without hardware gives.

use std::io;
use std::path::Path;

use davy_attest::{CodeDigest, Measurement, Platform, simulated_quote};
use davy_sealed::keys::OwnerId;

use crate::device::{Device, Quote};
use crate::environment::Environment;

pub(super) struct Process;

impl Environment for Process {
    /// Never uses hardware: a confidential VM's measurement says nothing about one of its processes.
    fn device(&self) -> io::Result<Option<Box<dyn Device>>> {
        Ok(None)
    }
}

pub(crate) struct SimulatedDevice(Measurement);

impl SimulatedDevice {
    pub fn new(program: &Path, measured: &[OwnerId]) -> io::Result<Self> {
        let measured = measured.iter().map(|owner| owner.0);
        Ok(Self(Measurement::simulated(CodeDigest::from_file(program)?, measured)))
    }
}

impl Device for SimulatedDevice {
    fn platform(&self) -> Platform {
        Platform::Simulated
    }

    fn quote(&mut self, report_data: &[u8; 64]) -> io::Result<Quote> {
        Ok(Quote { bytes: simulated_quote(&self.0, report_data), certificates: Vec::new() })
    }
}
