//! A scheme, a key and a domain, applied to whole arrays. NULL stays NULL.

use std::fmt;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, LargeBinaryBuilder, LargeBinaryDictionaryBuilder,
};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int32Type};
use arrow::error::ArrowError;
use zeroize::Zeroizing;

use crate::{Domain, Forged, SchemeKind};

/// A dictionary of `LargeBinary` ciphertexts. Equal values have equal ciphertexts, so each is
/// computed and held once.
pub type Ciphertexts = DictionaryArray<Int32Type>;

pub struct Cipher {
    kind: SchemeKind,
    domain: Domain,
    key: Zeroizing<[u8; 32]>,
}

impl Cipher {
    /// Makes a cipher. The caller must derive `key` for this scheme and this domain alone.
    pub fn new(kind: SchemeKind, domain: Domain, key: &[u8; 32]) -> Self {
        Self { kind, domain, key: Zeroizing::new(*key) }
    }

    pub fn kind(&self) -> SchemeKind {
        self.kind
    }

    pub fn data_type(&self) -> &DataType {
        self.domain.data_type()
    }

    /// Returns whether both use one key, so that comparing their ciphertexts compares their values.
    pub fn meets(&self, other: &Self) -> bool {
        self.key == other.key
    }

    pub fn encrypt(&self, values: &dyn Array) -> Result<Ciphertexts, ArrowError> {
        let mut plaintexts = LargeBinaryDictionaryBuilder::<Int32Type>::new();
        self.domain.encode(values, |bytes| plaintexts.append_option(bytes))?;
        let (plaintexts, mut scheme) = (plaintexts.finish(), self.kind.scheme(&self.key));
        let (mut ciphertexts, mut ciphertext) = (LargeBinaryBuilder::new(), Vec::new());
        for plaintext in distinct(&plaintexts) {
            ciphertext.clear();
            scheme.encrypt(plaintext, &mut ciphertext);
            ciphertexts.append_value(&ciphertext);
        }
        Ok(plaintexts.with_values(Arc::new(ciphertexts.finish())))
    }

    /// Decrypts untrusted ciphertexts, which may be any bytes. A negative zero comes back as zero.
    pub fn decrypt<'a>(
        &self,
        given: impl IntoIterator<Item = Option<&'a [u8]>>,
    ) -> Result<ArrayRef, Forged> {
        let mut ciphertexts = LargeBinaryDictionaryBuilder::<Int32Type>::new();
        ciphertexts.extend(given);
        let (ciphertexts, mut scheme) = (ciphertexts.finish(), self.kind.scheme(&self.key));
        let plaintexts = distinct(&ciphertexts).map(|ciphertext| scheme.decrypt(ciphertext));
        let values = self.domain.decode(&plaintexts.collect::<Result<Vec<_>, _>>()?);
        let values = values.ok_or(Forged)?;
        if values.is_empty() {
            return Ok(arrow::array::new_null_array(self.data_type(), ciphertexts.len()));
        }
        take(&values, ciphertexts.keys(), None).map_err(|_| Forged)
    }
}

impl fmt::Debug for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cipher({}, {})", self.kind, self.domain)
    }
}

fn distinct(strings: &Ciphertexts) -> impl Iterator<Item = &[u8]> {
    strings.values().as_binary::<i64>().iter().flatten()
}
