//! A wire that carries 64 bits for each row.
//!
//! Gates live in a thread-local arena, so that words are `Copy` and take Rust's operators. Equal
//! gates are shared, and constants are folded. A new [`Flow`](crate::Flow) empties the arena.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Shl, Shr, Sub};

use davy_oblivious::circuit::{Circuit, Fold, Gate, Leaf, Op};

/// A constant or a gate's output. A truth value is a **mask**: all ones or all zeros.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word {
    Constant(u64),
    Wire(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Leaf(Leaf),
    Apply(Op, usize, Word),
}

thread_local! {
    static ARENA: RefCell<(Vec<Node>, HashMap<Node, usize>)> = RefCell::default();
}

pub(crate) fn clear_arena() {
    ARENA.take();
}

fn intern(node: Node) -> usize {
    ARENA.with_borrow_mut(|(nodes, known)| {
        *known.entry(node).or_insert_with(|| {
            nodes.push(node);
            nodes.len() - 1
        })
    })
}

fn node(wire: usize) -> Node {
    ARENA.with_borrow(|(nodes, _)| nodes[wire])
}

impl Word {
    pub const FALSE: Self = Self::Constant(0);
    pub const TRUE: Self = Self::Constant(!0);

    pub fn mask(holds: bool) -> Self {
        if holds { Self::TRUE } else { Self::FALSE }
    }

    pub fn all(masks: impl IntoIterator<Item = Self>) -> Self {
        masks.into_iter().fold(Self::TRUE, BitAnd::bitand)
    }

    pub fn any(masks: impl IntoIterator<Item = Self>) -> Self {
        masks.into_iter().fold(Self::FALSE, BitOr::bitor)
    }

    pub fn and_not(self, other: Self) -> Self {
        self.apply(Op::AndNot, other)
    }

    pub(crate) fn leaf(leaf: Leaf) -> Self {
        Self::Wire(intern(Node::Leaf(leaf)))
    }

    pub(crate) fn choose(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        match (self, yes.into(), no.into()) {
            (Self::TRUE, yes, _) => yes,
            (_, Self::FALSE, no) => no.and_not(self),
            (_, yes, no) => no ^ ((yes ^ no) & self),
        }
    }

    pub(crate) fn equals(self, other: impl Into<Self>) -> Self {
        self.apply(Op::Equal, other.into())
    }

    pub(crate) fn less(self, other: impl Into<Self>) -> Self {
        self.apply(Op::Less, other.into())
    }

    pub(crate) fn below(self, other: impl Into<Self>) -> Self {
        self.apply(Op::Below, other.into())
    }

    pub(crate) fn previous(self) -> Self {
        self.apply(Op::Previous, Self::FALSE)
    }

    pub(crate) fn scan(self, fold: Fold, restart: Self) -> Self {
        self.apply(Op::Scan(fold), restart)
    }

    pub(crate) fn apply(self, op: Op, other: Self) -> Self {
        use {Op::*, Word::Constant};
        let commutes = matches!(op, And | Or | Xor | Add | MulLow | MulHigh | Equal);
        match (op, self, other) {
            (_, Constant(a), Constant(b)) if let Some(folded) = fold(op, a, b) => Constant(folded),
            (_, Constant(_), Self::Wire(_)) if commutes => other.apply(op, self),
            (_, Self::Wire(a), Self::Wire(b)) if commutes && a > b => other.apply(op, self),
            (AndNot, _, Constant(b)) => self & !b,
            (And | MulLow | MulHigh | Below, _, Self::FALSE) | (MulHigh, _, Constant(1)) => {
                Self::FALSE
            }
            (AndNot | Shl | Shr, Self::FALSE, _) | (Shl | Shr, _, Constant(64..)) => Self::FALSE,
            (Or | Xor | Add | Sub | Shl | Shr, _, Self::FALSE) => self,
            (And, _, Self::TRUE) | (MulLow, _, Constant(1)) => self,
            (Or, _, Self::TRUE) => Self::TRUE,
            (And | Or, ..) if self == other => self,
            (Xor | Sub | AndNot | Less | Below, ..) if self == other => Self::FALSE,
            (And | Xor | Add, Self::Wire(wire), Constant(b))
                if let Node::Apply(inner, x, Constant(a)) = node(wire)
                    && inner == op =>
            {
                Self::Wire(x).apply(op, Constant(a).apply(op, Constant(b)))
            }
            (Sub, _, Constant(b)) => self + b.wrapping_neg(),
            _ => Self::Wire(intern(Node::Apply(op, self.wire(), other))),
        }
    }

    fn wire(self) -> usize {
        match self {
            Self::Constant(value) => intern(Node::Leaf(Leaf::Constant(value))),
            Self::Wire(wire) => wire,
        }
    }
}

fn fold(op: Op, a: u64, b: u64) -> Option<u64> {
    let mask = |holds| u64::from(holds).wrapping_neg();
    Some(match op {
        Op::And => a & b,
        Op::AndNot => a & !b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::MulLow => a.wrapping_mul(b),
        Op::MulHigh => ((u128::from(a) * u128::from(b)) >> 64) as u64,
        Op::Shl => a.unbounded_shl(b.min(64) as u32),
        Op::Shr => a.unbounded_shr(b.min(64) as u32),
        Op::Less => mask((a as i64) < b as i64),
        Op::Below => mask(a < b),
        Op::Equal => mask(a == b),
        Op::FloatAdd | Op::FloatMul | Op::Previous | Op::Scan(_) => return None,
    })
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<T: Into<Word>> $operator<T> for Word {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.apply(Op::$op, other.into())
            }
        }
    )*};
}
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Add add Add, Sub sub Sub, Shl shl Shl, Shr shr Shr);

impl Not for Word {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::TRUE
    }
}

impl From<u64> for Word {
    fn from(value: u64) -> Self {
        Self::Constant(value)
    }
}

/// Emits the gates that `outputs` and `faults` need, and reuses each register once it is free.
pub(crate) fn circuit(outputs: &[Word], faults: Word) -> Circuit {
    let mut sinks: HashMap<usize, Vec<Option<usize>>> = HashMap::new();
    outputs
        .iter()
        .enumerate()
        .for_each(|(at, word)| sinks.entry(word.wire()).or_default().push(Some(at)));
    if faults != Word::FALSE {
        sinks.entry(faults.wire()).or_default().push(None);
    }
    let (mut needed, mut uses) = (BTreeSet::new(), HashMap::<usize, usize>::new());
    let mut open: Vec<_> = sinks.keys().copied().collect();
    while let Some(wire) = open.pop() {
        if needed.insert(wire) {
            open.extend(operands(wire).inspect(|operand| *uses.entry(*operand).or_default() += 1));
        }
    }

    let mut made = Circuit { width: outputs.len(), ..Circuit::default() };
    let (mut held, mut free, mut done) = (HashMap::new(), Vec::new(), BTreeSet::new());
    // Arena order is topological. A leaf is loaded just before the first gate that uses it.
    let is_due = |wire: &usize| matches!(node(*wire), Node::Apply(..)) || !uses.contains_key(wire);
    let order: Vec<_> =
        needed.into_iter().filter(is_due).flat_map(|wire| operands(wire).chain([wire])).collect();
    for wire in order.into_iter().filter(|wire| done.insert(*wire)) {
        let sources: Vec<usize> = operands(wire).map(|operand| held[&operand]).collect();
        for operand in operands(wire) {
            uses.entry(operand).and_modify(|left| *left -= 1);
            free.extend((uses[&operand] == 0).then(|| held[&operand]));
        }
        let to = free.pop().unwrap_or(made.registers);
        made.registers = made.registers.max(to + 1);
        made.gates.push(match node(wire) {
            Node::Leaf(leaf) => Gate::Load(to, leaf),
            Node::Apply(op, _, Word::Constant(b)) => Gate::WithConstant(to, op, sources[0], b),
            Node::Apply(op, ..) => Gate::Apply(to, op, sources[0], sources[1]),
        });
        let sink =
            |word: &Option<usize>| word.map_or(Gate::Fault(to), |word| Gate::Store(to, word));
        made.gates.extend(sinks.get(&wire).into_iter().flatten().map(sink));
        held.insert(wire, to);
        free.extend((!uses.contains_key(&wire)).then_some(to));
    }
    made
}

fn operands(wire: usize) -> impl Iterator<Item = usize> {
    match node(wire) {
        Node::Leaf(_) => [None, None],
        Node::Apply(_, a, Word::Wire(b)) => [Some(a), Some(b)],
        Node::Apply(_, a, _) => [Some(a), None],
    }
    .into_iter()
    .flatten()
}
