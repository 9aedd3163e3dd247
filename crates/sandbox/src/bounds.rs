//! The engine's settings. Code loads only under those that it was compiled for, so `davy-compile`
//! includes this very file.

use wasmtime::Config;

/// Enclave threads have four times this.
const STACK_LEN: usize = 4 << 20;

/// What keeps a guest within its memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// Unmapped pages surround it, and the processor faults on them.
    Guarded,
    /// Every access is compared with its length. SGX needs this: there the host keeps the page
    /// tables and delivers the signals, and a page of the enclave cannot always be unmapped.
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
            // It would take a file, which an enclave cannot make.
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

    /// Guard pages would pass every other test, on a machine without SGX.
    #[test]
    fn checked_code_relies_on_no_page_or_signal() {
        let engine = wasmtime::Engine::new(&Bounds::Checked.config()).unwrap();
        assert!(!engine.get_signals_based_traps() && !engine.get_memory_init_cow());
        assert_eq!((engine.get_memory_reservation(), engine.get_memory_guard_size()), (0, 0));
        assert_eq!((engine.get_gc_heap_reservation(), engine.get_gc_heap_guard_size()), (0, 0));
    }
}
