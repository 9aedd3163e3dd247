//! `input_file_name()`: a hidden column of the rows that were read from plain files.

use davy_error::{Result, unsupported};
use davy_functions::Type;

use super::{Attribute, Relation};
use crate::resolve::expr::Value;
use crate::{Scope, logical};

const NAME: &str = "input_file_name()";

impl Relation {
    /// Hides the last column, which has the name of each row's file.
    pub fn with_file_column(mut self) -> Self {
        self.file = self.columns.pop().map(|file| Attribute { name: NAME.to_owned(), ..file });
        self
    }

    /// Records that every row is from the file `name`.
    pub fn with_file_name(self, name: &str) -> Result<Self> {
        let file = Attribute::new(NAME, Type::String);
        let plan = logical::extend(self.plan, vec![(Value::string(name).expr, file.slot.clone())])?;
        Ok(Self { plan, file: Some(file), ..self })
    }
}

impl Scope<'_> {
    /// Where Spark would give an empty string, or fail, this is refused.
    pub(crate) fn input_file_name(&self) -> Result<Value> {
        match self.input.and_then(|input| input.file.as_ref()) {
            Some(file) => Ok(Value::new(file.value().expr, Type::String)),
            None => unsupported!(
                "input_file_name() on rows that are not straight from plain files; select it as a \
                 column before any join, grouping, sort, limit or cache, and in oblivious mode read \
                 one file at a time"
            ),
        }
    }
}
