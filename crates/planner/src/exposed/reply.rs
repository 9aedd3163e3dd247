//! What Spark returns for a part, as a table for the rest of the plan to scan.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision::Inexact;
use datafusion::common::{Result, Statistics, internal_datafusion_err};
use datafusion::datasource::TableType;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::expressions::{cast, col};
use datafusion::physical_plan::projection::ProjectionExec;
use davy_exposed::Cipher;
use davy_operators::Plan;
use davy_operators::table::{Lookup, LookupExec};

use super::copies::Copies;
use super::part::Part;
use super::spark_query::{ColumnContent, SparkQuery};

/// The column in which the client numbers a reply's rows as they come.
pub const POSITION: &str = "position";

/// Where a column of the reply gets its values.
#[derive(Debug, Clone)]
pub enum ValueSource {
    /// Spark's column of the same name. It holds ciphertexts, or counts if there is no cipher.
    Spark(Option<Arc<Cipher>>),
    /// A column of the sealed files, at the rows whose ids are in Spark's column `id`.
    Sealed {
        id: String,
        table: Arc<Copies>,
        column: usize,
    },
    Position,
}

/// The decrypted rows and their count, once Spark has given them.
pub type ReplyRows = Arc<OnceLock<(Arc<dyn TableProvider>, usize)>>;

#[derive(Debug, Clone)]
pub struct Reply {
    /// The SQL before and after the list of columns.
    sql: (&'static str, String),
    tables: Vec<Arc<Copies>>,
    schema: SchemaRef,
    origins: Vec<ValueSource>,
    reply_rows: ReplyRows,
}

impl Reply {
    pub fn new(part: Part) -> Self {
        let position = (Field::new(POSITION, DataType::Int64, true), ValueSource::Position);
        let (fields, origins): (Vec<_>, _) = part.origins.into_iter().chain([position]).unzip();
        let select = if part.is_distinct { "SELECT DISTINCT" } else { "SELECT" };
        Self {
            sql: (select, format!("FROM ({}){}", part.select, part.order)),
            tables: part.tables,
            schema: Arc::new(Schema::new(fields)),
            origins,
            reply_rows: ReplyRows::default(),
        }
    }

    /// Returns the query for just the columns that a scan with this projection needs.
    pub fn spark_query(&self, projection: Option<&[usize]>) -> SparkQuery {
        let mut columns = BTreeMap::new();
        for (field, origin) in self.projected(projection) {
            match origin {
                ValueSource::Spark(cipher) => {
                    let content =
                        cipher.clone().map_or(ColumnContent::Counts, ColumnContent::Ciphertexts);
                    columns.insert(field.name().clone(), content);
                }
                ValueSource::Sealed { id, table, .. } => {
                    columns.insert(id.clone(), ColumnContent::RowIds { rows: table.rows() });
                }
                ValueSource::Position => {}
            }
        }
        let mut names = columns.keys().cloned().collect::<Vec<_>>().join(", ");
        // Only the number of rows is wanted, but a query needs a column.
        if columns.is_empty() {
            names = "CAST(NULL AS BIGINT)".to_owned();
            columns.insert("nothing".to_owned(), ColumnContent::Counts);
        }
        SparkQuery {
            sql: format!("{} {names} {}", self.sql.0, self.sql.1),
            tables: self.tables.clone(),
            columns: columns.into_iter().collect(),
            reply_rows: self.reply_rows.clone(),
        }
    }

    fn projected(&self, projection: Option<&[usize]>) -> Vec<(&Field, &ValueSource)> {
        let all: Vec<_> = (0..self.origins.len()).collect();
        let column = |at: &usize| (self.schema.field(*at), &self.origins[*at]);
        projection.unwrap_or(&all).iter().map(column).collect()
    }
}

#[async_trait]
impl TableProvider for Reply {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    fn statistics(&self) -> Option<Statistics> {
        let (_, rows) = self.reply_rows.get()?;
        Some(Statistics::new_unknown(&self.schema).with_num_rows(Inexact(*rows)))
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Plan> {
        let reply_rows = self.reply_rows.get();
        let (rows, _) =
            reply_rows.ok_or_else(|| internal_datafusion_err!("Spark was not asked"))?;
        let (mut plan, wanted) =
            (rows.scan(state, None, &[], None).await?, self.projected(projection));
        let mut lookups = BTreeMap::new();
        for (field, origin) in &wanted {
            if let ValueSource::Sealed { id, table, column } = origin {
                let (_, fields) = lookups.entry(id).or_insert((table, BTreeMap::new()));
                fields.insert(*column as u32, (*field).clone());
            }
        }
        for (id, (table, fields)) in lookups {
            let (columns, fields): (_, Vec<_>) = fields.into_iter().unzip();
            let lookup = Lookup {
                ids: plan.schema().index_of(id)? as u32,
                first_file: table.first_file as u32,
                file_rows: table.file_rows.clone(),
                columns,
            };
            plan = Arc::new(LookupExec::new(plan, lookup, Arc::new(Schema::new(fields))));
        }
        // A grouping key may have a wider type than the column that it was made from.
        let has = plan.schema();
        let column = |(field, _): &(&Field, _)| {
            let value = cast(col(field.name(), &has)?, &has, field.data_type().clone())?;
            Ok((value, field.name().clone()))
        };
        let columns = wanted.iter().map(column).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(ProjectionExec::try_new(columns, plan)?))
    }
}
