//! Wasmtime's settings. Code loads only under the settings that it was compiled with, so the
//! sandbox and `davy-compile`, which is in another workspace, both take them from this crate.

#![forbid(unsafe_code)]

use wasmtime::Config;

/// A guest's stack. An enclave's threads have four times as much.
const STACK_LEN: usize = 4 << 20;

/// The mechanism that keeps a guest within its memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// Guard pages surround the memory, and the processor faults on them.
    Guarded,
    /// Every access is compared with the memory's length. SGX needs this: there the host keeps the
    /// page tables and delivers the signals, and a page of the enclave cannot always be unmapped.
    Checked,
}

impl Bounds {
    pub fn config(self) -> Config {
        let mut config = Config::new();
        config
            .max_wasm_stack(STACK_LEN)
            .async_stack_size(2 * STACK_LEN)
            .wasm_exceptions(true)
            .wasm_memory64(false)
            .wasm_backtrace_max_frames(None)
            .generate_address_map(false)
            .native_unwind_info(false)
            // Copy-on-write needs a file, which an enclave cannot create.
            .memory_init_cow(false);
        if self == Self::Checked {
            config
                .signals_based_traps(false)
                .memory_reservation(0)
                .memory_reservation_for_growth(32 << 20)
                .memory_guard_size(0)
                .guard_before_linear_memory(false)
                .gc_heap_reservation(0)
                .gc_heap_reservation_for_growth(1 << 20)
                .gc_heap_guard_size(0);
        }
        config
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Without SGX, no other test would notice if this mode relied on guard pages.
    #[test]
    fn checked_code_relies_on_no_page_or_signal() {
        let engine = wasmtime::Engine::new(&Bounds::Checked.config()).unwrap();
        assert!(!engine.get_signals_based_traps() && !engine.get_memory_init_cow());
        assert_eq!((engine.get_memory_reservation(), engine.get_memory_guard_size()), (0, 0));
        assert_eq!((engine.get_gc_heap_reservation(), engine.get_gc_heap_guard_size()), (0, 0));
    }
}
