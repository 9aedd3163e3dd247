//! What each way of escaping leaves of text that is meant to mislead.

use davy_control::terminal::{
    escape_controls, escape_controls_in_lines, escape_invisible, is_control,
};

#[test]
fn controls_are_escaped_and_other_text_is_kept() {
    let text = "é東🐧\u{200d}\\\t\r\n\x1b[2J\u{9b}\u{202e}";
    assert_eq!(escape_controls(text), "é東🐧\u{200d}\\\\t\\r\\n\\x1b[2J\\x9b\\u202e");
    assert_eq!(escape_controls_in_lines(text), "é東🐧\u{200d}\\\\t\\r\n\\x1b[2J\\x9b\\u202e");
}

#[test]
fn blank_private_and_unassigned_characters_count_as_invisible() {
    let text = "a é東\u{a0}\u{200b}\u{2028}\u{e000}\u{378}\u{e0001}";
    assert_eq!(escape_invisible(text), r"a é東\xa0\u200b\u2028\ue000\u0378\U000e0001");
}

#[test]
fn every_control_counts_as_invisible() {
    let controls: String = (char::MIN..=char::MAX).filter(|c| is_control(*c)).collect();
    assert_eq!(escape_invisible(&controls), escape_controls(&controls));
}
