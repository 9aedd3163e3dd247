//! Encodes the two functions by which the results of users' functions are reused.

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_expr::ScalarUDF;
use davy_error::Error;
use davy_functions::Type;
use davy_sandbox::batch;
use davy_sealed::Digest;
use davy_sealed::service::Call;
use prost::Message;

use crate::code::recall::{Known, Naming, Recall};
use crate::plan::bug;

const NAMING_MARK: &[u8] = b"call";
const RECALL_MARK: &[u8] = b"recall";

#[derive(Message)]
struct EncodedRecall {
    /// The result's type, in JSON.
    #[prost(string, tag = "1")]
    returns: String,
    #[prost(bool, tag = "2")]
    lenient: bool,
    #[prost(bytes, tag = "3")]
    calls: Vec<u8>,
    #[prost(bytes, tag = "4")]
    results: Vec<u8>,
}

/// Encodes a [`Naming`] or a [`Recall`], and returns whether `function` was one.
pub(super) fn encode(function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<bool> {
    if let Some(naming) = function.inner().downcast_ref::<Naming>() {
        bytes.extend([NAMING_MARK, naming.code.as_bytes()].concat());
        return Ok(true);
    }
    let Some(recall) = function.inner().downcast_ref::<Recall>() else { return Ok(false) };
    let (Known { calls, results, .. }, mut encoded) = (recall.known()?, Vec::new());
    batch::encode(std::slice::from_ref(results), calls.len(), &mut encoded)
        .map_err(Error::query)?;
    let encoded = EncodedRecall {
        returns: serde_json::to_string(&recall.returns).map_err(bug)?,
        lenient: recall.lenient,
        calls: calls.iter().flat_map(|call| call.0).collect(),
        results: encoded,
    };
    bytes.extend(RECALL_MARK);
    encoded.encode(bytes).map_err(bug).map(|()| true)
}

pub(super) fn decode(name: &str, bytes: &[u8]) -> Result<Option<Arc<ScalarUDF>>> {
    if let Some(code) = bytes.strip_prefix(NAMING_MARK) {
        return Ok(Some(Naming::function(Digest::from_slice(code).map_err(bug)?)));
    }
    let Some(bytes) = bytes.strip_prefix(RECALL_MARK) else { return Ok(None) };
    let encoded = EncodedRecall::decode(bytes).map_err(bug)?;
    let returns: Type = serde_json::from_str(&encoded.returns).map_err(bug)?;
    let calls: Vec<_> = encoded.calls.as_chunks().0.iter().copied().map(Call).collect();
    let results = batch::decode_column(&encoded.results, calls.len(), &returns.arrow());
    let recall = Recall::named(name.to_owned(), returns, encoded.lenient);
    recall.fill(calls, results.map_err(bug)?);
    Ok(Some(recall.function()))
}
