//! An instance of a module that one of the SDKs built. `python/davy/code/sdk/README.md` gives the
//! interface.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use wasmtime::{Caller, ExternType, Instance, InstancePre, Linker, Memory, Store, TypedFunc};

use crate::error::stop;
use crate::limits::InstanceLimits;
use crate::{Error, Result, batch};

const MAX_MESSAGE: usize = 1500;

pub(crate) type Linked = InstancePre<InstanceLimits>;

pub struct Module {
    store: Store<InstanceLimits>,
    instance: Instance,
    memory: Memory,
    input: TypedFunc<u32, u32>,
    /// A buffer that is reused from call to call.
    arguments: Vec<u8>,
}

/// Links a module so that its only working import is `davy.fail`, which ends the call. A C library
/// brings other imports along, and each of those stops the guest if it is called.
pub(crate) fn link(module: &wasmtime::Module) -> Result<Linked> {
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let name = import.name().to_owned();
        let ExternType::Func(signature) = import.ty() else {
            return Err(Error::Stopped(format!("it imports {name}, which the sandbox lacks")));
        };
        linker.func_new(import.module(), import.name(), signature, move |_, _, _| {
            Err(stop(Error::Stopped(format!(
                "it called {name}, but nothing outside the sandbox can be reached"
            ))))
        })?;
    }
    linker.func_wrap("davy", "fail", fail)?;
    Ok(linker.instantiate_pre(module)?)
}

impl Module {
    pub(crate) fn new(linked: &Linked, memory: usize) -> Result<Self> {
        let mut store = InstanceLimits::store(linked.module().engine(), memory);
        let instance = linked.instantiate(&mut store)?;
        if let Some(initialize) = instance.get_func(&mut store, "_initialize") {
            initialize.call(&mut store, &[], &mut [])?;
        }
        let memory = instance.get_memory(&mut store, "memory");
        let memory = memory.ok_or_else(|| Error::Stopped("it exports no memory".to_owned()))?;
        let input = instance.get_typed_func(&mut store, "davy_input")?;
        Ok(Self { store, instance, memory, input, arguments: Vec::new() })
    }

    /// Calls `export` once on all `rows` rows, and returns a value for each.
    pub fn call(
        &mut self,
        export: &str,
        args: &[ArrayRef],
        rows: usize,
        returns: &DataType,
    ) -> Result<ArrayRef> {
        let function = self.instance.get_typed_func::<(), u32>(&mut self.store, export)?;
        batch::encode(args, rows, &mut self.arguments)?;
        let at = self.input.call(&mut self.store, self.arguments.len() as u32)?;
        self.memory
            .write(&mut self.store, at as usize, &self.arguments)
            .map_err(|_| bad_pointer())?;

        let at = function.call(&mut self.store, ())?;
        let result = self.memory.data(&self.store).get(at as usize..).and_then(|rest| {
            let (len, rest) = rest.split_first_chunk()?;
            rest.get(..usize::try_from(u64::from_le_bytes(*len)).ok()?)
        });
        batch::decode_column(result.ok_or_else(bad_pointer)?, rows, returns)
    }
}

fn fail(mut caller: Caller<'_, InstanceLimits>, at: u32, len: u32) -> wasmtime::Result<()> {
    let memory = caller.get_export("memory").and_then(|export| export.into_memory());
    let message = memory.and_then(|memory| {
        memory.data(&caller).get(at as usize..)?.get(..MAX_MESSAGE.min(len as usize))
    });
    let raised = |message| Error::Raised(String::from_utf8_lossy(message).into_owned());
    Err(stop(message.map_or_else(bad_pointer, raised)))
}

fn bad_pointer() -> Error {
    Error::Malformed("a pointer outside its memory".to_owned())
}
