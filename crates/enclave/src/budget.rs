//! Divides a job's memory cap between the heap and the operators' pool, and enforces it.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use davy_error::{Error, Result};
use davy_wire::frame::ToHost;

use crate::heap;
use crate::link::Link;

/// The part of the cap that is set aside for the binary's pages, stacks and the allocator itself.
const NOT_HEAP: u64 = 60 << 20;

pub struct Budget {
    /// The cap for a job that gives none.
    default_cap: u64,
    /// The fraction of the machine's cores that this enclave has.
    core_share: f64,
    /// The first job's cap. A heap cannot be given back, so that cap holds for the whole process.
    first_cap: OnceLock<u64>,
    /// The frame to send if the running task exhausts the heap. It is sealed beforehand, while
    /// there is still memory to seal it with.
    out_of_memory: Arc<Mutex<Option<ToHost>>>,
}

/// The memory limits of one task.
#[derive(Clone, Copy)]
pub struct Limits {
    cap: u64,
    /// The bytes that operators may hold between them. The rest of the heap is for batches in
    /// flight, pages being decoded, and fragmentation.
    pub pool: usize,
    /// Whether the job has set the cap. The default is seldom reached, so it is tuned for speed.
    pub is_given: bool,
}

impl Budget {
    /// Reads the machine's size, so it must be called before the lockdown.
    pub fn new(threads: usize) -> Self {
        Self {
            default_cap: davy_machine::default_cap().max(2 * NOT_HEAP),
            core_share: (threads as f64 / davy_machine::cores() as f64).min(1.0),
            first_cap: OnceLock::new(),
            out_of_memory: Arc::default(),
        }
    }

    /// Returns the limits under a job's cap, which is zero for the default. The default is the
    /// whole machine's, so operators spill at this enclave's share of it.
    pub fn limits(&self, given: u64) -> Limits {
        let (cap, share) =
            if given > 0 { (given, 1.0) } else { (self.default_cap, self.core_share) };
        Limits { cap, pool: (heap_len(cap) as f64 * share) as usize / 2, is_given: given > 0 }
    }

    /// Holds the process to its cap. If the task needs more, the process sends the frame that
    /// `failed` makes, and exits.
    pub fn enforce(
        &self,
        limits: Limits,
        link: &Arc<Link>,
        failed: impl FnOnce(Error) -> ToHost,
    ) -> Result<()> {
        let cap = limits.cap;
        let is_first = self.first_cap.set(cap).is_ok();
        if self.first_cap.get() != Some(&cap) {
            return Err(Error::environment(
                "the host used an enclave again under another --memory",
            ));
        }
        *self.out_of_memory.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(failed(limits.exceeded()));
        if is_first {
            let (link, frame) = (link.clone(), self.out_of_memory.clone());
            let report = move || {
                if let Ok(Some(frame)) = frame.lock().as_deref() {
                    drop(link.send(frame));
                }
            };
            let hold = if limits.is_given { heap::reserve } else { heap::count };
            heap::watch(report).and_then(|()| hold(heap_len(cap))).map_err(|_| {
                Error::query(format!("the enclave cannot reserve the {} MB of --memory", cap >> 20))
            })?;
        }
        Ok(())
    }
}

impl Limits {
    /// Returns the error for a task that needs more memory. It holds nothing of the rows.
    pub fn exceeded(self) -> Error {
        Error::query(format!(
            "this query does not fit in {} MB; raise --memory (davy.memory in Python). A row, the \
             rows of one group of a window or of collect_list, a side of a join with no equality, \
             and your own code must each fit whole",
            self.cap >> 20
        ))
    }
}

fn heap_len(cap: u64) -> usize {
    cap.saturating_sub(NOT_HEAP) as usize
}
