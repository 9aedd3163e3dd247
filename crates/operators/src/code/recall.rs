//! The two functions that replace a user's function when its results are reused. One computes an
//! identifier for each call, and the other returns the result that the client has found for it.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock};

use arrow::array::{ArrayRef, AsArray, BinaryArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use davy_error::refuse;
use davy_functions::Type;
use davy_sealed::Digest;
use davy_sealed::service::Call;

static ANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Stable));

/// Computes the [`Call`] that identifies some code applied to each row's arguments.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Naming {
    pub(crate) code: Digest,
    name: String,
}

/// Looks up the result of each [`Call`]. The client plans with an empty one, and fills it
/// afterwards.
#[derive(Clone)]
pub struct Recall {
    name: String,
    pub(crate) returns: Type,
    /// Whether an unknown call gives NULL instead of an error.
    pub(crate) lenient: bool,
    known: Arc<OnceLock<Known>>,
}

pub(crate) struct Known {
    pub(crate) calls: Vec<Call>,
    pub(crate) results: ArrayRef,
    places: OnceLock<HashMap<Call, u32>>,
}

/// Encodes rows as bytes that are equal only if all the rows' values are equal, bit for bit.
pub fn canonical(columns: &[ArrayRef]) -> Result<Rows> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
    Ok(RowConverter::new(fields.collect())?.convert_columns(columns)?)
}

impl Naming {
    pub fn function(code: Digest) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::new_from_impl(Self { code, name: format!("call#{code}") }))
    }
}

impl Recall {
    pub fn new(returns: Type, lenient: bool) -> Self {
        Self::named(format!("recall#{}", davy_sealed::random_id()), returns, lenient)
    }

    pub(crate) fn named(name: String, returns: Type, lenient: bool) -> Self {
        Self { name, returns, lenient, known: Arc::default() }
    }

    /// Sets the known results, in this value and all its clones. `results` has a row for each of
    /// `calls`.
    pub fn fill(&self, calls: Vec<Call>, results: ArrayRef) {
        self.known.get_or_init(|| Known { calls, results, places: OnceLock::new() });
    }

    pub fn function(&self) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::new_from_impl(self.clone()))
    }

    pub(crate) fn known(&self) -> Result<&Known> {
        self.known.get().ok_or_else(|| internal_datafusion_err!("{} is not filled", self.name))
    }
}

impl ScalarUDFImpl for Naming {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let args = call.args.into_iter().map(|arg| arg.into_array(call.number_rows));
        let inputs = canonical(&args.collect::<Result<Vec<_>>>()?)?;
        let calls = inputs.iter().map(|input| Call::new(&self.code, input.as_ref()).0);
        Ok(ColumnarValue::Array(Arc::new(BinaryArray::from_iter_values(calls))))
    }
}

impl ScalarUDFImpl for Recall {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let Known { calls, results, places } = self.known()?;
        let places = places.get_or_init(|| calls.iter().copied().zip(0..).collect());
        let place = |name: Option<&[u8]>| places.get(&Call(name?.try_into().ok()?)).copied();
        let names = call.args[0].to_array(call.number_rows)?;
        let found: UInt32Array = names.as_binary::<i32>().iter().map(place).collect();
        if !self.lenient && found.iter().any(|place| place.is_none()) {
            refuse!("a function met an input that it had not met a moment before");
        }
        Ok(ColumnarValue::Array(take(results, &found, None)?))
    }
}

impl PartialEq for Recall {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Recall {}

impl Hash for Recall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl std::fmt::Debug for Recall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
