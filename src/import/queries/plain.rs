//! Spellings that the parser lacks, as those that it has: sqlc's macros, and some locking clauses.

/// No lock is taken either way, so their strength makes no difference.
const LOCKS: [(&str, &str); 3] =
    [("for no key update", "FOR UPDATE"), ("for key share", "FOR SHARE"), ("lock in share mode", "FOR SHARE")];

/// What follows these words, in any letter case and with any white space between them.
fn after<'t>(text: &'t str, words: &str) -> Option<&'t str> {
    words.split(' ').try_fold(text, |rest, word| {
        let (head, tail) = rest.trim_start().split_at_checked(word.len())?;
        head.eq_ignore_ascii_case(word).then_some(tail)
    })
}

/// The plain form of what `text` starts with, and the rest.
fn replaced(text: &str) -> Option<(String, &str)> {
    if let Some((function, rest)) = after(text, "sqlc.").and_then(|rest| rest.split_once('(')) {
        let (argument, rest) = rest.split_once(')')?;
        let name = argument.trim().trim_matches(['\'', '"']);
        return Some((if function == "embed" { format!("{name}.*") } else { format!(":{name}") }, rest));
    }
    LOCKS.iter().find_map(|(words, plain)| Some(((*plain).to_owned(), after(text, words)?)))
}

pub(super) fn spelled(mut text: &str) -> String {
    let (mut plain, mut is_quoted) = (String::new(), false);
    while let Some(letter) = text.chars().next() {
        let starts_word =
            !is_quoted && letter.is_alphabetic() && !plain.ends_with(|it: char| it.is_alphanumeric() || it == '_');
        if let Some((replacement, rest)) = starts_word.then(|| replaced(text)).flatten() {
            (plain, text) = (plain + &replacement, rest);
            continue;
        }
        is_quoted ^= letter == '\'';
        plain.push(letter);
        text = &text[letter.len_utf8()..];
    }
    plain
}
