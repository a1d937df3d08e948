//! One index's specification.

use nosql_model_core::native::{Lifetime, Name, NativeIndex, NativeTable, Node};

use crate::binding::fields::ID;
use crate::capabilities::MAX_INDEX_FIELDS;

const PRESENT: &str = "is not null";

/// Adds what `specification`, whose key is `key`, says to its collection.
pub(super) fn add(specification: &Node, key: &Node, table: &mut NativeTable) {
    let is_set = |option| is_set(specification, option);
    let mut index = NativeIndex::default();
    for (field, kind) in key.entries() {
        let kind = scalar(kind).unwrap_or_default();
        let direction = kind.parse::<f64>().ok();
        match kind {
            _ if field.text().is_some_and(|path| path.ends_with("$**")) => {
                index.unusable = Some("it is a wildcard index".into())
            }
            "hashed" => {
                index.caveat = Some("it is planned as an ordered index, and a hashed one serves only equality".into())
            }
            _ if direction.is_none() => index.unusable = Some(format!("a model has no reads for a `{kind}` index")),
            _ => {}
        }
        index.key.sort.push((field_name(field), direction.is_some_and(|direction| direction < 0.0)));
    }
    let unnamed = index.key.names().map(|name| name.text.as_str()).collect::<Vec<_>>().join("_");
    if unnamed == ID {
        return;
    }
    let name = specification.get("name").and_then(|name| Some(Name::new(name.text()?, name.span())));
    index.name = name.unwrap_or(Name::new(unnamed, key.span()));
    restore_order(&mut index, key);
    (index.multikey, index.unique) = (true, is_set("unique"));
    // A sparse compound index leaves out only the documents that lack all of its fields.
    index.sparse = is_set("sparse") && index.key.sort.len() == 1;
    if is_set("hidden") {
        index.unusable = Some("it is hidden".into());
    }
    if specification.get("collation").is_some() {
        index.caveat = Some("it is planned without its collation, which a query on text must name to use it".into());
    }
    if specification
        .get("partialFilterExpression")
        .is_some_and(|filter| conditions(filter, &mut index.filter).is_none())
    {
        index.unusable = Some("its partial filter is more than a list of comparisons".into());
    }
    if let Some(seconds) = specification
        .get("expireAfterSeconds")
        .and_then(scalar)
        .and_then(|it| it.parse::<f64>().ok())
        .filter(|_| index.key.sort.len() == 1)
    {
        index.expires = true;
        table.lifetime = if seconds > 0.0 { Lifetime::Seconds(seconds as u64) } else { Lifetime::PerRow };
    }
    table.indexes.push(index);
}

pub(super) fn is_set(specification: &Node, option: &str) -> bool {
    specification.get(option).and_then(scalar).is_some_and(|value| value != "false" && value != "0")
}

/// A tool that sorts JSON's keys changes what an index means. Its default name, `a_1_b_-1`, still has the order.
fn restore_order(index: &mut NativeIndex, key: &Node) {
    let piece = |(field, kind): &(Node, Node)| {
        format!("_{}_{}_", field.text().unwrap_or_default(), scalar(kind).unwrap_or_default())
    };
    let name = format!("_{}_", index.name.text);
    let pieces = key.entries().iter().take(MAX_INDEX_FIELDS).map(piece);
    let mut placed: Vec<_> =
        pieces.zip(&index.key.sort).map(|(piece, part)| (name.find(&piece), piece, part.clone())).collect();
    placed.sort_by_key(|(at, ..)| *at);
    if placed.iter().fold("_".to_owned(), |joined, (_, piece, _)| joined + &piece[1..]) == name {
        index.key.sort = placed.into_iter().map(|(.., part)| part).collect();
    }
}

/// A part of a compound `_id` goes by its own name.
fn field_name(field: &Node) -> Name {
    let path = field.text().unwrap_or_default();
    Name::new(path.strip_prefix("_id.").unwrap_or(path), field.span())
}

/// A value's text, out of wrappers such as `Long('5')` and `{"$numberInt": "5"}`.
pub(super) fn scalar(node: &Node) -> Option<&str> {
    match node.entries() {
        [(_, wrapped)] => scalar(wrapped),
        _ => node.text(),
    }
}

/// A value as a model spells it.
fn literal(node: &Node) -> Option<String> {
    let wrapper = node.entries().first().and_then(|(name, _)| name.text()).map(str::to_ascii_lowercase);
    let is_text = match wrapper.as_deref().map(|name| name.trim_start_matches('$')) {
        None => node.is_quoted(),
        Some("isodate" | "date" | "uuid") => true,
        Some(name) if name.starts_with("number") || ["long", "int32", "double", "decimal128"].contains(&name) => false,
        Some(_) => return None,
    };
    scalar(node).map(|text| if is_text { format!("'{}'", text.replace('\'', "''")) } else { text.to_owned() })
}

/// Adds the conditions of a partial filter; `None` if a model can't spell them.
fn conditions(filter: &Node, found: &mut Vec<(Name, String)>) -> Option<()> {
    for (field, wanted) in filter.is_map().then(|| filter.entries())? {
        match (field.text()?, test("$eq", wanted)) {
            ("$and", _) => wanted.items().iter().try_for_each(|part| conditions(part, found))?,
            (other, _) if other.starts_with('$') => return None,
            (_, Some(equality)) => found.push((field_name(field), equality)),
            (_, None) => {
                for (operator, operand) in wanted.is_map().then(|| wanted.entries())? {
                    found.push((field_name(field), test(operator.text()?, operand)?));
                }
            }
        }
    }
    Some(())
}

fn test(operator: &str, operand: &Node) -> Option<String> {
    let symbol = match operator {
        "$eq" if operand.is_null() => return Some("is null".into()),
        "$exists" => return matches!(scalar(operand)?, "true" | "1").then(|| PRESENT.into()),
        // A model's field has one type, and all text is at least the empty one.
        "$type" => return (!matches!(scalar(operand)?, "null" | "10")).then(|| PRESENT.into()),
        "$gte" if operand.text() == Some("") => return Some(PRESENT.into()),
        "$in" => {
            return Some(format!(
                "in ({})",
                operand.items().iter().map(literal).collect::<Option<Vec<_>>>()?.join(", ")
            ));
        }
        "$eq" => "=",
        "$gt" => ">",
        "$gte" => ">=",
        "$lt" => "<",
        "$lte" => "<=",
        _ => return None,
    };
    Some(format!("{symbol} {}", literal(operand)?))
}
