//! The module's side of the sandbox: its buffers, and how it gives up.

use std::cell::RefCell;

use crate::batch::{Builder, Column};
use crate::calls::Signature;

/// Ends the query with `message`.
pub fn fail(message: &str) -> ! {
    #[cfg(target_family = "wasm")]
    sandbox::fail(message.as_ptr(), message.len());
    #[cfg(not(target_family = "wasm"))]
    panic!("{message}");
}

/// Runs `body` on the host's batch, and frames its result. That lasts until the next call.
#[inline]
pub fn call(
    signature: &Signature,
    body: impl for<'a> FnOnce(usize, &[Column<'a>], &mut Builder),
) -> *const u8 {
    BUFFERS.with_borrow_mut(|Buffers { input, result, output }| {
        let mut words = &input[1..];
        let read = if signature.grouped { Column::read_arrays } else { Column::read };
        let columns: Vec<_> = signature.arguments.iter().map(|of| read(of, &mut words)).collect();
        result.reset(signature.result);
        body(input[0] as usize, &columns, result);
        frame(result, output)
    })
}

#[derive(Default)]
struct Buffers {
    input: Vec<u64>,
    result: Builder,
    output: Vec<u8>,
}

thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());

#[unsafe(no_mangle)]
extern "C" fn davy_input(size: u32) -> *mut u64 {
    BUFFERS.with_borrow_mut(|Buffers { input, .. }| {
        #[cfg(target_family = "wasm")]
        if input.is_empty() {
            sandbox::report_panics();
        }
        input.resize(input.len().max(size.div_ceil(8) as usize), 0);
        input.as_mut_ptr()
    })
}

fn frame(result: &mut Builder, output: &mut Vec<u8>) -> *const u8 {
    output.clear();
    output.extend([0, result.rows() as u64].map(u64::to_le_bytes).as_flattened());
    result.write(output);
    let size = output.len() as u64 - 8;
    output[..8].copy_from_slice(&size.to_le_bytes());
    output.as_ptr()
}

#[cfg(target_family = "wasm")]
mod sandbox {
    use std::alloc::{GlobalAlloc, Layout, System};

    #[link(wasm_import_module = "davy")]
    unsafe extern "C" {
        /// The host checks the range.
        pub safe fn fail(message: *const u8, size: usize) -> !;
    }

    pub fn report_panics() {
        std::panic::set_hook(Box::new(|panic| super::fail(&panic.to_string().replace('\n', " "))));
    }

    /// The standard allocator, whose own failure would be a trap that names no cause.
    struct Reporting;

    #[global_allocator]
    static ALLOCATOR: Reporting = Reporting;

    // SAFETY: every call goes to `System` as it came, and `System`'s answer comes back.
    unsafe impl GlobalAlloc for Reporting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            granted(unsafe { System.alloc(layout) })
        }

        unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            granted(unsafe { System.realloc(old, layout, size) })
        }

        unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
            unsafe { System.dealloc(old, layout) }
        }
    }

    fn granted(memory: *mut u8) -> *mut u8 {
        if memory.is_null() {
            super::fail("out of memory: an allocation failed");
        }
        memory
    }
}
