//! One task's WebAssembly instances. Each starts fresh, serves one thread at a time, and ends with
//! the task.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::ArrayRef;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use davy_sandbox::{Error, Interpreter, Module, Pipe, Program};

use super::{Entry, Routine};

pub struct Sandboxes {
    /// The job's programs, in the order of its list.
    programs: Vec<Arc<Program>>,
    /// The memory limit of each instance, in bytes.
    memory: usize,
    /// Idle instances, by their program.
    modules: Idle<usize, Module>,
    /// Idle Python interpreters, by the function that each has loaded.
    interpreters: Idle<Identity, Interpreter>,
    notes: Mutex<Vec<Vec<u8>>>,
}

/// Identifies a routine without holding it, since a routine would keep its sandboxes alive.
type Identity = (u64, Vec<davy_functions::Type>);

struct Idle<K, V>(Mutex<Vec<(K, V)>>);

impl Sandboxes {
    pub fn new(programs: Vec<Arc<Program>>, memory: usize) -> Arc<Self> {
        let (modules, interpreters) = (Idle(Mutex::default()), Idle(Mutex::default()));
        Arc::new(Self { programs, memory, modules, interpreters, notes: Mutex::default() })
    }

    /// Ends the instances, and returns what they added to accumulators.
    pub fn finish(&self) -> Result<Vec<Vec<u8>>> {
        locked(&self.modules.0).clear();
        let interpreters = std::mem::take(&mut *locked(&self.interpreters.0));
        for (_, interpreter) in interpreters {
            self.end(interpreter).map_err(davy_error::Error::query)?;
        }
        Ok(std::mem::take(&mut locked(&self.notes)))
    }

    fn program(&self, place: usize) -> Result<&Program> {
        let program = self.programs.get(place).map(Arc::as_ref);
        program.ok_or_else(|| internal_datafusion_err!("the job has no program {place}"))
    }

    fn start(
        &self,
        program: &Program,
        routine: &Routine,
        payload: &[u8],
    ) -> Result<Interpreter, Error> {
        let types = serde_json::json!({ "args": routine.args, "returns": routine.returns });
        let mut interpreter = program.interpreter(self.memory)?;
        interpreter.start(payload, &types.to_string())?;
        Ok(interpreter)
    }

    fn end(&self, interpreter: Interpreter) -> Result<(), Error> {
        let notes = interpreter.into_accumulator_updates()?;
        locked(&self.notes).extend((!notes.is_empty()).then_some(notes));
        Ok(())
    }
}

impl Routine {
    /// Calls the routine on a batch, and returns a value for each row. An instance that fails is
    /// dropped.
    pub(super) fn call(&self, args: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let (task, place) = self.sandboxes()?;
        let (program, returns) = (task.program(place)?, self.returns[0].arrow());
        let outcome = match &self.entry {
            Entry::Export(export) => task.modules.lend(
                place,
                || program.module(task.memory),
                |module| module.call(export, args, rows, &returns),
            ),
            Entry::Python(payload) => task.interpreters.lend(
                (self.number, self.args.clone()),
                || task.start(program, self, payload),
                |interpreter| interpreter.call(args, rows, &returns),
            ),
        };
        outcome.map_err(|error| self.blame(error))
    }

    /// Runs some partitions of an RDD in an instance of their own, blocking the calling thread.
    pub(super) fn run(&self, partitions: Range<u32>, pipe: Box<dyn Pipe>) -> Result<()> {
        let (task, place) = self.sandboxes()?;
        let Entry::Python(payload) = &self.entry else {
            return Err(internal_datafusion_err!("only Python has RDDs"));
        };
        let outcome =
            task.start(task.program(place)?, self, payload).and_then(|mut interpreter| {
                interpreter.run(partitions, pipe)?;
                task.end(interpreter)
            });
        outcome.map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> DataFusionError {
        let error = match (&self.entry, error) {
            // A traceback names the function itself.
            (Entry::Python(_), Error::Raised(traceback)) => {
                davy_error::Error::query(traceback).with_class("PYTHON_EXCEPTION")
            }
            (_, error) => {
                davy_error::Error::query(format!("the function {} failed: {error}", self.name))
            }
        };
        error.into()
    }
}

impl<K: PartialEq, V> Idle<K, V> {
    fn lend<T>(
        &self,
        key: K,
        make: impl FnOnce() -> Result<V, Error>,
        work: impl FnOnce(&mut V) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let found = locked(&self.0).extract_if(.., |(idle, _)| *idle == key).next();
        let mut instance = found.map_or_else(make, |(_, instance)| Ok(instance))?;
        let result = work(&mut instance)?;
        locked(&self.0).push((key, instance));
        Ok(result)
    }
}

impl fmt::Debug for Sandboxes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sandboxes")
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
