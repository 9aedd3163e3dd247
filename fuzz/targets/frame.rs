//! Checks that any bytes are refused, or are a frame that reads back the same once written.

#![no_main]

use davy_wire::frame::{ToEnclave, ToHost};
use davy_wire::results::{FromService, ToService};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // With the right length in its header, every input reaches the parser of a frame's payload.
    if let Some((start, payload)) = bytes.split_first_chunk::<5>() {
        check(&[start, &(payload.len() as u32).to_le_bytes()[..], payload].concat());
    }
    check_service(bytes);
    if let Some((start, payload)) = bytes.split_first_chunk::<9>() {
        check_service(&[start, &(payload.len() as u32).to_le_bytes()[..], payload].concat());
    }
});

fn check(mut bytes: &[u8]) {
    if let Ok(frame) = ToEnclave::read(&mut { bytes }) {
        let mut again = Vec::new();
        frame.write(&mut again).unwrap();
        assert_eq!(ToEnclave::read(&mut &again[..]).unwrap(), frame);
    }
    if let Ok(frame) = ToHost::read(&mut bytes) {
        let mut again = Vec::new();
        frame.write(&mut again).unwrap();
        assert_eq!(ToHost::read(&mut &again[..]).unwrap(), frame);
    }
}

/// Checks the frames of the result service, whose header is longer.
fn check_service(mut bytes: &[u8]) {
    if let Ok(frame) = ToService::read(&mut { bytes }) {
        let mut again = Vec::new();
        frame.write(&mut again).unwrap();
        assert_eq!(ToService::read(&mut &again[..]).unwrap(), frame);
    }
    if let Ok(frame) = FromService::read(&mut bytes) {
        let mut again = Vec::new();
        frame.write(&mut again).unwrap();
        assert_eq!(FromService::read(&mut &again[..]).unwrap(), frame);
    }
}
