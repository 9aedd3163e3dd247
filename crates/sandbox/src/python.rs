//! An instance of the Python interpreter. Its WIT world and its guest side are in
//! `python/davy/code`.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use wasmtime::component::{
    Component, ComponentNamedList, Instance, InstancePre, Lift, Linker, Lower,
};
use wasmtime::{Store, StoreContextMut};

use crate::error::stop;
use crate::limits::InstanceLimits;
use crate::{Error, Pipe, Result, batch};

pub(crate) type Linked = InstancePre<InstanceLimits>;

pub struct Interpreter {
    store: Store<InstanceLimits>,
    instance: Instance,
}

pub(crate) fn link(component: &Component) -> Result<Linked> {
    let mut linker = Linker::new(component.engine());
    linker.root().func_wrap("pull", |mut store: StoreContextMut<'_, InstanceLimits>, (): ()| {
        Ok((pipe(&mut store)?.pull().map_err(stop)?,))
    })?;
    linker.root().func_wrap(
        "push",
        |mut store: StoreContextMut<'_, InstanceLimits>, (batch,): (Vec<u8>,)| {
            pipe(&mut store)?.push(&batch).map_err(stop)
        },
    )?;
    Ok(linker.instantiate_pre(component)?)
}

impl Interpreter {
    pub(crate) fn new(linked: &Linked, memory: usize) -> Result<Self> {
        let mut store = InstanceLimits::store(linked.engine(), memory);
        // This bounds the bytes that one call copies out. They lie in the guest's memory anyway.
        store.set_hostcall_fuel(memory);
        Ok(Self { instance: linked.instantiate(&mut store)?, store })
    }

    /// Loads a function into the instance. All instances start identical, so each gets a fresh
    /// seed.
    pub fn start(&mut self, payload: &[u8], types: &str) -> Result<()> {
        self.invoke("start", (payload, types, &davy_sealed::random::<32>()[..])).and_then(raise)
    }

    /// Applies the function to each of `rows` rows.
    pub fn call(&mut self, args: &[ArrayRef], rows: usize, returns: &DataType) -> Result<ArrayRef> {
        let mut arguments = Vec::new();
        batch::encode(args, rows, &mut arguments)?;
        let result: Vec<u8> = self.invoke("call", (arguments,)).and_then(raise)?;
        batch::decode_column(&result, rows, returns)
    }

    /// Applies the function to each of `partitions`. The guest reads and writes them through `pipe`.
    pub fn run(&mut self, partitions: std::ops::Range<u32>, pipe: Box<dyn Pipe>) -> Result<()> {
        self.store.data_mut().pipe = Some(pipe);
        let outcome = self.invoke("run", (partitions.start, partitions.end)).and_then(raise);
        self.store.data_mut().pipe = None;
        outcome
    }

    /// Returns what the function added to accumulators.
    pub fn into_accumulator_updates(mut self) -> Result<Vec<u8>> {
        self.invoke("notes", ())
    }

    fn invoke<A, R>(&mut self, export: &str, args: A) -> Result<R>
    where
        A: ComponentNamedList + Lower,
        R: Lift,
    {
        let function = self.instance.get_typed_func::<A, (R,)>(&mut self.store, export)?;
        Ok(function.call(&mut self.store, args)?.0)
    }
}

fn raise<T>(outcome: Result<T, String>) -> Result<T> {
    outcome.map_err(Error::Raised)
}

fn pipe<'a>(
    store: &'a mut StoreContextMut<'_, InstanceLimits>,
) -> wasmtime::Result<&'a mut Box<dyn Pipe>> {
    let outside = || stop(Error::Stopped("only a stage of an RDD has batches to move".to_owned()));
    store.data_mut().pipe.as_mut().ok_or_else(outside)
}
