//! Matches the types of arguments against the patterns of a signature.

use std::collections::HashMap;

use davy_functions::{Member, Type};
use davy_syntax::signature::Pattern;

use crate::resolve::expr::coerce::{Widening, implicit, wider};

/// The type that each type variable stands for in one call.
#[derive(Default)]
pub struct Letters(HashMap<char, Type>);

impl Letters {
    /// Returns whether an argument's type fits `pattern`, and widens the pattern's type variables
    /// to include that type.
    pub fn accepts(&mut self, pattern: &Pattern, ty: &Type) -> bool {
        match (pattern, ty) {
            (Pattern::Exact(only), _) => ty == only,
            (Pattern::Array(element), Type::Void) => !matches!(**element, Pattern::Letter('E')),
            (Pattern::Any, _) | (_, Type::Void) => true,
            (Pattern::Letter(letter), _) => self.widen(*letter, ty),
            (Pattern::Implicit(to), _) => implicit(ty, to),
            (Pattern::Strict(to), _) => {
                ty == to
                    || to.is_numeric() && wider(ty, to, Widening::Decimals).as_ref() == Some(to)
            }
            (Pattern::Interval(class), _) => wider(ty, class, Widening::Lossless).is_some(),
            (Pattern::Array(pattern), Type::Array(element)) => self.accepts(pattern, element),
            (Pattern::Map(k, v), Type::Map(key, value)) => {
                self.accepts(k, key) && self.accepts(v, value)
            }
            (Pattern::Struct(patterns), Type::Struct(members)) => {
                patterns.len() == members.len()
                    && patterns.iter().zip(members).all(|((_, p), m)| self.accepts(p, &m.ty))
            }
            _ => false,
        }
    }

    /// Returns the type that an argument of the type `given` is cast to.
    pub fn instance(&self, pattern: &Pattern, given: &Type) -> Type {
        match pattern {
            Pattern::Any => given.clone(),
            Pattern::Interval(_) if given.is_interval() => given.clone(),
            Pattern::Implicit(ty)
            | Pattern::Strict(ty)
            | Pattern::Exact(ty)
            | Pattern::Interval(ty) => ty.clone(),
            Pattern::Letter(letter) => self.get(*letter),
            Pattern::Array(element) => {
                Type::array(self.instance(element, given.element().unwrap_or(&Type::Void)))
            }
            Pattern::Map(k, v) => {
                let (key, value) = if let Type::Map(key, value) = given {
                    (&**key, &**value)
                } else {
                    (&Type::Void, &Type::Void)
                };
                Type::map(self.instance(k, key), self.instance(v, value))
            }
            Pattern::Struct(patterns) => {
                let member = |(at, (name, pattern)): (usize, &(String, Pattern))| {
                    let given = given.members().map_or(&Type::Void, |members| &members[at].ty);
                    Member::new(name, self.instance(pattern, given))
                };
                Type::Struct(patterns.iter().enumerate().map(member).collect())
            }
        }
    }

    fn widen(&mut self, letter: char, ty: &Type) -> bool {
        let how = match letter {
            'E' => Widening::Lossless,
            'O' => Widening::Decimals,
            _ => Widening::Strings,
        };
        let Some(widened) = wider(self.0.get(&letter).unwrap_or(&Type::Void), ty, how) else {
            return false;
        };
        let fits = match letter {
            'O' | 'E' => !widened.holds(&|part| matches!(part, Type::Map(..))),
            'N' => widened.is_numeric() || widened == Type::String,
            'I' => widened.is_integral() || widened == Type::String,
            _ => true,
        };
        self.0.insert(letter, widened);
        fits
    }

    fn get(&self, letter: char) -> Type {
        match (letter, self.0.get(&letter)) {
            ('N', None | Some(Type::String)) => Type::Double,
            ('I', Some(Type::String)) => Type::Long,
            ('I', None) => Type::Int,
            (_, ty) => ty.cloned().unwrap_or(Type::Void),
        }
    }
}
