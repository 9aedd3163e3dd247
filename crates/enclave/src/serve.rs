//! The enclave's main loop: gets a job's grants, runs each of its tasks, and sends back a receipt.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use davy_attest::Platform;
use davy_error::Error;
use davy_operators::failure;
use davy_sealed::grant::EnclaveKey;
use davy_sealed::keys::OwnerId;
use davy_sealed::receipt::Receipt;
use davy_sealed_io::io::Io;
use davy_tee::{Attester, MemoryGauge};
use davy_wire::frame::{Task, ToEnclave, ToHost};
use davy_wire::{Id, Malformed, ObjectName};
use tokio::runtime::Runtime;

use crate::budget::Budget;
use crate::context::Engine;
use crate::link::Link;
use crate::task::GrantedJob;

pub struct Enclave {
    owners: Vec<OwnerId>,
    attester: Attester,
    key: EnclaveKey,
    link: Arc<Link>,
    runtime: Runtime,
    engine: Arc<Engine>,
    budget: Budget,
    gauge: MemoryGauge,
}

impl Enclave {
    pub fn new(
        owners: Vec<OwnerId>,
        attester: Attester,
        link: Arc<Link>,
        runtime: Runtime,
        budget: Budget,
        gauge: MemoryGauge,
    ) -> Self {
        // Under SGX the host says which page has faulted, so guard pages cannot be trusted.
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

    /// Attests, collects the grants and opens the job, or returns `None` if they do not open it.
    /// No byte of a job is read until every owner has granted it.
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
        let failed = |error: Error| {
            let receipt = Receipt { failure: Some(error.into()), ..Receipt::default() };
            ToHost::Failed { receipt: job.seal_receipt(&receipt).into() }
        };
        let limits = self.budget.limits(job.memory());
        if let Err(error) = self.budget.enforce(limits, &self.link, failed) {
            return failed(error);
        }
        let link = self.link.for_task();
        let io = Io::new(link.clone());
        let work = job.clone().run(self.engine.clone(), io.clone(), task, limits);
        let outcome =
            self.runtime.block_on(failure::report(work, job.is_joint(), limits.exceeded()));
        let mut receipt = link.end();
        match (io.fault(), outcome) {
            (Some(fault), _) => receipt.failure = Some(Error::from(fault.clone()).into()),
            (None, Err(error)) => receipt.failure = Some(error.into()),
            (None, Ok(updates)) => receipt.updates = updates,
        }
        // The host knows the other counts. Peak memory depends on other owners' rows.
        receipt.peak_bytes = if job.is_joint() { 0 } else { self.gauge.peak_bytes() };
        let sealed = job.seal_receipt(&receipt).into();
        match receipt.failure {
            Some(_) => ToHost::Failed { receipt: sealed },
            None => ToHost::Done { receipt: sealed },
        }
    }
}
