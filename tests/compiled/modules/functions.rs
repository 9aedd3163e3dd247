//! What each SDK must do, and then what only this one does.

use davy::{Date, Timestamp};

fn plus(a: i64, b: i64) -> i64 {
    a + b
}
davy::scalar!(plus);
davy::scalar!(answer, || 42);
davy::scalar!(shout, |text: &str| format!("{text}!"));
davy::scalar!(half, |n: i32| (n % 2 == 0).then_some(n / 2));
davy::scalar!(total, |values: &[f64]| values.iter().fold(0.0, |sum, value| sum + value));

fn or_none(text: Option<&str>) -> &str {
    text.unwrap_or("none")
}
davy::scalar!(or_none);

fn backwards(words: Option<Vec<&str>>) -> Option<Vec<&str>> {
    Some(words?.into_iter().rev().collect())
}
davy::scalar!(backwards);

davy::record! {
    struct Word<'a> { position: i32, word: &'a str }
}

fn words(line: &str) -> impl Iterator<Item = Word<'_>> {
    line.split_whitespace().zip(0..).map(|(word, position)| Word { position, word })
}
davy::rows!(words);

davy::record! {
    struct Every {
        a: bool, b: i8, c: i16, d: i32, e: i64, f: f32, g: f64,
        h: Date, i: Timestamp, j: String, k: Vec<u8>,
    }
}
davy::rows!(echo, |a, b, c, d, e, f, g, h, i, j, k| Some(Every {
    a,
    b,
    c,
    d,
    e,
    f,
    g,
    h,
    i,
    j,
    k
}));

davy::record! {
    #[derive(Default)]
    struct Mean { sum: f64, weight: f64 }
}

impl Mean {
    fn update(&mut self, value: f64, weight: f64) {
        self.merge(Self { sum: value * weight, weight });
    }

    fn merge(&mut self, other: Self) {
        self.sum += other.sum;
        self.weight += other.weight;
    }

    fn finish(self) -> Option<f64> {
        (self.weight != 0.0).then(|| self.sum / self.weight)
    }
}
davy::aggregate!(weighted, Mean::default, Mean::update, Mean::merge, Mean::finish);

davy::aggregate!(
    lowest,
    || 1000,
    |low: &mut i64, value: Option<i64>| *low = value.unwrap_or(-1).min(*low),
    |low, other| *low = other.min(*low),
    |low| low,
);

davy::aggregate!(sorted, Vec::<String>::new, Vec::push, |all, more| all.extend(more), |mut all| {
    all.sort();
    all
});

fn nested(rows: Vec<Option<(i32, Vec<Option<&str>>)>>) -> Vec<Option<(i32, Vec<Option<&str>>)>> {
    rows
}
davy::scalar!(nested);

fn numbers(text: &str) -> Result<Vec<i32>, std::num::ParseIntError> {
    text.split(',').map(str::parse).collect()
}
davy::rows!(numbers);

davy::scalar!(parsed, |text: &str| text.parse::<i32>());
davy::scalar!(third, |values: &[i32]| values[2]);
davy::scalar!(hoard, |size: i64| std::hint::black_box(vec![1_u8; size as usize]).len() as i64);

fn deep(depth: i64) -> i64 {
    let frame = std::hint::black_box([depth; 1024]);
    if depth == 0 { 0 } else { deep(depth - 1) + std::hint::black_box(&frame)[1] }
}
davy::scalar!(deep);
