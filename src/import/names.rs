//! A model's names from SQL's.

use std::collections::BTreeMap;

/// Leaves room within a model's limit for what is put around a name.
const LONGEST: usize = 56;

/// `OrderID` and `Order Details` as their words, in lower case.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().take(LONGEST).collect();
    let mut words = vec![String::new()];
    for (at, letter) in letters.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| letters[at]), letters.get(at + 1));
        let starts = before.is_some_and(|before| {
            before.is_lowercase()
                || before.is_numeric()
                || before.is_uppercase() && after.is_some_and(|c| c.is_lowercase())
        });
        if !letter.is_alphanumeric() || letter.is_uppercase() && starts {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut() {
            word.extend(letter.to_lowercase().filter(|lower| lower.is_alphanumeric()));
        }
    }
    words.retain(|word| !word.is_empty());
    if words.first().is_none_or(|word| !word.starts_with(char::is_alphabetic)) {
        words.insert(0, "n".to_owned());
    }
    words
}

pub(super) fn snake(name: &str) -> String {
    words(name).join("_")
}

/// `order_details` as `OrderDetail`.
pub(super) fn entity(table: &str) -> String {
    let capital = |word: &String| {
        word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
    };
    let name: String = words(table).iter().map(capital).collect();
    let name: String = name.chars().filter(|letter| letter.is_alphanumeric()).collect();
    let endings = [
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("ss", "ss"),
        ("us", "us"),
        ("is", "is"),
        ("s", ""),
    ];
    let stem =
        |(ending, own): &(&str, &str)| Some(name.strip_suffix(ending).filter(|stem| stem.len() > 1)?.to_owned() + own);
    endings.iter().find_map(stem).unwrap_or(name)
}

pub(super) fn plural(name: &str) -> String {
    match name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "ch", "sh"].iter().any(|ending| name.ends_with(ending)) => format!("{name}es"),
        None => format!("{name}s"),
    }
}

/// `customer` for the column `CustomerId`; `None` for one that is only `id`.
pub(super) fn reference(column: &str) -> Option<String> {
    let mut words = words(column);
    words.pop_if(|word| ["id", "uid", "uuid", "fk"].contains(&word.as_str()));
    (!words.is_empty()).then(|| words.join("_"))
}

/// Hands out each name once. With each it keeps the last number that was put after it.
#[derive(Clone, Debug, Default)]
pub(super) struct Names(BTreeMap<String, usize>);

impl Names {
    /// Keeps the name of an object from others.
    pub(super) fn reserve(&mut self, name: Option<&str>) {
        name.into_iter().for_each(|name| _ = self.0.entry(name.to_owned()).or_insert(1));
    }

    /// The first of `choices` that is free, or else the last with a number.
    pub(super) fn claim(&mut self, choices: &[String]) -> String {
        let last = choices.last().cloned().unwrap_or_default();
        let mut name = choices.iter().find(|name| !self.0.contains_key(*name)).unwrap_or(&last).clone();
        while self.0.contains_key(&name) {
            name = format!("{last}_{}", self.0.entry(last.clone()).and_modify(|number| *number += 1).or_insert(2));
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// A nested column keeps its dots.
pub(super) fn field(column: &super::Column) -> String {
    if column.is_nested { Vec::from_iter(column.name.split('.').map(snake)).join(".") } else { snake(&column.name) }
}
