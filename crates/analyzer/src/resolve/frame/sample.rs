//! Random subsets of rows. With a seed, they are the rows that Spark takes from one partition.

use std::ops::Range;

use davy_error::Result;
use davy_functions::Type;
use davy_syntax::Node;

use crate::{Relation, Scope};

impl Relation {
    pub(crate) fn sample(&self, scope: &Scope, fraction: Node, random: &Node) -> Result<Self> {
        let test = [Node::call("<", [random.clone(), fraction])];
        self.check_sides(scope, &test)?;
        self.filter(scope, &test[0])
    }

    pub(crate) fn sample_by(
        &self,
        scope: &Scope,
        column: &Node,
        fractions: &[(Node, f64)],
        random: &Node,
    ) -> Result<Self> {
        let strata = fractions.iter().map(|(value, fraction)| {
            (Node::call("<=>", [column.clone(), value.clone()]), Node::double(*fraction))
        });
        // A CASE needs a branch, and there may be no stratum.
        let never = (Node::boolean(false), Node::double(0.0));
        let fraction = Node::case([never].into_iter().chain(strata), Some(Node::double(0.0)));
        self.sample(scope, fraction, random)
    }

    pub(crate) fn random_part(
        mut self,
        scope: &Scope,
        part: Range<f64>,
        random: &Node,
        sorted: bool,
    ) -> Result<Self> {
        let has_map = |ty: &Type| ty.holds(&|part| matches!(part, Type::Map(..)));
        let sortable = self.columns.iter().filter(|column| !has_map(&column.ty));
        let keys: Vec<Node> = sortable.map(|column| column.value().into()).collect();
        if sorted && !keys.is_empty() {
            self = self.sort(scope, &keys)?.marked();
        }
        let dealt = self.project(scope, vec![Node::star(), random.clone()])?.marked();
        let draw = dealt.outputs().pop().expect("the draw was selected last");
        let bound = |operator, edge| Node::call(operator, [draw.clone(), Node::double(edge)]);
        let test = Node::call("and", [bound(">=", part.start), bound("<", part.end)]);
        dealt.filter(scope, &test)?.marked().without_last(scope)
    }

    fn without_last(&self, scope: &Scope) -> Result<Self> {
        let mut columns = self.outputs();
        columns.pop();
        self.project(scope, columns)
    }
}
