//! YAML to a tree. It reads the parser's events, since serde would guess at types and stop at a repeated key.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::Budget;
use crate::model::diagnostic::DiagnosticKind::Syntax;
use crate::model::{Content, Node};
use crate::parse::{Mistake, limits};

/// Spaces that an indenting tab stands for. Any width reads the same, as long as all lines indent with tabs.
const TAB: &str = "        ";

/// What becomes of a tag such as `!Ref`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tags {
    Refused,
    /// As the one key of a map around its value.
    Kept,
}

pub(crate) fn parse(text: &str) -> Result<Node, Mistake> {
    parse_with(text, Tags::Refused)
}

/// YAML forbids indenting with tabs, but a file that does so throughout has only one meaning.
pub(crate) fn parse_with(text: &str, tags: Tags) -> Result<Node, Mistake> {
    parse_spaced(text, tags).or_else(|mistake| {
        let lines = || text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        // Fewer spaces than the narrowest tab can only align with a list's dash.
        let unclear = |line: &str| {
            let rest = line.trim_start_matches('\t');
            rest.starts_with("   ") || rest.trim_start_matches(' ').starts_with('\t')
        };
        if !lines().any(|line| line.starts_with('\t')) || lines().any(unclear) {
            return Err(mistake);
        }
        parse_tabbed(text, tags)
    })
}

/// Parses with the tabs widened, and moves the positions back.
fn parse_tabbed(text: &str, tags: Tags) -> Result<Node, Mistake> {
    let mut spaced = String::new();
    let mut tab_ends = Vec::new();
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches('\t');
        let tabs = (line.len() - rest.len()).min(limits::NESTING);
        for _ in 0..tabs {
            spaced.push_str(TAB);
            tab_ends.push(spaced.len());
        }
        spaced.push_str(&line[tabs..]);
    }
    let back = |at: usize| at - tab_ends.partition_point(|end| *end <= at) * (TAB.len() - 1);
    let back = |span: &Range<usize>| back(span.start)..back(span.end);
    let mut root =
        parse_spaced(&spaced, tags).map_err(|mistake| Mistake { span: mistake.span.as_ref().map(back), ..mistake })?;
    let mut waiting = vec![&mut root];
    while let Some(node) = waiting.pop() {
        node.span = back(&node.span);
        match &mut node.content {
            Content::Scalar { .. } => {}
            Content::List(items) => waiting.extend(items),
            Content::Map(entries) => waiting.extend(entries.iter_mut().flat_map(|(key, value)| [key, value])),
        }
    }
    Ok(root)
}

fn parse_spaced(text: &str, tags: Tags) -> Result<Node, Mistake> {
    let mut reader =
        Reader { text, tags, events: Parser::new_from_str(text), anchors: BTreeMap::new(), budget: Budget::default() };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root.unwrap_or_else(|| Node::scalar("", false, 0..0))),
            (event, span) if event.is_node() => {
                let node = reader.node(event, span.clone(), 0)?;
                if !node.is_null() && root.replace(node).is_some() {
                    return Err(Mistake::new(Syntax, "a second YAML document", "keep one in a file").at(span));
                }
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    tags: Tags,
    events: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Node>,
    budget: Budget,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Mistake> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, self.offset(&span.start)..self.offset(&span.end))),
            Some(Err(error)) => Err(self.explain(&error)),
            None => Err(Mistake::new(Syntax, "the file ends too soon", "close every bracket and quote")),
        }
    }

    fn offset(&self, marker: &Marker) -> usize {
        let by_chars = || self.text.char_indices().nth(marker.index()).map_or(self.text.len(), |(at, _)| at);
        marker.byte_offset().unwrap_or_else(by_chars)
    }

    fn explain(&self, error: &ScanError) -> Mistake {
        let at = self.offset(error.marker());
        let (before, after) = self.text.split_at_checked(at).unwrap_or((self.text, ""));
        let before = before.rsplit('\n').next().unwrap_or_default();
        let line = format!("{before}{}", after.lines().next().unwrap_or_default());
        let suggestion = if after.starts_with('*') {
            "a bare `*` starts a YAML alias: write \"*\" in quotes, or declare the anchor first"
        } else if line.to_lowercase().contains(" in (") {
            "inside [ ], a comma ends the item: put the whole condition in double quotes"
        } else if line.trim_start_matches(' ').starts_with('\t') {
            "indent with spaces alone, or with tabs alone"
        } else {
            "check the indentation and brackets here and just above, and quote any text that holds `: ` or `#`"
        };
        Mistake::new(Syntax, format!("this is not valid YAML: {}", error.info()), suggestion).at(at..at)
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<Node, Mistake> {
        self.budget.spend(depth, event.scalar().map_or(0, |(text, _)| text.len()), &span)?;
        let tag = event.tag().filter(|tag| !tag.is_yaml_core_schema()).map(|tag| tag.original().to_string());
        if let Some(tag) = tag.as_ref().filter(|_| self.tags == Tags::Refused) {
            let message = format!("the YAML tag `{tag}` has no meaning here");
            return Err(Mistake::new(Syntax, message, "remove it, or quote text that starts with `!`").at(span));
        }
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar { value, style, .. } => {
                Node::scalar(value, !matches!(style, ScalarStyle::Plain { .. }), span)
            }
            Event::SequenceStart { .. } => Node { content: Content::List(self.children(depth)?), span },
            Event::MappingStart { .. } => {
                let mut children = self.children(depth)?.into_iter();
                let entries = std::iter::from_fn(|| children.next().zip(children.next())).collect();
                Node { content: Content::Map(merge(self.rejoin_numbers(entries))?), span }
            }
            other => {
                let Some(node) = other.alias_id().and_then(|id| self.anchors.get(&id)) else {
                    let suggestion = "an alias must come after the end of its anchor's value";
                    return Err(Mistake::new(Syntax, "this alias stands for nothing yet", suggestion).at(span));
                };
                self.budget.spend_tree(node, depth, &span)?;
                node.clone()
            }
        };
        let node = match tag {
            Some(tag) => Node::labelled(&tag, node),
            None => node,
        };
        if let Some(anchor) = anchor {
            self.budget.spend_tree(&node, depth, &node.span)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    /// YAML reads `{count: 2,000}` as `count: 2` and a key `000` with no value.
    fn rejoin_numbers(&self, entries: Vec<(Node, Node)>) -> Vec<(Node, Node)> {
        let mut joined: Vec<(Node, Node)> = Vec::new();
        for (key, value) in entries {
            if let Some((_, Node { span, content: Content::Scalar { text, quoted: false } })) = joined.last_mut()
                && let Some(rest) = key.text().filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
                && text.ends_with(|c: char| c.is_ascii_digit())
                && self.text.get(span.end..key.span.start) == Some(",")
                && value.is_null()
            {
                text.extend([",", rest]);
                span.end = key.span.end;
            } else {
                joined.push((key, value));
            }
        }
        joined
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Mistake> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => return Ok(children),
                (event, span) if event.is_node() => children.push(self.node(event, span, depth + 1)?),
                _ => {}
            }
        }
    }
}

/// Spells out `<<: *defaults`. A map's own keys win, then those merged earlier.
fn merge(entries: Vec<(Node, Node)>) -> Result<Vec<(Node, Node)>, Mistake> {
    let (merges, mut own): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(key, _)| key.text() == Some("<<"));
    for (key, value) in &merges {
        if !value.items().iter().all(Node::is_map) {
            let mistake = Mistake::new(Syntax, "`<<` merges only maps", "give it the alias of a map");
            return Err(mistake.at(key.span.clone()));
        }
    }
    let mut taken: BTreeSet<_> = own.iter().map(|(key, _)| key.text()).collect();
    let mut merged = Vec::new();
    for map in merges.iter().flat_map(|(_, value)| value.items()) {
        merged.extend(map.entries().iter().filter(|(key, _)| !taken.contains(&key.text())).cloned());
        taken.extend(map.entries().iter().map(|(key, _)| key.text()));
    }
    own.extend(merged);
    Ok(own)
}
