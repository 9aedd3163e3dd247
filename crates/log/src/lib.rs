//! Sends the `tracing` events of the client and the host to standard error, if `DAVY_LOG` asks.
//!
//! No event may hold a key, a value, SQL or a credential. Enclaves do not link this crate.

#![forbid(unsafe_code)]

use std::ffi::OsStr;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{self, MakeWriter};
use tracing_subscriber::prelude::*;

/// Starts the log, if it [is wanted](is_wanted).
///
/// Calling this again is harmless, and starts the log if the variable has been set since.
pub fn start() {
    if is_wanted() {
        // This fails only if the log has been started already.
        let _ = tracing::subscriber::set_global_default(subscriber(std::io::stderr));
    }
}

/// Returns whether `DAVY_LOG` is set, to anything but an empty value, `0` or `off`.
pub fn is_wanted() -> bool {
    std::env::var_os("DAVY_LOG").is_some_and(|value| is_on(&value))
}

fn is_on(value: &OsStr) -> bool {
    !["", "0", "off"].iter().any(|off| value.eq_ignore_ascii_case(off))
}

/// Writes only the events of Davy's own crates: libraries may log requests and credentials.
fn subscriber(
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) -> impl tracing::Subscriber + Send + Sync {
    // Reporting a failed write would panic if standard error is closed.
    let lines = fmt::layer().with_writer(writer).log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("davy", Level::TRACE))
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn only_three_values_leave_the_log_off() {
        let values = ["", "0", "off", "OFF", "1", "debug", "no"];
        let on = values.map(|value| is_on(value.as_ref()));
        assert_eq!(on, [false, false, false, false, true, true, true]);
    }

    #[test]
    fn the_events_of_libraries_are_left_out() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        tracing::subscriber::with_default(subscriber(Mutex::new(writer)), || {
            tracing::error!(target: "hyper::client", "authorization: secret");
            tracing::debug!(target: "davy_host::task", "started");
        });
        let mut log = String::new();
        reader.read_to_string(&mut log).unwrap();
        assert_eq!(log.split_once(' ').unwrap().1, "DEBUG davy_host::task: started\n");
    }
}
