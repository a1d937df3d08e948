//! What a list of indexes shows by itself. The restrictions are those of the manual's pages on each kind of index.

use nosql_model_core::design::Severity::{Error, Note, Warning};
use nosql_model_core::native::{Name, NativeSchema, Node};

use super::index::{is_set, scalar};
use crate::binding::fields::ID;
use crate::capabilities::{MAX_INDEX_FIELDS, MAX_INDEXES};

/// The operators that `partialFilterExpression` refuses.
const REFUSED: [&str; 5] = ["$ne", "$nin", "$not", "$regex", "$nor"];

fn refused_operator(filter: &Node) -> Option<&str> {
    let own = filter.entries().iter().find_map(|(name, operand)| {
        name.text().filter(|name| {
            REFUSED.contains(name) || (*name == "$exists" && matches!(scalar(operand), Some("false" | "0")))
        })
    });
    own.or_else(|| filter.children().find_map(refused_operator))
}

pub(super) fn of_index(specification: &Node, key: &Node, collection: &Name, schema: &mut NativeSchema) {
    let fields = Vec::from_iter(key.entries().iter().filter_map(|(field, _)| field.text()));
    let name = specification.get("name").and_then(Node::text).map_or_else(|| fields.join("_"), str::to_owned);
    let mut fault =
        |message: &str, fix: &str| schema.fault(Error, collection, format!("its index `{name}` {message}"), fix);
    let (filter, is_unique) = (specification.get("partialFilterExpression"), is_set(specification, "unique"));
    if specification.get("expireAfterSeconds").is_some() && (fields.len() > 1 || fields == [ID]) {
        let message = "expires nothing, since only an index on one date field can. Newer servers refuse it";
        fault(message, "Put `expireAfterSeconds` on an index of the date alone.");
    }
    if fields.len() > MAX_INDEX_FIELDS {
        fault(
            &format!("is refused, as it has more than {MAX_INDEX_FIELDS} fields"),
            "Keep those that narrow a read the most.",
        );
    }
    if is_unique && key.entries().iter().any(|(_, kind)| scalar(kind) == Some("hashed")) {
        fault("is refused, as a hashed index can't be unique", "Add an ordinary unique index on the same field.");
    }
    if filter.is_some() && is_set(specification, "sparse") {
        fault("is refused, as it is both sparse and partial", "Leave out `sparse`.");
    }
    if let Some(operator) = filter.and_then(refused_operator) {
        fault(
            &format!("is refused, as a partial filter can't have this `{operator}`"),
            "Say which values are in it, with `$eq`, `$in` or a range.",
        );
    }
    if is_unique && filter.is_none() && !is_set(specification, "sparse") && fields != [ID] {
        let message =
            format!("its unique index `{name}` takes a missing field for null, and refuses the second such document");
        schema.doubt(Note, collection, message, "Make it partial, if the field can be missing.");
    }
}

pub(super) fn of_collections(schema: &mut NativeSchema) {
    let tables = std::mem::take(&mut schema.tables);
    for table in &tables {
        if table.indexes.len() >= MAX_INDEXES {
            schema.fault(
                Error,
                &table.name,
                format!("it has more than the {MAX_INDEXES} indexes that are allowed"),
                "Drop those that no read uses.",
            );
            continue;
        }
        for index in &table.indexes {
            if let Some(wider) = table.indexes.iter().find(|other| other.covers(index)) {
                let message =
                    format!("the key of its index `{}` begins that of `{}`", index.name.text, wider.name.text);
                schema.doubt(Warning, &table.name, message, "Drop the shorter index.");
            }
        }
    }
    schema.tables = tables;
}
