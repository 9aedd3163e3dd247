//! The map of a word count. SQL's `count` is its combine and its reduce.

/// The runs of letters and digits, in lower case.
fn words(line: &str) -> impl Iterator<Item = String> {
    line.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}
davy::rows!(words);
