//! The programs that this enclave has loaded. They hold no data, so they outlive their jobs.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion_common::{Result, exec_datafusion_err, exec_err};
use davy_sandbox::{Bounds, Program};
use davy_sealed::code::{CodeRef, Permit};
use davy_sealed_io::io::Io;
use tokio::sync::Mutex;

const KEPT: usize = 8;

pub struct Programs {
    /// Whether a stray access is sure to fault, and the fault to reach the sandbox.
    has_guard_pages: bool,
    /// The latest used comes last.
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
        if loaded.len() == KEPT {
            loaded.pop_front();
        }
        loaded.push_back((permit.code().clone(), program.clone()));
        Ok(program)
    }

    async fn load(&self, permit: &Permit, io: &Io) -> Result<Program> {
        let bounds = match (permit.code().checked, self.has_guard_pages) {
            (true, _) => Bounds::Checked,
            (false, true) => Bounds::Guarded,
            (false, false) => {
                return exec_err!("this enclave runs code only with davy.bounds_checks");
            }
        };
        let sealed = io.read(permit.object(), 0..permit.code().sealed_len).await?;
        let code = permit.open(&sealed).map_err(|violation| io.violation(violation))?;
        drop(sealed);
        Program::load(&code, bounds)
            .map_err(|error| exec_datafusion_err!("cannot load your code: {error}"))
    }
}
