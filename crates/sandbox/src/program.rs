//! Loads the native code that `davy-compile` made from a module or from the Python interpreter.

#![allow(unsafe_code)]

use std::sync::OnceLock;

use davy_sealed::code::GrantedCode;
use wasmtime::component::Component;
use wasmtime::{Engine, Precompiled};

use crate::reservation::HeapReservation;
use crate::{Bounds, Error, Interpreter, Module, Result, module, python};

/// Code that is loaded and linked once. All state is in its instances.
pub struct Program {
    linked: Linked,
    _reservation: HeapReservation,
}

enum Linked {
    Module(module::Linked),
    Python(python::Linked),
}

impl Program {
    pub fn load(code: &GrantedCode, bounds: Bounds) -> Result<Self> {
        let (engine, native) = (engine(bounds)?, code.native());
        let mut reservation = HeapReservation::default();
        reservation.grow_to(native.len());
        let linked = if Engine::detect_precompiled(native) == Some(Precompiled::Component) {
            // SAFETY: these bytes become machine code unchecked. They are `davy-compile`'s output
            // on the machine of this enclave's only owner, who signed their digest: there is no
            // other way to a `GrantedCode`.
            Linked::Python(python::link(&unsafe { Component::deserialize(engine, native) }?)?)
        } else {
            // SAFETY: as above.
            Linked::Module(module::link(&unsafe {
                wasmtime::Module::deserialize(engine, native)
            }?)?)
        };
        Ok(Self { linked, _reservation: reservation })
    }

    /// Starts a fresh instance of a module, which may hold `memory` bytes.
    pub fn module(&self, memory: usize) -> Result<Module> {
        match &self.linked {
            Linked::Module(linked) => Module::new(linked, memory),
            Linked::Python(_) => Err(Error::Stopped("its code is not a module".to_owned())),
        }
    }

    /// Starts a fresh instance of the interpreter, which may hold `memory` bytes.
    pub fn interpreter(&self, memory: usize) -> Result<Interpreter> {
        match &self.linked {
            Linked::Python(linked) => Interpreter::new(linked, memory),
            Linked::Module(_) => Err(Error::Stopped("its code is not the interpreter".to_owned())),
        }
    }
}

/// Returns the engine for `bounds`. Each is made lazily, as a guarded one installs signal handlers.
fn engine(bounds: Bounds) -> Result<&'static Engine> {
    static ENGINES: [OnceLock<Engine>; 2] = [const { OnceLock::new() }; 2];
    let slot = &ENGINES[bounds as usize];
    if let Some(engine) = slot.get() {
        return Ok(engine);
    }
    let engine = Engine::new(&bounds.config())?;
    Ok(slot.get_or_init(|| engine))
}
