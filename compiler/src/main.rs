//! Compiles the WebAssembly on standard input to native code for the sandbox, on standard output.
//! It runs on the client, which is trusted.
//!
//! Usage: `davy-compile guarded|checked here|x86-64`.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use davy_wasm_config::Bounds;
use wasmtime::{Engine, Result, bail};

/// The first bytes of a component. A module has the same magic, and another version number.
const COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

fn main() -> ExitCode {
    match compile() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn compile() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let engine = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["guarded", target] => engine(Bounds::Guarded, target)?,
        ["checked", target] => engine(Bounds::Checked, target)?,
        _ => bail!("Davy starts this program, as: davy-compile guarded|checked here|x86-64"),
    };
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let native = match wasm.starts_with(COMPONENT) {
        true => engine.precompile_component(&wasm)?,
        false => engine.precompile_module(&wasm)?,
    };
    Ok(io::stdout().write_all(&native)?)
}

fn engine(bounds: Bounds, target: &str) -> Result<Engine> {
    let mut config = bounds.config();
    if target == "x86-64" {
        config.target("x86_64-unknown-linux-gnu")?;
        // SAFETY: nothing is run here, and an engine refuses code for features that it lacks.
        // Every processor with SGX, TDX or SEV-SNP that a cloud offers has these.
        unsafe { config.cranelift_flag_enable("x86-64-v3") };
    }
    Engine::new(&config)
}
