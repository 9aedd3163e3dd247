//! The operations that have one input.

use super::{Literal, Node, Window};

/// An operation on one input.
///
/// A column's name that is a `String` is taken whole, dots and backticks included, unless its
/// variant says otherwise. It matches every column of that name, in any letter case.
#[derive(Debug, Clone)]
pub enum Transform {
    /// A `SELECT` block of SQL, less its `FROM`, `LIMIT` and `OFFSET`.
    Select {
        windows: Vec<(String, Window)>,
        filter: Option<Node>,
        select: Select,
    },
    Project(Vec<Node>),
    Filter(Node),
    /// If `positional`, an integer key is a column's position from 1, and a star is every column.
    Sort {
        keys: Vec<Node>,
        positional: bool,
    },
    /// Skips `offset` rows, then keeps `count`. It stands for Connect's `Limit` and `Offset`.
    Limit {
        offset: Option<Node>,
        count: Option<Node>,
    },
    /// Keeps one row for each value of these columns, or with `None`, of all columns.
    Deduplicate(Option<Vec<String>>),
    /// Hides the input's qualifiers behind `name`, and renames its columns if any are given.
    SubqueryAlias {
        name: Option<String>,
        columns: Vec<String>,
    },
    /// `LATERAL VIEW`: each row beside each row that the generator `call` makes from it.
    Generate {
        call: Node,
        table: Option<String>,
        outer: bool,
    },

    /// Gives the keys, then the aggregates.
    Aggregate {
        keys: Vec<Node>,
        group_type: GroupType,
        aggregates: Vec<Node>,
    },
    /// Gives the keys, then each aggregate over the rows in which `column` is each of `values`.
    /// With `None`, the keys are the columns that nothing else uses.
    Pivot {
        keys: Option<Vec<Node>>,
        column: Node,
        values: Vec<Node>,
        aggregates: Vec<Node>,
    },
    /// Gives a row for each of `values`: the `ids`, the value's name, and the value, which may be a
    /// tuple. Whichever list is `None` is the columns that the other does not use.
    Unpivot {
        ids: Option<Vec<Node>>,
        values: Option<Vec<Node>>,
        name_column: String,
        value_columns: Vec<String>,
        keep_nulls: bool,
    },

    /// Renames every column.
    ToDf(Vec<String>),
    /// Replaces the columns of these names, or adds them at the end.
    WithColumns(Vec<(String, Node)>),
    /// Renames columns. Each pair sees the names that the earlier pairs gave.
    WithColumnsRenamed(Vec<(String, String)>),
    /// Leaves out these columns, which need not exist.
    Drop {
        names: Vec<String>,
        columns: Vec<Node>,
    },

    /// Keeps the rows for which `random`, a call of `rand`, is below `fraction`.
    Sample {
        fraction: f64,
        random: Node,
    },
    /// Keeps the rows for which `random` is in `lower..upper`: one part of a `randomSplit`. Parts
    /// share no row if their calls share a seed. If `sorted`, rows draw in the order of their values.
    RandomSplit {
        lower: f64,
        upper: f64,
        random: Node,
        sorted: bool,
    },
    /// Samples each row by the fraction for its value of `column`, or else leaves it out.
    StatSampleBy {
        column: Node,
        fractions: Vec<(Node, f64)>,
        random: Node,
    },

    /// Keeps the rows in which `min_present` of `columns` are neither NULL nor NaN. For both,
    /// `None` means all. Here and in the next three, names are read as [`Node::column`] reads them.
    NaDrop {
        columns: Option<Vec<String>>,
        min_present: Option<i64>,
    },
    /// Fills NULL and NaN in those of `columns` that are numbers, strings or booleans as `value` is.
    NaFill {
        columns: Option<Vec<String>>,
        value: Literal,
    },
    /// Fills NULL and NaN in each named column, whatever its type.
    NaFillEach(Vec<(String, Literal)>),
    /// Replaces each pair's first value by its second, in those of `columns` that are of its kind.
    NaReplace {
        columns: Option<Vec<String>>,
        replacements: Vec<(Literal, Literal)>,
    },

    /// Gives a row of text for each named statistic, or for Spark's default ones if there is none.
    StatSummary(Vec<String>),
    /// Gives the count, mean, deviation and extremes of these columns, or of all if there is none.
    StatDescribe(Vec<Node>),
    /// Counts the rows for each value of the column `down` and each of `values`, which are those
    /// that the analyzer's `crosstab_heading` has for the column `across`.
    StatCrosstab {
        down: String,
        across: String,
        values: Vec<Node>,
    },
    /// Gives one value: the sample covariance of two columns.
    StatCov(Node, Node),
    /// Gives one value: Pearson's correlation of two columns.
    StatCorr(Node, Node),
    /// Gives one row, with an array of quantiles for each column, or NULL if that has no number.
    StatApproxQuantile {
        columns: Vec<Node>,
        probabilities: Vec<f64>,
        relative_error: f64,
    },
}

/// The subsets of its keys that a DataFrame is grouped by.
#[derive(Debug, Clone)]
pub enum GroupType {
    /// All the keys.
    GroupBy,
    /// Every prefix.
    Rollup,
    /// Every subset.
    Cube,
    GroupingSets(Vec<Vec<Node>>),
}

/// The clauses that are resolved together, since each may use another's aliases and aggregates.
#[derive(Debug, Clone, Default)]
pub struct Select {
    pub items: Vec<Node>,
    pub group: Option<Group>,
    pub having: Option<Node>,
    pub qualify: Option<Node>,
    pub distinct: bool,
    pub order: Vec<Node>,
    /// Whether an integer in `group` or `order` is the position of an item.
    pub positional: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Group {
    /// In SQL, a lone star stands for `GROUP BY ALL`.
    pub keys: Vec<Node>,
    /// Grouping sets, as indexes into `keys`.
    pub sets: Option<Vec<Vec<usize>>>,
}

impl Select {
    pub fn new(items: impl Into<Vec<Node>>) -> Self {
        Self { items: items.into(), ..Self::default() }
    }

    /// Selects the keys, then the aggregates.
    pub fn grouped(group: Group, aggregates: Vec<Node>) -> Self {
        let items = [group.keys.clone(), aggregates].concat();
        Self { items, group: Some(group), ..Self::default() }
    }
}
