//! The errors that a row can meet. Each is a bit, which reaches the client in the sealed result.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Listed first, because the rows that an exceeded bound drops may be the cause of other
    /// faults.
    JoinBound,
    RowBound,
    Width,
    Overflow,
    CastOverflow,
    OutOfRange,
    DivideByZero,
    RemainderByZero,
    SeveralRows,
    Raised,
}

impl Fault {
    pub fn first_of(bits: u64) -> Option<Self> {
        use Fault::*;
        let all = [
            JoinBound,
            RowBound,
            Width,
            Overflow,
            CastOverflow,
            OutOfRange,
            DivideByZero,
            RemainderByZero,
            SeveralRows,
            Raised,
        ];
        all.into_iter().find(|fault| bits & fault.bit() != 0)
    }

    pub fn bit(self) -> u64 {
        1 << self as u64
    }
}
