//! `rand`, `randn`, `uuid` and `monotonically_increasing_id`.
//!
//! Each is a sequence that its seed and a partition's number fix, and a partition's rows take its
//! values in turn. The planner sees to it that those rows always come in the same order, so a row
//! gets the same value however often, and on however many threads, its plan runs.

mod exec;
mod sequence;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use arrow::datatypes::DataType;
use datafusion_common::{Result, not_impl_err};
use datafusion_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use davy_functions::Type;
use davy_sealed::keys::JobKey;
use serde::{Deserialize, Serialize};

pub use self::exec::DrawExec;
use self::sequence::Sequence;

/// One call of such a function in a query.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Draw {
    pub kind: DrawKind,
    pub seed: Seed,
    /// A number that two copies of one call share, and two different calls do not.
    pub id: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DrawKind {
    Uniform,
    Normal,
    Uuid,
    /// `monotonically_increasing_id`: the partition's number, and the row's number within it.
    Id,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Seed {
    /// The user's seed. It drives Spark's own generators, whose values can be predicted.
    Given(i64),
    /// A key that the client has drawn. No value then reveals anything about another.
    Secret([u8; 32]),
    /// A key derived from the job's key, for a plan that several owners can read.
    Job,
}

/// A draw as a function in a plan. It gives values only once a [`DrawExec`] has started it.
struct Function {
    draw: Draw,
    sequence: Option<Mutex<Sequence>>,
}

impl Seed {
    pub fn secret() -> Self {
        Self::Secret(davy_sealed::random())
    }
}

impl Draw {
    /// The function's name in plans.
    pub const NAME: &str = "random value";

    pub fn function(self) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::new_from_impl(Function { draw: self, sequence: None }))
    }

    pub fn in_function(function: &ScalarUDF) -> Option<&Self> {
        function.inner().downcast_ref::<Function>().map(|function| &function.draw)
    }

    pub fn returns(&self) -> Type {
        match self.kind {
            DrawKind::Uniform | DrawKind::Normal => Type::Double,
            DrawKind::Uuid => Type::String,
            DrawKind::Id => Type::Long,
        }
    }

    fn start(&self, partition: u32, job: Option<&JobKey>) -> Result<Arc<ScalarUDF>> {
        let sequence = Some(Mutex::new(Sequence::new(self, partition, job)?));
        Ok(Arc::new(ScalarUDF::new_from_impl(Function { draw: self.clone(), sequence })))
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        Draw::NAME
    }

    fn signature(&self) -> &Signature {
        static NULLARY: LazyLock<Signature> =
            LazyLock::new(|| Signature::nullary(Volatility::Volatile));
        &NULLARY
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.draw.returns().arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let Some(sequence) = &self.sequence else {
            return not_impl_err!("a random value in this place; select it as a column first");
        };
        let mut sequence = sequence.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(ColumnarValue::Array(sequence.take(self.draw.kind, call.number_rows)))
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.draw == other.draw
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.draw.hash(state);
    }
}

/// Prints the draw without its seed, which may be a secret.
impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {}", self.draw.kind, self.draw.id)
    }
}
