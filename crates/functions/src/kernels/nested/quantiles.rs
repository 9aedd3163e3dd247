//! Approximate percentiles, with the estimates that Spark gives for one partition.
//!
//! Spark keeps a summary of Greenwald and Khanna's. Up to [`ONE_BUFFER`] values it sorts them all
//! before it thins them out, so its estimate does not depend on their order. Beyond that it does,
//! and the exact answer is given, which is within any accuracy.

use davy_error::Result;

use super::arrays::List;
use super::groups::{for_each_fraction, ranked};
use crate::error;
use crate::value::Value;

const ONE_BUFFER: usize = 50_000;

/// A value that the summary keeps.
struct Sample {
    /// The value's position among the sorted values, from 1.
    rank: usize,
    /// The most by which the summary allows the true rank to exceed `rank`.
    doubt: usize,
}

pub fn estimated<'a>((mut xs, fractions, accuracy): (List<'a>, Value, Value)) -> Result<Value<'a>> {
    let error = relative_error(&accuracy)?;
    if xs.len() > ONE_BUFFER {
        return ranked((xs, fractions, false));
    }
    xs.sort_unstable();
    let samples = summary(xs.len(), error);
    let spans = samples.windows(2).map(|pair| pair[1].rank - pair[0].rank + pair[1].doubt);
    let slack = spans.max().unwrap_or(0) / 2;
    for_each_fraction(&fractions, xs.is_empty(), |fraction| {
        let wanted = (fraction * xs.len() as f64).ceil() as usize;
        let is_near = |sample: &&Sample| {
            sample.rank + sample.doubt <= wanted + slack && wanted <= sample.rank + slack
        };
        let rank = match samples.iter().find(is_near) {
            _ if fraction <= error => 1,
            Some(sample) if fraction < 1.0 - error => sample.rank,
            _ => xs.len(),
        };
        match xs[rank - 1] {
            // Spark's summary holds dates, times and intervals as doubles.
            Value::Whole(count) => Value::Whole((count as f64 as i64).into()),
            ref value => value.clone(),
        }
    })
}

fn relative_error(accuracy: &Value) -> Result<f64> {
    match accuracy {
        Value::Whole(accuracy @ 1..=0x7fff_ffff) => Ok(1.0 / *accuracy as f64),
        _ => Err(error::bad_call(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "The accuracy must be from 1 to 2147483647",
        )),
    }
}

/// Returns the samples that Spark's summary keeps of `count` sorted values: the first, the last,
/// and from the last one down each value that the next sample cannot represent within `error`.
fn summary(count: usize, error: f64) -> Vec<Sample> {
    let widest = 2.0 * error * count as f64;
    let mut samples = vec![Sample { rank: count, doubt: 0 }];
    for rank in (1..count).rev() {
        let next = &samples[samples.len() - 1];
        if rank == 1 {
            samples.push(Sample { rank, doubt: 0 });
        } else if (next.rank - rank + 1 + next.doubt) as f64 >= widest {
            samples.push(Sample { rank, doubt: (2.0 * error * rank as f64) as usize });
        }
    }
    samples.reverse();
    samples
}
