//! The kernels outside an enclave, for the benchmark and the tests. It is not shipped.
//!
//! - `kernels race LOG_ROWS` prints the seconds that the sort and `sort_unstable` take.
//! - `kernels portable` runs the fallback on secrets, for memcheck to watch.
//! - `kernels branch|address|divide` has a leak of that kind, for a check to catch.

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use davy_oblivious::circuit::{Circuit, Fold, Gate, Leaf, Op};
use davy_oblivious::program::{Action, Map, Program, ProgramStep, Reduce};
use davy_oblivious::{Cells, Machine, Task, WordRows, World, secret, sort};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let secrets = words(2);
    secret::mark(&secrets);
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["race", log] => race(1 << log.parse::<u32>().expect("a number")),
        ["portable"] => portable(),
        ["branch"] => (0..secrets[0] % 4).for_each(|turn| _ = black_box(turn)),
        ["address"] => {
            _ = black_box(black_box(&[1_u8; 256])[secrets[0] as u8 as usize]).to_string()
        }
        ["divide"] => _ = black_box(planted_division(secrets[0], secrets[1])),
        _ => panic!("see the head of this file"),
    }
}

#[inline(never)]
fn planted_division(a: u64, b: u64) -> u64 {
    a / (b | 1)
}

fn words(count: usize) -> Vec<u64> {
    let mix = |seed: u64| (seed ^ (seed >> 31)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (1..=count as u64).map(|seed| mix(mix(mix(seed)))).collect()
}

/// Rows of an 8-byte key and 8 bytes more.
fn race(len: usize) {
    let mut plain: Vec<_> = words(len).into_iter().map(|key| (key as i64, !key)).collect();
    let mut rows = WordRows::zeroed(2, len);
    for (at, (key, rest)) in plain.iter().enumerate() {
        rows.set(at, 0, *key as u64);
        rows.set(at, 1, *rest);
    }
    let start = Instant::now();
    sort(Machine::new(1), &mut rows, 1);
    let middle = Instant::now();
    plain.sort_unstable_by_key(|row| row.0);
    println!("{} {}", (middle - start).as_secs_f64(), middle.elapsed().as_secs_f64());
    assert!((0..len).map(|at| (rows.get(at, 0) as i64, rows.get(at, 1))).eq(plain));
}

struct Noise;

impl World for Noise {
    type Error = ();

    fn read(
        &self,
        _: usize,
        _: &[(usize, usize)],
        rows: Range<usize>,
        each: &mut dyn FnMut(Cells),
    ) -> Result<(), ()> {
        let bytes: Vec<_> = words(2 * rows.len()).into_iter().flat_map(u64::to_le_bytes).collect();
        each(Cells { columns: &[&bytes], rows: rows.len() });
        Ok(())
    }

    fn receive(&self, _: usize, _: usize) -> Result<(WordRows, u64), ()> {
        Err(())
    }
}

/// Every gate, and then every action that looks at values.
fn portable() {
    use Op::*;
    let ops = [
        And, AndNot, Or, Xor, Add, Sub, MulLow, MulHigh, Shl, Shr, Less, Below, Equal, FloatAdd,
        FloatMul, Previous,
    ];
    let ops: Vec<_> =
        ops.into_iter().chain([Fold::Sum, Fold::FloatSum, Fold::Max].map(Op::Scan)).collect();
    let mut gates =
        vec![Gate::Load(0, Leaf::Input(0)), Gate::Load(1, Leaf::Input(1)), Gate::Fault(0)];
    gates.extend(
        ops.iter().enumerate().flat_map(|(at, op)| [Gate::Apply(2, *op, 0, 1), Gate::Store(2, at)]),
    );
    let width = ops.len();
    let circuit = Circuit { gates, registers: 3, width };
    let folds = vec![(Fold::Sum, 1), (Fold::FloatSum, 1), (Fold::Max, width - 4)];
    let scan =
        Some(davy_oblivious::program::Scan { files: vec![(0, 1003)], columns: vec![(0, 16)] });
    let actions = [
        Action::Map(Map { scan, circuit: circuit.clone(), reduce: None }),
        Action::Sort(3),
        Action::Compact,
        Action::Expand(1500),
        Action::Smallest { key: 2, rows: 200 },
        Action::Keep { rows: 150, across: false, fault: 1 },
        Action::Map(Map {
            scan: None,
            circuit,
            reduce: Some(Reduce { key: 2, folds, slots: 5, shares: 2, fault: 2 }),
        }),
        Action::Reveal(1),
    ];
    let step = |(at, action): (usize, _)| ProgramStep {
        action,
        inputs: at.checked_sub(1).into_iter().collect(),
        width,
    };
    let program =
        Program { steps: actions.into_iter().enumerate().map(step).collect(), outputs: vec![7] };
    Task { world: &Noise, machine: Machine::portable(1), task: 0, tasks: 1, faults: 0 }
        .run(&program)
        .expect("it reads no input");
}
