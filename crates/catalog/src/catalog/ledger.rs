//! Keeps a table's newest offer and its privacy budget, in its log.
//!
//! Each change is one entry, made from the one before it. So of two approvals that race for the
//! last of a budget, from any copies of the home, only one is committed.

use davy_error::{Result, refuse};
use davy_sealed::Digest;
use davy_sealed::ledger::{Charge, Fixture, Ledger};
use davy_sealed::log::{Change, Terms};
use davy_wire::Id;

use super::Catalog;
use super::lookup::{Found, State};

/// Every entry of the log carries the ledger, so it is kept short. A job that it has forgotten
/// costs again.
const MAX_CHARGES: usize = 128;
const MAX_FIXTURES: usize = 128;

/// An amount of epsilon, in thousandths. It is displayed as a user writes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epsilon(pub u64);

/// One job's use of one of this owner's tables.
#[derive(Debug, Clone)]
pub struct Usage {
    pub table: String,
    /// The id of the offer under which the job reads the table.
    pub offer: Id,
    pub job: Digest,
    /// The epsilon and the delta that a draw of the job's noise spends, if it has any.
    pub cost: Option<(Epsilon, f64)>,
    /// What must stay the same in every job under this offer.
    pub fixtures: Vec<Fixture>,
}

impl Catalog {
    /// Returns the ledger of one of this owner's tables.
    pub async fn ledger(&self, name: &str) -> Result<Ledger> {
        self.read(name, async |found: &Found| match &found.state {
            State::Logged(head) if found.listed.is_own => {
                let sealed = &head.terms().owners_record;
                Ok(Ledger::open(sealed, &found.listed.access.log, &self.home.keys)?)
            }
            _ => Ok(Ledger::default()),
        })
        .await
    }

    /// Returns the name and the ledger of each of this owner's tables that has a budget.
    pub async fn budgets(&self) -> Result<Vec<(String, Ledger)>> {
        let mut budgets = Vec::new();
        for name in self.names().await? {
            if self.listed(&name)?.is_some_and(|listed| listed.is_own && listed.is_logged) {
                let ledger = self.ledger(&name).await?;
                budgets.extend(ledger.budget.is_some().then_some((name, ledger)));
            }
        }
        Ok(budgets)
    }

    /// Makes `offer` the table's only valid one. `budget` is given the total so far, and returns the
    /// new total. What has been spent stays spent.
    pub async fn record_offer(
        &self,
        name: &str,
        offer: Id,
        budget: impl Fn(Option<u64>) -> Option<u64>,
    ) -> Result<Ledger> {
        self.change_ledger(name, |ledger| {
            (ledger.offer, ledger.budget) = (offer.0.to_vec(), budget(ledger.budget));
            (ledger.charges, ledger.fixtures) = (Vec::new(), Vec::new());
            Ok(())
        })
        .await
    }

    /// Commits the approval of a job, and pays for it unless that has been done. A changed fixture
    /// is refused unless the owner `accepts_changes`.
    pub async fn record_approval(&self, usage: &Usage, accepts_changes: bool) -> Result<()> {
        let approve = |ledger: &mut Ledger| {
            usage.pay(ledger, None)?;
            usage.fix(ledger, accepts_changes)
        };
        self.change_ledger(&usage.table, approve).await.map(drop)
    }

    /// Commits what must be in the log before a grant goes to enclaves of this measurement. Other
    /// code draws other noise, so a second measurement is a second charge.
    pub async fn record_grant(&self, usage: &Usage, measurement: &[u8]) -> Result<()> {
        let enclave = blake3::hash(measurement);
        let grant = |ledger: &mut Ledger| {
            usage.pay(ledger, Some(enclave.as_bytes()))?;
            usage.fix(ledger, false)
        };
        self.change_ledger(&usage.table, grant).await.map(drop)
    }

    async fn change_ledger(
        &self,
        name: &str,
        change: impl Fn(&mut Ledger) -> Result<()>,
    ) -> Result<Ledger> {
        let listed = self.owned(name, "offer").await?;
        let (log, keys, mut ledger) = (self.log_of(&listed), &self.home.keys, Ledger::default());
        let committed = log.change(async |head| {
            let before = Ledger::open(&head.terms().owners_record, &log.access, keys)?;
            ledger = before.clone();
            change(&mut ledger)?;
            Ok((ledger != before).then(|| {
                let owners_record = ledger.seal(&log.access, keys);
                let terms = Some(Terms { owners_record, ..log.terms(head) });
                Change { terms, ..Change::default() }
            }))
        });
        committed.await?;
        Ok(ledger)
    }
}

impl Usage {
    /// Fails unless the job is under the table's newest offer.
    pub fn check_offer(&self, ledger: &Ledger) -> Result<()> {
        if ledger.offer != self.offer.0 {
            refuse!(
                "a newer offer of the table {} has replaced the one in this job; propose the \
                 query again with the newest",
                self.table
            );
        }
        Ok(())
    }

    pub fn is_paid(&self, ledger: &Ledger) -> bool {
        ledger.charges.iter().any(|charge| charge.job == self.job.as_bytes())
    }

    /// Fails if the job is still to be paid for, and too little is left.
    pub fn check_budget(&self, ledger: &Ledger) -> Result<()> {
        self.pay(&mut ledger.clone(), None)
    }

    /// Names the fixtures that differ from those of an earlier approval.
    pub fn changes(&self, ledger: &Ledger) -> Vec<String> {
        let is_changed = |new: &&Fixture| {
            ledger.fixtures.iter().any(|old| old.name == new.name && old.hash != new.hash)
        };
        self.fixtures.iter().filter(is_changed).map(|changed| changed.name.clone()).collect()
    }

    /// Charges for a draw in `enclave`, or with `None` for one in whichever is granted first.
    fn pay(&self, ledger: &mut Ledger, enclave: Option<&[u8]>) -> Result<()> {
        self.check_offer(ledger)?;
        let Some((cost, delta)) = self.cost else { return Ok(()) };
        let mut own = ledger.charges.iter_mut().filter(|charge| charge.job == self.job.as_bytes());
        let covers = |paid: &[u8]| enclave.is_none_or(|new| paid.is_empty() || paid == new);
        if let Some(charge) = own.find(|charge| covers(&charge.enclave)) {
            charge.enclave = enclave.unwrap_or(&charge.enclave).to_vec();
            return Ok(());
        }
        let left = Epsilon::left_in(ledger);
        if left < cost {
            let (table, total) = (&self.table, Epsilon(ledger.budget.unwrap_or(0)));
            let or_cheaper = if left.0 > 0 { " or a smaller --epsilon" } else { "" };
            refuse!(
                "this job costs an epsilon of {cost}, and the table {table} has {left} left of its \
                 privacy budget of {total}; its owner can offer it again with a larger \
                 --budget{or_cheaper}"
            );
        }
        (ledger.spent, ledger.spent_delta) = (ledger.spent + cost.0, ledger.spent_delta + delta);
        let enclave = enclave.unwrap_or_default().to_vec();
        ledger.charges.push(Charge { job: self.job.as_bytes().to_vec(), enclave });
        ledger.charges.drain(..ledger.charges.len().saturating_sub(MAX_CHARGES));
        Ok(())
    }

    fn fix(&self, ledger: &mut Ledger, accepts_changes: bool) -> Result<()> {
        let table = &self.table;
        if let Some(changed) = self.changes(ledger).first().filter(|_| !accepts_changes) {
            refuse!(
                "{changed} has changed since a job over {table} was approved under this offer, and \
                 the difference of two exact answers can show a single row; to accept that, leave \
                 out --yes and answer (accept_changes=True in Python), or offer {table} again"
            );
        }
        for fixture in &self.fixtures {
            match ledger.fixtures.iter_mut().find(|old| old.name == fixture.name) {
                Some(old) => old.clone_from(fixture),
                None => ledger.fixtures.push(fixture.clone()),
            }
        }
        if ledger.fixtures.len() > MAX_FIXTURES {
            refuse!("{table} has been joined to too many tables under this offer; offer it again");
        }
        Ok(())
    }
}

impl Epsilon {
    pub fn left_in(ledger: &Ledger) -> Self {
        Self(ledger.budget.unwrap_or(0).saturating_sub(ledger.spent))
    }
}

impl From<Epsilon> for f64 {
    fn from(epsilon: Epsilon) -> Self {
        epsilon.0 as f64 / 1000.0
    }
}

impl std::fmt::Display for Epsilon {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f64::from(*self).fmt(f)
    }
}
