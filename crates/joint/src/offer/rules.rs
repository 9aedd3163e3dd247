//! Checks the terms that an owner asks for, and turns them into an offer's columns and kind.

use davy_catalog::Epsilon;
use davy_error::{Error, Result, refuse};
use davy_functions::{Member, Type};
use davy_privacy::{Limits, ONE_EPSILON};
use davy_sealed::offer::{Bounds, Exact, Guard, Kind, OfferedColumn, Private};
use davy_syntax::{Statement, ddl, each, same};
use serde::Deserialize;

/// The class of an error in how an offer was asked for, whatever its table holds.
const WRONG_TERMS: &str = "INVALID_OFFER_TERMS";
const ALL_COLUMNS: &str = "*";

pub const DEFAULT_BUDGET: u64 = 3 * ONE_EPSILON as u64;
const DEFAULT_DELTA: f64 = 1e-9;
const DEFAULT_MIN_GROUP: u64 = 10;

/// The options of `davy job offer`. Columns that they do not name are left out of the offer.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub show: Vec<String>,
    pub join: Vec<String>,
    pub aggregate: Vec<String>,
    pub unit: Option<String>,
    pub bounds: Vec<(String, f64, f64)>,
    pub epsilon: Option<f64>,
    pub budget: Option<f64>,
    pub delta: Option<f64>,
    pub max_groups: Option<i64>,
    pub max_rows: Option<i64>,
    pub exact: bool,
    /// The text of each query that an exact offer allows.
    pub allow: Vec<String>,
    pub min_group: Option<i64>,
    pub allow_partitions: bool,
}

impl Rules {
    pub fn from_json(json: &str) -> Result<Self> {
        let rules: Self = serde_json::from_str(json).map_err(|_| {
            wrong("an offer's columns are text, and its other terms are finite numbers")
        })?;
        rules.check().map(|()| rules)
    }

    /// Returns the offered columns of the table `table`, and the offer's kind. What a private offer
    /// says of its rows and its budget is left for the caller to fill in.
    pub(super) fn terms(&self, table: &str, all: &[Member]) -> Result<(Vec<OfferedColumn>, Kind)> {
        let bounded = self.bounds.iter().map(|(name, ..)| name);
        let named = [&self.show, &self.join, &self.aggregate].into_iter().flatten();
        let named = Vec::from_iter(named.chain(&self.unit).chain(bounded));
        for name in named.iter().filter(|name| **name != ALL_COLUMNS) {
            if !all.iter().any(|column| same(&column.name, name)) {
                refuse!(
                    "the table {table} has no column {name}; `davy describe {table}` lists them"
                );
            }
        }
        let has_all = named.iter().any(|name| *name == ALL_COLUMNS)
            || self.exact && self.aggregate.is_empty();
        let is_named = |column: &&Member| named.iter().any(|name| same(name, &column.name));
        let offered = Vec::from_iter(all.iter().filter(|column| has_all || is_named(column)));
        let columns = each(&offered, |column| self.column(column))?;
        let Some(unit) = &self.unit else { return Ok((columns, Kind::Show(()))) };
        let Some(at) = offered.iter().position(|column| same(&column.name, unit)) else {
            return Err(wrong("--unit names one column"));
        };
        if !can_be_unit(&offered[at].ty) {
            let ty = &offered[at].ty;
            refuse!(
                "the unit {unit} is {ty}, which cannot say whose a row is; use an id or a name"
            );
        }
        let min_group = self.min_group.map(|units| units as u64);
        let guard = |min_group| Guard {
            unit: at as u32,
            min_group,
            allows_partitions: self.allow_partitions,
        };
        if self.exact {
            let guard = guard(min_group.unwrap_or(DEFAULT_MIN_GROUP));
            return Ok((columns, Kind::Exact(Exact { guard, queries: self.allow.clone() })));
        }
        let Limits { epsilon, delta, max_groups, max_rows, min_group } = self.limits()?;
        let guard = guard(min_group);
        let terms = Private { guard, epsilon, delta, max_groups, max_rows, ..Private::default() };
        Ok((columns, Kind::Private(terms)))
    }

    pub(super) fn budget(&self) -> Result<Option<u64>> {
        self.budget.map(|budget| thousandths("--budget", budget).map(u64::from)).transpose()
    }

    fn check(&self) -> Result<()> {
        let (shows, aggregates) = (!self.show.is_empty(), !self.aggregate.is_empty());
        let of_noise = [
            ("--epsilon", self.epsilon.is_some()),
            ("--budget", self.budget.is_some()),
            ("--delta", self.delta.is_some()),
            ("--max-groups", self.max_groups.is_some()),
            ("--max-rows", self.max_rows.is_some()),
        ];
        let of_groups = [
            ("--aggregate", aggregates),
            ("--exact", self.exact),
            ("--min-group", self.min_group.is_some()),
            ("--unit", self.unit.is_some()),
            ("--allow-partitions", self.allow_partitions),
        ];
        let of_exact = [("--allow", !self.allow.is_empty())];
        let (kind, foreign) = match (shows, self.exact, aggregates) {
            (true, ..) => ("--show", [&of_groups[..], &of_noise, &of_exact].concat()),
            (_, true, _) => {
                ("--exact", [&of_noise[..], &[("--bounds", !self.bounds.is_empty())]].concat())
            }
            (.., true) => ("--aggregate without --exact", of_exact.into()),
            _ => return Err(wrong("an offer must name its terms: --show, --aggregate or --exact")),
        };
        if let Some((option, _)) = foreign.iter().find(|(_, is_given)| *is_given) {
            return Err(wrong(format_args!("an offer with {kind} does not take {option}")));
        }
        if !shows && self.unit.is_none() {
            return Err(wrong("this offer needs --unit, the column that says whose each row is"));
        }
        if self.exact && self.allow.is_empty() {
            return Err(wrong(
                "an offer with --exact needs --allow, for each query that you have read",
            ));
        }
        if self.min_group.is_some_and(|units| !(1..1 << 40).contains(&units)) {
            return Err(wrong("--min-group is a number of units, of at least 1"));
        }
        for (at, (name, low, high)) in self.bounds.iter().enumerate() {
            if low > high || self.bounds[..at].iter().any(|(earlier, ..)| same(earlier, name)) {
                return Err(wrong(format_args!(
                    "give {name} one pair of bounds, with the lower first"
                )));
            }
        }
        for query in &self.allow {
            if !matches!(Statement::parse(query)?, Statement::Query(_)) {
                refuse!("--allow takes one query, such as SELECT, in each file");
            }
        }
        self.budget().and(self.limits()).map(drop)
    }

    fn limits(&self) -> Result<Limits> {
        let cap = |given: Option<i64>| given.unwrap_or(1).try_into().unwrap_or(0);
        let limits = Limits {
            epsilon: thousandths("--epsilon", self.epsilon.unwrap_or(1.0))?,
            delta: self.delta.unwrap_or(DEFAULT_DELTA),
            max_groups: cap(self.max_groups),
            max_rows: cap(self.max_rows),
            min_group: self.min_group.unwrap_or(0) as u64,
        };
        limits.are_sound().then_some(limits).ok_or_else(|| {
            wrong(format_args!(
                "--epsilon is above 0, --delta is from 1e-100 to below 1, and --max-groups and \
                 --max-rows are from 1 to {}",
                Limits::MAX_CAP
            ))
        })
    }

    fn column(&self, Member { name, ty }: &Member) -> Result<OfferedColumn> {
        let is_in = |names: &[String]| names.iter().any(|given| same(given, name));
        let bounds = self.bounds.iter().find(|(given, ..)| same(given, name));
        if bounds.is_some() && !ty.is_numeric() {
            refuse!("the column {name} is {ty}, and only numbers have bounds");
        }
        let is_shown = is_in(&self.show)
            || self.show.iter().any(|given| given == ALL_COLUMNS) && !is_in(&self.join);
        Ok(OfferedColumn {
            name: name.clone(),
            ty: ddl(ty),
            join_only: !self.show.is_empty() && !is_shown,
            bounds: bounds.map(|&(_, low, high)| Bounds { low, high }),
            longest: 0,
        })
    }
}

/// Returns whether a type's values are equal only if their bytes are.
pub fn can_be_unit(ty: &Type) -> bool {
    !ty.is_floating() && !ty.is_nested() && *ty != Type::Void
}

fn thousandths(option: &str, epsilon: f64) -> Result<u32> {
    let (steps, most) = (epsilon * f64::from(ONE_EPSILON), Limits::MAX_EPSILON);
    if !(0.0..=most.into()).contains(&steps) || (steps - steps.round()).abs() > 1e-6 {
        let most = Epsilon(most.into());
        return Err(wrong(format_args!("{option} is a multiple of 0.001, up to {most}")));
    }
    Ok(steps.round() as u32)
}

fn wrong(message: impl std::fmt::Display) -> Error {
    Error::query(message).with_class(WRONG_TERMS)
}
