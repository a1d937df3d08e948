//! Names of attributes, key prefixes and tables.

use std::collections::BTreeSet;

use crate::capabilities::NAME_BYTES;

/// The table's partition key. An index's is this after the index's name.
pub(crate) const PK: &str = "PK";
/// The table's sort key. An index's is this after the index's name.
pub(crate) const SK: &str = "SK";
/// The schema version of an item.
pub(crate) const VERSION: &str = "_v";
/// When DynamoDB may delete an item, in epoch seconds.
pub(crate) const TTL: &str = "_ttl";

/// The longest name that we choose, which leaves room for a sandbox's prefix or a number.
const CHOSEN_BYTES: usize = NAME_BYTES - 55;

/// `customer_id` for the column `customer.id`, and `sum_total` for `sum(total)`.
pub(crate) fn attribute(column: &str) -> String {
    let mut name = column.trim_end_matches(['(', '*', ')']).replace(['.', '('], "_");
    name.truncate(name.floor_char_boundary(CHOSEN_BYTES));
    name
}

/// Whether a chosen binding keeps this name for itself, now or for an index that is added later.
pub(crate) fn is_reserved(name: &str) -> bool {
    let slot = name.strip_prefix("GSI").and_then(|rest| rest.strip_suffix(PK).or(rest.strip_suffix(SK)));
    [PK, SK, VERSION, TTL].contains(&name) || slot.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// `ORDER_ITEM` for `OrderItem` or `order_item`.
pub(crate) fn prefix(name: &str) -> String {
    let mut prefix = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_uppercase() {
            prefix.push('_');
        }
        after_lower = c.is_lowercase();
        // Only ASCII, as other letters' capitals change with Unicode's version and may take combining marks.
        prefix.push(c.to_ascii_uppercase());
    }
    prefix.truncate(prefix.floor_char_boundary(CHOSEN_BYTES));
    prefix
}

pub(crate) fn is_prefix(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii())
}

/// The nearest legal name of a table.
pub(crate) fn table(name: &str) -> String {
    let legal: String = name.chars().map(|c| if is_table_char(c) { c } else { '_' }).take(CHOSEN_BYTES).collect();
    // A shell would take a leading dash for an option.
    let legal = legal.trim_start_matches('-');
    if legal.len() < 3 { format!("table_{legal}") } else { legal.to_owned() }
}

/// Whether a table or index may have this name.
pub(crate) fn is_table(name: &str) -> bool {
    (3..=NAME_BYTES).contains(&name.len()) && name.chars().all(is_table_char)
}

fn is_table_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || ['_', '.', '-'].contains(&c)
}

/// Hands out each name once.
#[derive(Debug, Default)]
pub(crate) struct Names(BTreeSet<String>);

impl Names {
    /// `wanted`, or that with the first free number.
    pub(crate) fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        for number in 2.. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{wanted}_{number}");
        }
        name
    }
}
