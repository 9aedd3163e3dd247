//! A straight-line program that makes one row from another, and its interpreter.
//!
//! A gate works on a whole chunk of rows, so dispatch costs little. There is no jump, no division
//! and no gate whose operand is an address, so every circuit's trace is independent of the data.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::lanes::{Kernel, Lanes, Machine, Quad};
use crate::rows::WordRows;
use crate::secret::mask;

pub(crate) const CHUNK: usize = 128;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Circuit {
    pub gates: Vec<Gate>,
    pub registers: usize,
    /// The number of words in an output row.
    pub width: usize,
}

/// One instruction. Its first number is the register that it writes, or that `Store` and `Fault`
/// read.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Gate {
    Load(usize, Leaf),
    Apply(usize, Op, usize, usize),
    WithConstant(usize, Op, usize, u64),
    /// Stores the register in that word of the output row.
    Store(usize, usize),
    /// ORs the register into the task's faults.
    Fault(usize),
}

/// A value that a gate can load.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Leaf {
    Constant(u64),
    /// A word of the input row.
    Input(usize),
    /// A word of a fixed row of another table.
    Scalar {
        table: usize,
        row: usize,
        word: usize,
    },
    /// The row's index among its task's rows.
    Index,
    Task,
}

/// An operation on words. A comparison gives all ones or all zeros; `Less` is signed, and `Below`
/// unsigned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    And,
    AndNot,
    Or,
    Xor,
    Add,
    Sub,
    MulLow,
    MulHigh,
    Shl,
    Shr,
    Less,
    Below,
    Equal,
    FloatAdd,
    FloatMul,
    /// The first operand's value in the row before, or zero.
    Previous,
    /// A segmented scan of the first operand, which restarts where the second is all ones.
    Scan(Fold),
}

/// The operator of a scan or a reduction. Each has zero as its identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fold {
    Sum,
    FloatSum,
    /// The unsigned maximum.
    Max,
}

type Register = [Cell<Quad>; CHUNK / 4];

/// The state of a circuit that runs over consecutive rows.
pub(crate) struct Run<'a> {
    circuit: &'a Circuit,
    scalars: &'a [&'a WordRows],
    task: u64,
    index: u64,
    registers: Vec<Register>,
    /// For each gate, the state that it carries from one row to the next.
    states: Vec<u64>,
    pub faults: u64,
}

impl Circuit {
    /// Returns whether gates carry state between rows, so that one run must take all rows in order.
    pub fn has_state(&self) -> bool {
        let keeps = |op| matches!(op, Op::Previous | Op::Scan(_));
        self.gates.iter().any(|gate| matches!(*gate, Gate::Apply(_, op, ..) | Gate::WithConstant(_, op, ..) if keeps(op)))
    }
}

impl<'a> Run<'a> {
    pub fn new(
        circuit: &'a Circuit,
        scalars: &'a [&'a WordRows],
        task: usize,
        index: usize,
    ) -> Self {
        Self {
            circuit,
            scalars,
            task: task as u64,
            index: index as u64,
            registers: vec![Default::default(); circuit.registers + 1],
            states: vec![0; circuit.gates.len()],
            faults: 0,
        }
    }

    /// Runs the circuit on the next rows: up to [`CHUNK`] of them, of `width` words each.
    pub fn chunk(
        &mut self,
        machine: Machine,
        input: &[Quad],
        width: usize,
        output: &mut [Quad],
        rows: usize,
    ) {
        machine.run(Chunk { run: self, input, width, output, rows });
        self.index += rows as u64;
    }
}

struct Chunk<'r, 'a> {
    run: &'r mut Run<'a>,
    input: &'r [Quad],
    width: usize,
    output: &'r mut [Quad],
    rows: usize,
}

impl Kernel for Chunk<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { run, input, width, output, rows } = self;
        let (registers, groups) = (&run.registers[..], rows.div_ceil(4));
        let spare = &registers[run.circuit.registers];
        for (gate, state) in run.circuit.gates.iter().zip(&mut run.states) {
            match *gate {
                Gate::Load(to, Leaf::Input(word)) => {
                    for (group, to) in registers[to][..groups].iter().enumerate() {
                        to.set(input[group * width + word]);
                    }
                }
                Gate::Load(to, Leaf::Index) => {
                    for (first, to) in (run.index..).step_by(4).zip(&registers[to]) {
                        to.set(L::splat(first).add(L::load(Quad([0, 1, 2, 3]))).quad());
                    }
                }
                Gate::Load(to, Leaf::Constant(value)) => fill(&registers[to], value),
                Gate::Load(to, Leaf::Task) => fill(&registers[to], run.task),
                Gate::Load(to, Leaf::Scalar { table, row, word }) => {
                    fill(&registers[to], run.scalars[table].get(row, word))
                }
                Gate::Apply(to, op, a, b) => {
                    let (to, a, b) = (&registers[to], &registers[a], &registers[b]);
                    if !lanewise::<L>(op, to, a, b) {
                        wordwise(op, to, a, b, state, rows);
                    }
                }
                Gate::WithConstant(to, op, a, b) => {
                    if !lanewise::<L>(op, &registers[to], &registers[a], b) {
                        fill(spare, b);
                        wordwise(op, &registers[to], &registers[a], spare, state, rows);
                    }
                }
                Gate::Store(from, word) => {
                    for (group, from) in registers[from][..groups].iter().enumerate() {
                        output[group * run.circuit.width + word] = from.get();
                    }
                }
                Gate::Fault(from) => {
                    let mut faults = L::splat(0);
                    for (first, from) in (0..).step_by(4).zip(&registers[from]) {
                        let exists = L::splat(first)
                            .add(L::load(Quad([0, 1, 2, 3])))
                            .less(L::splat(rows as u64));
                        faults = faults.or(L::load(from.get()).and(exists));
                    }
                    run.faults |= faults.quad().0.into_iter().fold(0, |all, lane| all | lane);
                }
            }
        }
    }
}

#[inline(always)]
fn fill(to: &Register, value: u64) {
    for to in to {
        to.set(Quad([value; 4]));
    }
}

/// A register, or a constant.
trait Operand: Copy {
    fn at(self, group: usize) -> Quad;
}

impl Operand for &Register {
    #[inline(always)]
    fn at(self, group: usize) -> Quad {
        self[group].get()
    }
}

impl Operand for u64 {
    #[inline(always)]
    fn at(self, _: usize) -> Quad {
        Quad([self; 4])
    }
}

/// Applies `op` with vector instructions, or returns false if there is none for it.
#[inline(always)]
fn lanewise<L: Lanes>(op: Op, to: &Register, a: &Register, b: impl Operand) -> bool {
    macro_rules! each {
        ($($op:ident => $method:ident),*) => {
            match op {
                $(Op::$op => for group in 0..CHUNK / 4 {
                    to[group].set(L::load(a.at(group)).$method(L::load(b.at(group))).quad());
                })*
                _ => return false,
            }
        };
    }
    each!(
        And => and, AndNot => and_not, Or => or, Xor => xor, Add => add, Sub => sub, Shl => shl,
        Shr => shr, Less => less, Below => below, Equal => equal, FloatAdd => float_add,
        FloatMul => float_mul
    );
    true
}

#[inline(never)]
fn wordwise(op: Op, to: &Register, a: &Register, b: &Register, state: &mut u64, rows: usize) {
    #[inline(always)]
    fn each(
        to: &Register,
        a: &Register,
        b: &Register,
        rows: usize,
        mut word: impl FnMut(u64, u64) -> u64,
    ) {
        for (group, to) in to[..rows / 4].iter().enumerate() {
            let (a, b) = (a.at(group).0, b.at(group).0);
            to.set(Quad(std::array::from_fn(|lane| word(a[lane], b[lane]))));
        }
        if !rows.is_multiple_of(4) {
            let (a, b) = (a.at(rows / 4).0, b.at(rows / 4).0);
            to[rows / 4].set(Quad(std::array::from_fn(|lane| {
                if lane < rows % 4 { word(a[lane], b[lane]) } else { 0 }
            })));
        }
    }
    let mut held = *state;
    macro_rules! scan {
        (|$so_far:ident, $next:ident| $folded:expr) => {
            each(to, a, b, rows, |$next, restart| {
                let $so_far = held & !restart;
                held = $folded;
                held
            })
        };
    }
    match op {
        Op::MulLow => each(to, a, b, rows, u64::wrapping_mul),
        Op::MulHigh => each(to, a, b, rows, |a, b| ((u128::from(a) * u128::from(b)) >> 64) as u64),
        Op::Scan(Fold::Sum) => scan!(|sum, next| sum.wrapping_add(next)),
        Op::Scan(Fold::FloatSum) => {
            scan!(|sum, next| (f64::from_bits(sum) + f64::from_bits(next)).to_bits())
        }
        Op::Scan(Fold::Max) => scan!(|most, next| most ^ ((most ^ next) & mask(most < next))),
        _ => each(to, a, b, rows, |next, _| std::mem::replace(&mut held, next)),
    }
    *state = held;
}
