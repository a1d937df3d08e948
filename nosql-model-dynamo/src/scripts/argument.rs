//! An operation's input as one argument of a shell command.

use serde_json::Value as Json;

use crate::binding::names::{PK, SK};

const LINE_WIDTH: usize = 110;

/// JSON inside a shell's single quotes, where nothing is special but the quote itself.
pub(crate) enum Argument {
    Scalar(String),
    /// Its brackets, and each part with what goes before it.
    Nested([char; 2], Vec<(String, Argument)>),
}

impl Argument {
    /// An operation's input, with the shell's `$prefix` before each table's name.
    pub(crate) fn input(json: &Json) -> String {
        Self::of(json, json.get("RequestItems")).spell(0, 0)
    }

    /// `tables` is the one object whose keys are tables' names.
    fn of(json: &Json, tables: Option<&Json>) -> Self {
        let literal = |json: &Json| json.to_string().replace('\'', "\\u0027");
        let table = |json: &Json| format!("\"'\"$prefix\"'{}", &literal(json)[1..]);
        match json {
            Json::Array(items) => {
                Self::Nested(['[', ']'], items.iter().map(|item| (String::new(), Self::of(item, tables))).collect())
            }
            Json::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|(name, _)| (rank(name), *name));
                let field = |(name, value): (&String, &Json)| {
                    let key = Json::from(name.as_str());
                    let key = if tables.is_some_and(|tables| std::ptr::eq(tables, json)) {
                        table(&key)
                    } else {
                        literal(&key)
                    };
                    // An attribute of this name would hold a typed value, which is an object.
                    let is_table = name == "TableName" && value.is_string();
                    (key + ": ", if is_table { Self::Scalar(table(value)) } else { Self::of(value, tables) })
                };
                Self::Nested(['{', '}'], fields.into_iter().map(field).collect())
            }
            scalar => Self::Scalar(literal(scalar)),
        }
    }

    fn flat(&self) -> String {
        match self {
            Self::Scalar(text) => text.clone(),
            Self::Nested([open, close], parts) => {
                let parts: Vec<String> = parts.iter().map(|(label, part)| label.clone() + &part.flat()).collect();
                format!("{open}{}{close}", parts.join(", "))
            }
        }
    }

    /// On as few lines as fit, when `taken` columns of the first are in use.
    fn spell(&self, indent: usize, taken: usize) -> String {
        let (flat, inner) = (self.flat(), indent + 2);
        match self {
            Self::Nested([open, close], parts) if indent == 0 || taken + flat.len() > LINE_WIDTH => match &parts[..] {
                [(label, only)] if indent > 0 => {
                    format!("{open}{label}{}{close}", only.spell(indent, taken + label.len()))
                }
                _ => {
                    let line = |(label, part): &(String, Self)| {
                        format!("{:inner$}{label}{}", "", part.spell(inner, inner + label.len()))
                    };
                    format!("{open}\n{}\n{:indent$}{close}", parts.iter().map(line).collect::<Vec<_>>().join(",\n"), "")
                }
            },
            _ => flat,
        }
    }
}

/// What a reader looks for first comes first.
fn rank(name: &str) -> usize {
    const FIRST: [&str; 8] =
        ["TableName", "IndexName", "Key", "Keys", "KeyConditionExpression", "UpdateExpression", PK, SK];
    FIRST.iter().position(|first| *first == name).unwrap_or(FIRST.len())
}
