//! Names without their case, separators and plurals.

use crate::search::names::snake;

/// `customerID`, `customer.id` and `Customer-Id` as `customer` and `id`.
pub(super) fn words(name: &str) -> Vec<String> {
    let pieces = name.split(|c: char| !c.is_alphanumeric()).map(snake);
    let words = pieces.flat_map(|piece| piece.split('_').map(str::to_owned).collect::<Vec<_>>());
    words.filter(|word| !word.is_empty()).collect()
}

/// What an English word has in common with its plural.
pub(super) fn stem(word: &str) -> String {
    let irregular = [("people", "person"), ("children", "child")].into_iter().find(|(plural, _)| *plural == word);
    let word = irregular.map_or(word, |(_, singular)| singular);
    let word = word.strip_suffix('s').filter(|rest| rest.len() > 1 && !rest.ends_with(['s', 'u'])).unwrap_or(word);
    let word = word.strip_suffix('e').filter(|rest| rest.len() > 1).unwrap_or(word);
    word.strip_suffix('y').map_or_else(|| word.to_owned(), |rest| format!("{rest}i"))
}

pub(super) fn stems(words: &[String]) -> Vec<String> {
    words.iter().map(|word| stem(word)).collect()
}

/// The words of an entity's name, and the initials of one that has three or more: `poi`.
pub(super) fn aliases(name: &str) -> Vec<Vec<String>> {
    let words = words(name);
    let initials = (words.len() > 2).then(|| vec![words.iter().filter_map(|word| word.chars().next()).collect()]);
    [words].into_iter().chain(initials).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_gives_the_same_words() {
        for name in ["customer_id", "customerId", "CustomerID", "customer.id", "CUSTOMER-ID", "customer._id"] {
            assert_eq!(words(name), ["customer", "id"], "{name}");
        }
    }

    #[test]
    fn a_plural_has_its_singular_s_stem() {
        let pairs = "order orders category categories status statuses address addresses course courses day days \
                     movie movies person people id ids box boxes";
        for [one, many] in pairs.split(' ').collect::<Vec<_>>().as_chunks().0 {
            assert_eq!(stem(one), stem(many), "{one}");
        }
    }
}
