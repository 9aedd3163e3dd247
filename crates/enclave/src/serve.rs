//! The enclave's life: for each task, get the job's grants if need be, run it, and say how it ended.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use datafusion_common::DataFusionError;
use davy_attest::Platform;
use davy_operators::discretion;
use davy_sealed::grant::EnclaveKey;
use davy_sealed::keys::OwnerId;
use davy_sealed::receipt::{Blame, Failure, Receipt};
use davy_sealed_io::io::{Fault, Io};
use davy_wire::frame::{Task, ToEnclave, ToHost};
use davy_wire::{Id, Malformed, ObjectName};
use tokio::runtime::Runtime;

use crate::budget::Budget;
use crate::context::Engine;
use crate::link::Link;
use crate::platform::Attester;
use crate::process::Gauge;
use crate::task::GrantedJob;

pub struct Enclave {
    owners: Vec<OwnerId>,
    attester: Attester,
    key: EnclaveKey,
    link: Arc<Link>,
    runtime: Runtime,
    engine: Arc<Engine>,
    budget: Budget,
    gauge: Gauge,
}

impl Enclave {
    pub fn new(
        owners: Vec<OwnerId>,
        attester: Attester,
        link: Arc<Link>,
        runtime: Runtime,
        budget: Budget,
        gauge: Gauge,
    ) -> Self {
        // Under SGX it is the host that says which page has faulted.
        let has_guard_pages = attester.platform() != Platform::Sgx;
        Self {
            owners,
            attester,
            key: EnclaveKey::generate(),
            link,
            engine: Arc::new(Engine::new(runtime.metrics().num_workers(), has_guard_pages)),
            runtime,
            budget,
            gauge,
        }
    }

    pub fn serve(&self, orders: &Receiver<ToEnclave>) -> io::Result<()> {
        // Only the latest job's keys are kept.
        let mut current: Option<Arc<GrantedJob>> = None;
        for order in orders {
            let ToEnclave::Task(task) = order else {
                return Err(Malformed("order").into());
            };
            current = match current.filter(|job| job.id() == task.job) {
                None => self.admit(task.job, orders)?.map(Arc::new),
                kept => kept,
            };
            let ending = current.clone().map_or(ToHost::Refused, |job| self.run(job, task));
            self.link.send(&ending)?;
        }
        Ok(())
    }

    /// Nothing of a job is read, let alone decoded, until every owner has granted it.
    fn admit(&self, job: Id, orders: &Receiver<ToEnclave>) -> io::Result<Option<GrantedJob>> {
        let evidence = self.attester.evidence(self.key.public(), &job.0)?;
        self.link.send(&ToHost::Evidence(evidence.to_bytes().into()))?;
        let grant = |_| match orders.recv() {
            Ok(ToEnclave::Grant(grant)) => Ok(grant),
            _ => Err(Malformed("order")),
        };
        let grants = self.owners.iter().map(grant).collect::<Result<Vec<_>, _>>()?;
        let Ok(granted) = self.key.accept(&self.owners, job, &grants) else {
            return Ok(None);
        };
        let (io, object) = (Io::new(self.link.for_task()), ObjectName::job(job));
        let sealed = self.runtime.block_on(io.read(&object, 0..granted.job().sealed_len));
        Ok(sealed.ok().and_then(|sealed| GrantedJob::open(granted, &sealed)))
    }

    fn run(&self, job: Arc<GrantedJob>, task: Task) -> ToHost {
        let failed = |failure| {
            let receipt = Receipt { failure: Some(failure), ..Receipt::default() };
            ToHost::Failed { receipt: job.seal_receipt(&receipt).into() }
        };
        let limits = self.budget.limits(job.memory());
        if let Err(failure) = self.budget.enforce(limits, &self.link, failed) {
            return failed(failure);
        }
        let link = self.link.for_task();
        let io = Io::new(link.clone());
        let running =
            self.runtime.spawn(job.clone().run(self.engine.clone(), io.clone(), task, limits));
        let outcome = self
            .runtime
            .block_on(running)
            .unwrap_or_else(|panic| Err(DataFusionError::Internal(panic.to_string())));
        let mut receipt = link.end();
        let failure = match (io.fault(), outcome) {
            (Some(fault @ Fault::Integrity(_)), _) => {
                Some(Failure::new(Blame::Integrity, fault.to_string()))
            }
            (Some(fault @ Fault::Store(_)), _) => {
                Some(Failure::new(Blame::Store, fault.to_string()))
            }
            (None, Err(error))
                if matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)) =>
            {
                Some(limits.exceeded())
            }
            (None, Err(error)) => {
                let message = davy_operators::describe(&error);
                let message = if job.is_joint() { discretion::coded(&message) } else { message };
                Some(Failure::new(Blame::Query, message))
            }
            (None, Ok(notes)) => {
                receipt.notes = notes;
                None
            }
        };
        // The other counts are of what the host has carried. This one it may not know.
        receipt.peak_bytes = if job.is_joint() { 0 } else { self.gauge.peak_bytes() };
        receipt.failure = failure;
        let sealed = job.seal_receipt(&receipt).into();
        match receipt.failure {
            Some(_) => ToHost::Failed { receipt: sealed },
            None => ToHost::Done { receipt: sealed },
        }
    }
}
