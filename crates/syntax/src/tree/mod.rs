//! The unresolved tree. A plan holds expressions, and an expression may hold a subquery's plan.

mod handle;
mod literal;
mod node;
mod plan;
mod transform;

pub use self::handle::Handle;
pub use self::literal::Literal;
pub use self::node::{Call, Frame, FrameBound, KEYED, Node, Over, Subquery, Window, direction};
pub use self::plan::{JoinKind, Matching, Plan, SetOperator, TableVersion};
pub use self::transform::{Group, GroupType, Select, Transform};
