//! The rows that describe tables: their names, columns, versions and members.

use arrow::datatypes::TimestampMicrosecondType;
use davy_analyzer::Relation;
use davy_catalog::Version;
use davy_error::Result;
use davy_functions::{Member, Type};
use davy_syntax::{Literal, Node, Plan, Transform};

use super::Session;

impl Session {
    pub async fn show_members(&self, table: &str) -> Result<Relation> {
        let row = |davy_catalog::Member { name, key, role, from_version }| {
            vec![Node::string(name), text(key), Node::string(role), Node::long(from_version as i64)]
        };
        let [name, key, role] = ["name", "key", "role"].map(|name| (name, Type::String));
        let rows = self.catalog.members(table).await?.into_iter().map(row).collect();
        self.listing([name, key, role, ("from_version", Type::Long)], rows)
    }

    pub(super) async fn show_history(&self, table: &str) -> Result<Relation> {
        let row = |version: Version| {
            let time = Literal::primitive::<TimestampMicrosecondType>(
                version.committed_at,
                Type::Timestamp,
            );
            let [number, rows, files] =
                [version.number, version.rows, version.files].map(|count| Node::long(count as i64));
            let [operation, made_by, key, checkpoint] =
                [Some(version.operation), Some(version.made_by), version.key, version.checkpoint]
                    .map(text);
            vec![number, time.into(), operation, rows, files, made_by, key, checkpoint]
        };
        let columns = [
            ("version", Type::Long),
            ("timestamp", Type::Timestamp),
            ("operation", Type::String),
            ("rows", Type::Long),
            ("files", Type::Long),
            ("made_by", Type::String),
            ("key", Type::String),
            ("checkpoint", Type::String),
        ];
        self.listing(columns, self.catalog.history(table).await?.into_iter().map(row).collect())
    }

    pub(super) async fn show_tables(&self) -> Result<Relation> {
        let row = |database: &str, name: String, temporary: bool| {
            vec![Node::string(database), Node::string(name), Node::boolean(temporary)]
        };
        let tables = self.tables().await?.into_iter().map(|name| row("default", name, false));
        let rows = tables.chain(self.views().into_iter().map(|name| row("", name, true))).collect();
        self.listing(
            [
                ("namespace", Type::String),
                ("tableName", Type::String),
                ("isTemporary", Type::Boolean),
            ],
            rows,
        )
    }

    pub(super) fn show_columns(&self, table: &Relation) -> Result<Relation> {
        let rows = table
            .columns()
            .iter()
            .map(|c| vec![Node::string(&c.name), Node::string(c.ty.to_string()), text(None)]);
        self.listing(
            ["col_name", "data_type", "comment"].map(|name| (name, Type::String)),
            rows.collect(),
        )
    }

    pub(super) fn listing<const N: usize>(
        &self,
        columns: [(&str, Type); N],
        rows: Vec<Vec<Node>>,
    ) -> Result<Relation> {
        let plan = if rows.is_empty() {
            Plan::Empty(columns.map(|(name, ty)| Member::new(name, ty)).into())
        } else {
            let columns = columns.map(|(name, _)| name.to_owned()).into();
            Plan::Values(rows).then(Transform::SubqueryAlias { name: None, columns })
        };
        self.analyse(|scope| scope.relation(&plan))
    }
}

fn text(text: Option<String>) -> Node {
    text.map_or(Literal::null(Type::String).into(), Node::string)
}
