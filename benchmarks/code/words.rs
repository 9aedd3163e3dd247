//! The functions of `benchmarks/compiled.py`.

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_ascii_whitespace()
}
davy::rows!(words);

/// Allocates for each word, and again for the line.
fn sorted_words(line: &str) -> String {
    let mut words: Vec<String> = words(line).map(str::to_uppercase).collect();
    words.sort();
    words.join(" ")
}
davy::scalar!(sorted_words);

/// Does all the work of `words` five times over each batch.
#[cfg(target_family = "wasm")]
#[unsafe(export_name = "davy rows words_five_times(string) array<string>")]
extern "C" fn words_five_times() -> *const u8 {
    unsafe extern "C" {
        safe fn davy_rows_words() -> *const u8;
    }
    for _ in 0..4 {
        std::hint::black_box(davy_rows_words());
    }
    davy_rows_words()
}
