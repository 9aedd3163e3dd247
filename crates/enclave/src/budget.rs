//! How a job's cap on this process is shared out.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use davy_sealed::receipt::{Blame, Failure};
use davy_wire::frame::ToHost;

use crate::heap;
use crate::link::Link;

/// For the pages of the binary that a task touches, its threads' stacks, and the allocator's own.
const NOT_HEAP: u64 = 60 << 20;

#[derive(Default)]
pub struct Budget {
    /// Zero for none. A heap cannot be given back, so the first job's cap is the process's.
    cap: OnceLock<u64>,
    /// The running task's failure, sealed while there was still memory to seal it with.
    last_words: Arc<Mutex<Option<ToHost>>>,
}

impl Budget {
    /// Holds the process to `cap`, and has it end with `failed` if the task then needs more.
    pub fn enforce(
        &self,
        cap: u64,
        link: &Arc<Link>,
        failed: impl FnOnce(Failure) -> ToHost,
    ) -> Result<(), Failure> {
        let is_first = self.cap.set(cap).is_ok();
        if self.cap.get() != Some(&cap) {
            return Err(Failure::new(
                Blame::Store,
                "the host used an enclave again under another --memory".to_owned(),
            ));
        }
        if cap == 0 {
            return Ok(());
        }
        *self.last_words.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(failed(exceeded(cap)));
        if is_first {
            let (link, words) = (link.clone(), self.last_words.clone());
            let say = move || {
                words
                    .lock()
                    .into_iter()
                    .for_each(|words| words.iter().for_each(|frame| drop(link.send(frame))))
            };
            let unmet = |_| {
                Failure::new(
                    Blame::Query,
                    format!("the enclave cannot reserve the {} MB of --memory", cap >> 20),
                )
            };
            heap::cap(heap_len(cap), say).map_err(unmet)?;
        }
        Ok(())
    }
}

/// What operators may hold between them. The rest of the heap is for batches on their way, for
/// pages being decoded, and for what lies idle between blocks.
pub fn pool_len(cap: u64) -> usize {
    heap_len(cap) / 2
}

pub fn exceeded(cap: u64) -> Failure {
    let message = format!(
        "this query does not fit in {} MB; raise --memory (davy.memory in Python). A row, the rows \
         of one group of a window or of collect_list, a side of a join with no equality, and your \
         own code must each fit whole",
        cap >> 20
    );
    Failure::new(Blame::Query, message)
}

fn heap_len(cap: u64) -> usize {
    cap.saturating_sub(NOT_HEAP) as usize
}
