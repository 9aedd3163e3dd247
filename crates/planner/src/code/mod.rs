//! Users' code on the client: what a module declares, and the stages of RDDs.

mod declarations;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use davy_analyzer::UserFunction;
use davy_error::{Error, Result};
use davy_functions::{Member, Type};
use davy_operators::code::{Entry, ProgramLocation, Routine};
use davy_sealed::code::Wasm;

/// A WebAssembly program: a user's module, or the Python interpreter.
#[derive(Clone)]
pub struct Code(Arc<Wasm>);

/// One stage of an RDD.
#[derive(Clone)]
pub struct RddStage {
    pub interpreter: Code,
    pub payload: Bytes,
    pub partitions: u32,
    /// Whether each row starts with its partition and its position there. If not, the rows come
    /// from a DataFrame, and are divided among the partitions in order.
    pub grouped: bool,
    pub returns: Vec<Member>,
}

impl Code {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
        if !bytes.starts_with(b"\0asm") {
            return Err(Error::unreadable(
                path,
                "it is not WebAssembly; `davy code build` makes that",
            ));
        }
        if let Some(cause) = wasmparser::Parser::new(0).parse_all(&bytes).find_map(Result::err) {
            return Err(Error::unreadable(path, format_args!("the module is damaged: {cause}")));
        }
        Ok(Self(Arc::new(Wasm { digest: blake3::hash(&bytes), bytes })))
    }

    /// Makes a function that this interpreter runs from `payload`.
    pub fn python(
        &self,
        name: &str,
        payload: Bytes,
        returns: Type,
        deterministic: bool,
    ) -> UserFunction {
        let routine = self.routine(name, Entry::Python(payload), vec![], vec![returns]);
        UserFunction::Scalar(Routine { deterministic, ..routine })
    }

    fn routine(&self, name: &str, entry: Entry, args: Vec<Type>, returns: Vec<Type>) -> Routine {
        let (name, number) = (name.to_owned(), fresh());
        let program = ProgramLocation::Client(self.0.clone());
        Routine { name, number, entry, args, returns, deterministic: true, reusable: None, program }
    }
}

/// Marks a function so that its result is kept for each input. For a Python function, `identity`
/// names its code, whatever file and machine it comes from.
pub fn reusable(function: &UserFunction, identity: &[u8]) -> Result<UserFunction> {
    let mark = |routine: &Routine| Routine {
        number: fresh(),
        reusable: Some(blake3::hash(identity)),
        ..routine.clone()
    };
    match function {
        UserFunction::Scalar(Routine { entry: Entry::Python(_), .. }) if identity.is_empty() => {
            Err(Error::query("a Python function needs an identity to be reused".to_owned()))
        }
        UserFunction::Scalar(routine) if routine.deterministic => {
            Ok(UserFunction::Scalar(mark(routine)))
        }
        UserFunction::Rows(routine) => Ok(UserFunction::Rows(mark(routine))),
        _ => Err(Error::query(format!(
            "only a deterministic function of one row can be marked as reusable, and {} is not one",
            function.name()
        ))),
    }
}

/// Returns a number that no other routine of this process has.
fn fresh() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(0);
    MADE.fetch_add(1, Relaxed)
}

impl RddStage {
    pub(crate) fn routine(&self, args: Vec<Type>) -> Routine {
        let returns = self.returns.iter().map(|column| column.ty.clone()).collect();
        self.interpreter.routine("of an RDD", Entry::Python(self.payload.clone()), args, returns)
    }
}
