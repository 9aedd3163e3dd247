//! A cache of the users' programs that are loaded. They hold no data, so they outlive their jobs.

use std::collections::VecDeque;
use std::sync::Arc;

use davy_error::{Error, Result, refuse};
use davy_sandbox::{Bounds, Program};
use davy_sealed::code::{CodeRef, Permit};
use davy_sealed_io::io::Io;
use tokio::sync::Mutex;

const MAX_LOADED: usize = 8;

pub struct Programs {
    /// Whether an out-of-bounds access is sure to fault, and the fault to reach the sandbox.
    has_guard_pages: bool,
    /// The least recently used program comes first.
    loaded: Mutex<VecDeque<(CodeRef, Arc<Program>)>>,
}

impl Programs {
    pub fn new(has_guard_pages: bool) -> Self {
        Self { has_guard_pages, loaded: Mutex::default() }
    }

    pub async fn get(&self, permit: &Permit, io: &Io) -> Result<Arc<Program>> {
        let mut loaded = self.loaded.lock().await;
        let known = loaded.iter().position(|(code, _)| code.same_program(permit.code()));
        let program = match known.and_then(|at| loaded.remove(at)) {
            Some((_, program)) => program,
            None => Arc::new(self.load(permit, io).await?),
        };
        if loaded.len() == MAX_LOADED {
            loaded.pop_front();
        }
        loaded.push_back((permit.code().clone(), program.clone()));
        Ok(program)
    }

    async fn load(&self, permit: &Permit, io: &Io) -> Result<Program> {
        let bounds = match (permit.code().checked, self.has_guard_pages) {
            (true, _) => Bounds::Checked,
            (false, true) => Bounds::Guarded,
            (false, false) => refuse!("this enclave runs code only with davy.bounds_checks"),
        };
        let sealed = io.read(permit.object(), 0..permit.code().sealed_len).await?;
        let code = permit.open(&sealed).map_err(|violation| io.violation(violation))?;
        drop(sealed);
        Program::load(&code, bounds)
            .map_err(|error| Error::query(format!("cannot load your code: {error}")))
    }
}
