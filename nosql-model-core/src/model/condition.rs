//! Deciding conditions.

use super::value::{Type, Value};
use super::{Comparison, Condition, Model, Operand, Path, Term, Test};

impl Comparison {
    /// As a model writes it: `=`, `!=`, `<`, `<=`, `>` or `>=`.
    pub fn symbol(self) -> &'static str {
        ["=", "!=", "<", "<=", ">", ">="][self as usize]
    }

    /// Whether it holds of two values in this order.
    pub(crate) fn admits(self, order: std::cmp::Ordering) -> bool {
        match self {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::AtLeast => order.is_ge(),
        }
    }
}

impl Test {
    /// The comparisons that it comes to; none if it is of another kind.
    pub(crate) fn comparisons(&self) -> Vec<(Comparison, &Operand)> {
        match self {
            Test::Compare(comparison, operand) => vec![(*comparison, operand)],
            Test::Between(low, high) => vec![(Comparison::AtLeast, low), (Comparison::AtMost, high)],
            _ => Vec::new(),
        }
    }

    /// Whether `value` passes, given each operand's value.
    pub(crate) fn holds<'a>(&'a self, value: &Value, resolve: impl Fn(&'a Operand) -> &'a Value) -> bool {
        let compare = |operand| Some(resolve(operand)).filter(|other| !other.is_null()).map(|other| value.cmp(other));
        match self {
            Test::IsNull => value.is_null(),
            _ if value.is_null() => false,
            Test::IsNotNull => true,
            Test::Compare(comparison, operand) => compare(operand).is_some_and(|order| comparison.admits(order)),
            Test::Between(low, high) => {
                compare(low).is_some_and(|order| order.is_ge()) && compare(high).is_some_and(|order| order.is_le())
            }
            Test::StartsWith(operand) => {
                matches!((value, resolve(operand)), (Value::Text(text), Value::Text(prefix)) if text.starts_with(prefix))
            }
            Test::Contains(operand) => value.elements().contains(resolve(operand)),
            Test::ContainsAny(list) => resolve(list).elements().iter().any(|one| value.elements().contains(one)),
            Test::HasSubstring(operand) => {
                value.as_text().zip(resolve(operand).as_text()).is_some_and(|(text, part)| text.contains(part))
            }
            Test::In(operand) => resolve(operand).elements().contains(value),
        }
    }
}

impl Model {
    /// The type of what a condition compares its term with: a list for `in` and `contains any`, and an element for `contains`.
    pub fn operand_type(&self, condition: &Condition) -> Type {
        let ty = &self[condition.term.path.field].ty;
        match &condition.test {
            Test::In(_) => Type::List(Box::new(ty.clone())),
            Test::ContainsAny(_) => Type::List(Box::new(ty.element().unwrap_or(ty).clone())),
            Test::Contains(_) => ty.element().unwrap_or(ty).clone(),
            _ => ty.clone(),
        }
    }
}

impl Condition {
    /// The names of its `:parameters`.
    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.test.operands().filter_map(Operand::parameter)
    }

    pub(crate) fn new(term: impl Into<Term>, test: Test) -> Self {
        Self { term: term.into(), test }
    }

    pub(crate) fn equal(path: Path, operand: Operand) -> Self {
        Self::new(path, Test::Compare(Comparison::Equal, operand))
    }

    pub(crate) fn with_path(&self, path: Path) -> Self {
        Self { term: Term { path, truncate: self.term.truncate }, test: self.test.clone() }
    }

    /// Whether it compares with a value from an enclosing plan.
    pub(crate) fn is_correlated(&self) -> bool {
        self.test.operands().any(|operand| matches!(operand, Operand::Outer(_)))
    }

    /// What it says that the whole of `path` equals, if it says that.
    pub(crate) fn equates(&self, path: &Path) -> Option<&Operand> {
        let Test::Compare(Comparison::Equal, operand) = &self.test else { return None };
        (self.term.path == *path && self.term.truncate.is_none()).then_some(operand)
    }

    /// Whether it leaves its term one value.
    pub(crate) fn pins(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::Equal, _) | Test::IsNull)
    }

    /// Whether it asks for certain elements of a collection.
    #[cfg(feature = "design")]
    pub(crate) fn tests_elements(&self) -> bool {
        matches!(self.test, Test::Contains(_) | Test::ContainsAny(_))
    }

    /// Whether it asks for certain values, which a key could go straight to.
    #[cfg(feature = "design")]
    pub(crate) fn seeks(&self) -> bool {
        self.pins() || self.tests_elements() || matches!(self.test, Test::In(_))
    }

    /// Whether it keeps one run of its term's values.
    pub(crate) fn is_range(&self) -> bool {
        match self.test {
            Test::Compare(comparison, _) => !matches!(comparison, Comparison::Equal | Comparison::NotEqual),
            Test::Between(..) | Test::StartsWith(_) => true,
            _ => false,
        }
    }

    /// Whether every record that meets it meets `other`, which is constant.
    pub(crate) fn implies(&self, other: &Condition) -> bool {
        let same_term = self.term == other.term;
        self == other
            || match (&self.test, &other.test) {
                (Test::IsNull, _) => false,
                (_, Test::IsNotNull) => self.term.path == other.term.path,
                (Test::Compare(Comparison::Equal, Operand::Literal(value)), _) => {
                    same_term && other.holds_for_literals(value)
                }
                _ => false,
            }
    }

    /// Whether it compares with nothing but literals.
    pub(crate) fn is_constant(&self) -> bool {
        self.test.operands().all(|operand| matches!(operand, Operand::Literal(_)))
    }

    /// Whether a constant condition holds, given its path's value.
    pub(crate) fn holds_for_literals(&self, value: &Value) -> bool {
        self.test.holds(&self.term.apply(value), |operand| match operand {
            Operand::Literal(literal) => literal,
            _ => &Value::Null,
        })
    }
}
