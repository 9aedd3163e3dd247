//! DataFusion's spill files, as sealed blocks in the store.

use std::io::{self, Write};
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::spill_file::{SpillFile, SpillWriter, TempFileFactory};
use davy_sealed::random_id;
use davy_sealed::spill::{BLOCK_OVERHEAD, SpillKey};
use davy_sealed_io::io::Io;
use davy_wire::{Id, ObjectName};
use futures::{Stream, stream};
use tokio::sync::watch;

/// The plaintext bytes in a block. It is small, because a join writes many spills at once and each
/// buffers a block.
const BLOCK_LEN: usize = 128 << 10;

/// One task's spills. They are removed with its job's folder.
pub struct Spills {
    io: Io,
    folder: ObjectName,
}

/// One spill file. An exchange may read it while it is still being written.
#[derive(Clone)]
struct Spill {
    io: Io,
    folder: ObjectName,
    state: Arc<Mutex<SpillState>>,
    changed: watch::Sender<()>,
}

struct SpillState {
    key: SpillKey,
    blocks: Vec<(ObjectName, Range<u64>)>,
    /// The object that takes the next block, and its length so far. It cannot be read until it is
    /// closed.
    open: Option<(ObjectName, u64)>,
    unsealed: Vec<u8>,
    len: u64,
    finished: bool,
}

enum Next {
    Block(ObjectName, Range<u64>),
    NotYet,
    End,
}

impl Spills {
    pub fn new(io: &Io, job: Id) -> Self {
        Self { io: io.clone(), folder: ObjectName::spills(job) }
    }
}

impl TempFileFactory for Spills {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        let (key, blocks, unsealed) = (SpillKey::generate(), vec![], vec![]);
        let state = SpillState { key, blocks, open: None, unsealed, len: 0, finished: false };
        let (io, folder) = (self.io.clone(), self.folder.clone());
        Ok(Arc::new(Spill {
            io,
            folder,
            state: Arc::new(state.into()),
            changed: Default::default(),
        }))
    }
}

impl Spill {
    fn state(&self) -> MutexGuard<'_, SpillState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Seals the buffered bytes as a block and sends it. With `close`, it also closes the block's
    /// object.
    fn send(&self, state: &mut SpillState, close: bool) -> Result<()> {
        if state.unsealed.is_empty() && state.open.is_none() {
            return Ok(());
        }
        let (object, start) =
            state.open.take().unwrap_or_else(|| (self.folder.child(random_id()), 0));
        let mut block = std::mem::take(&mut state.unsealed);
        if !block.is_empty() {
            block = state.key.seal(block);
            state.blocks.push((object.clone(), start..start + block.len() as u64));
        }
        state.open = (!close).then(|| (object.clone(), start + block.len() as u64));
        // DataFusion's writers cannot await. Blocking is safe, as replies come on a thread of their
        // own.
        let sent = tokio::task::unconstrained(self.io.append(&object, block.into(), close));
        Ok(futures::executor::block_on(sent)?)
    }

    fn next(&self, number: usize) -> Result<Next> {
        let mut state = self.state();
        let is_open = |(object, _): &(ObjectName, _)| {
            state.open.as_ref().is_some_and(|(open, _)| open == object)
        };
        if state.blocks.get(number).is_none_or(is_open) {
            self.send(&mut state, true)?;
        }
        Ok(match state.blocks.get(number).cloned() {
            Some((object, range)) => Next::Block(object, range),
            None if state.finished => Next::End,
            None => Next::NotYet,
        })
    }

    async fn block(&self, number: usize) -> Result<Option<Bytes>> {
        let mut changes = self.changed.subscribe();
        loop {
            match self.next(number)? {
                Next::Block(object, range) => {
                    let sealed = self.io.read(&object, range).await?;
                    let opened = self.state().key.open(number, sealed);
                    return Ok(Some(opened.map_err(|violation| self.io.violation(violation))?));
                }
                Next::NotYet => drop(changes.changed().await),
                Next::End => return Ok(None),
            }
        }
    }
}

impl SpillFile for Spill {
    fn size(&self) -> Option<u64> {
        Some(self.state().len)
    }

    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        Ok(Box::pin(stream::try_unfold((self.clone(), 0), |(spill, number)| async move {
            let block = spill.block(number).await?;
            Ok::<_, DataFusionError>(block.map(|block| (block, (spill, number + 1))))
        })))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}

impl Write for Spill {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.state();
        let room = BLOCK_LEN - state.unsealed.len();
        let taken = &bytes[..bytes.len().min(room)];
        state.unsealed.reserve_exact(room + BLOCK_OVERHEAD);
        state.unsealed.extend_from_slice(taken);
        state.len += taken.len() as u64;
        if taken.len() == room {
            self.send(&mut state, false)?;
        }
        self.changed.send_replace(());
        Ok(taken.len())
    }

    /// Does nothing: a reader that needs the buffered bytes sends them itself.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for Spill {
    fn finish(&mut self) -> Result<()> {
        let mut state = self.state();
        self.send(&mut state, true)?;
        state.finished = true;
        self.changed.send_replace(());
        Ok(())
    }
}
