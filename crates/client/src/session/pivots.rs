//! Pivots whose columns come from the rows, so that a job must run before they can be planned.

use davy_analyzer::{MAX_PIVOT_VALUES, Relation, crosstab_heading, pivot_values};
use davy_error::{Result, invalid};
use davy_syntax::{Literal, Node, Plan, Transform};

use super::Session;
use crate::mode::Purpose;

impl Session {
    /// Runs a job that finds the distinct values of `column`, and returns them as sorted literals.
    pub async fn pivot_values(&mut self, rows: Plan, column: Node) -> Result<Vec<Node>> {
        let query = self.analyse(|scope| scope.relation(&pivot_values(rows, column.clone())))?;
        let request = self.fresh_request(&query, Purpose::ColumnNames).await?;
        let found = self.run(&request).await?.rows;
        if found.rows() > MAX_PIVOT_VALUES {
            invalid!("{column} has over {MAX_PIVOT_VALUES} values; list those to pivot on");
        }
        let (mut values, ty) = (Vec::new(), &query.columns()[0].ty);
        for batch in found.all()? {
            for row in 0..batch.num_rows() {
                values.push(Literal::from_array(batch.column(0), row, ty.clone())?.into());
            }
        }
        Ok(values)
    }

    /// Returns the query that counts each pair of values of the columns `down` and `across`.
    pub async fn crosstab(&mut self, rows: Plan, down: String, across: String) -> Result<Relation> {
        let values = self.pivot_values(rows.clone(), crosstab_heading(&across)?).await?;
        let counts = rows.then(Transform::StatCrosstab { down, across, values });
        self.analyse(|scope| scope.relation(&counts))
    }
}
