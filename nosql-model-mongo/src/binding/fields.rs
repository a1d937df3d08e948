//! Where each column lies in a document.

use std::collections::BTreeMap;

use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Embed, Shape, Source};
use nosql_model_core::value::Type;

pub(crate) const ID: &str = "_id";
pub(crate) const VERSION: &str = "_v";
/// When a document expires, where no single field says so.
pub(crate) const EXPIRES_AT: &str = "_expires_at";
/// Counted up by a transaction that relies on a document which it may not otherwise change.
pub(crate) const LOCK: &str = "_lock";
/// Added to results, never stored: which slice of a request a document answers.
pub(crate) const SLICE: &str = "_slice";
const RESERVED: [&str; 5] = [ID, VERSION, EXPIRES_AT, LOCK, SLICE];
/// Names that a JavaScript object can't carry as data.
pub(crate) const SHELL_RESERVED: [&str; 2] = ["__proto__", "_bsontype"];

/// How one column is stored.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// The column's name, after those of the embeds around it: `lines/sku`.
    pub(crate) column: String,
    /// The dotted path from the enclosing document, or embedded document.
    pub(crate) path: String,
    pub(crate) ty: Type,
    /// Whether its bytes are stored as hexadecimal text, since binary values sort by length first.
    pub(crate) hex: bool,
    /// Whether JSON is stored as a subdocument where that holds it exactly.
    pub(crate) is_legible: bool,
    pub(crate) embedded: Option<Embedded>,
}

#[derive(Clone, Debug)]
pub(crate) struct Embedded {
    pub(crate) fields: Fields,
    /// Whether there is at most one row, held as a subdocument and not as an array.
    pub(crate) single: bool,
    /// Its definition, if edits in place can leave its rows in any order, and its totals at zero.
    pub(crate) editable: Option<Box<Embed>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Column(usize),
    Subdocument(Vec<(String, Node)>),
}

/// The fields of a collection's documents, or of an embed's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    /// One for each column.
    pub(crate) list: Vec<Field>,
    /// The same, nested and in stored order.
    pub(crate) tree: Vec<(String, Node)>,
    /// How many of them make up `_id`.
    pub(crate) key_len: usize,
}

impl Fields {
    /// The names in a document, as `{ _id, lines: [{ sku }] }`.
    pub(crate) fn outline(&self) -> String {
        self.outline_nodes(&self.tree)
    }

    fn outline_nodes(&self, nodes: &[(String, Node)]) -> String {
        let outline = |(name, node): &(String, Node)| match node {
            Node::Subdocument(nodes) => format!("{name}: {}", self.outline_nodes(nodes)),
            Node::Column(at) => match &self.list[*at].embedded {
                Some(embedded) if embedded.single => format!("{name}: {}", embedded.fields.outline()),
                Some(embedded) => format!("{name}: [{}]", embedded.fields.outline()),
                None => name.clone(),
            },
        };
        format!("{{ {} }}", nodes.iter().map(outline).collect::<Vec<_>>().join(", "))
    }

    /// The paths that we choose for a collection.
    pub(crate) fn choose(model: &Model, shape: &Shape) -> Self {
        Self::choose_under(model, shape, "", shape.key_len())
    }

    fn choose_under(model: &Model, shape: &Shape, prefix: &str, key_len: usize) -> Self {
        let mut fields = Self { key_len, ..Self::default() };
        for (at, column) in shape.columns.iter().enumerate() {
            let wanted = match (at < key_len, key_len) {
                (true, 1) => ID.to_owned(),
                (true, _) => format!("{ID}.{}", avoid_reserved(&stem(model, column).replace('.', "_"), false)),
                (false, _) => avoid_reserved(&stem(model, column), prefix.is_empty()),
            };
            // A name that we made up gives way to the model's own.
            let is_owed = |path: &str| {
                let mut later = shape.columns.iter().skip(at + 1);
                at >= key_len && path != column.name && later.any(|other| overlap(&other.name, path))
            };
            let mut path = wanted.clone();
            for number in 2.. {
                if !is_owed(&path) && fields.list.iter().all(|field| !overlap(&field.path, &path)) {
                    break;
                }
                path = if at < key_len {
                    format!("{wanted}_{number}")
                } else {
                    format!("{}_{number}", wanted.replace('.', "_"))
                };
            }
            let name = format!("{prefix}{}", column.name);
            let embedded = column.embed().map(|embed| Embedded {
                fields: Self::choose_under(model, &embed.shape, &format!("{name}/"), 0),
                single: is_single(model, embed),
                editable: (prefix.is_empty() && embed.is_editable(model)).then(|| Box::new(embed.clone())),
            });
            let hex = at < key_len && column.ty == Type::Bytes;
            fields.list.push(Field {
                column: name,
                path,
                ty: column.ty.clone(),
                hex,
                is_legible: column.is_legible,
                embedded,
            });
        }
        fields.nest();
        fields
    }

    /// Every field, those of embeds included.
    pub(crate) fn all(&self) -> Vec<&Field> {
        let nested = self.list.iter().filter_map(|field| field.embedded.as_ref()).flat_map(|inner| inner.fields.all());
        self.list.iter().chain(nested).collect()
    }

    /// Takes a binding's paths, where a column that it doesn't list lies under its own name.
    pub(crate) fn rebind(&mut self, paths: &BTreeMap<String, String>, hex: &[String]) -> Result<(), String> {
        for (at, field) in self.list.iter_mut().enumerate() {
            let (is_top, own) = field.column.rsplit_once('/').map_or((true, &*field.column), |(_, own)| (false, own));
            match paths.get(&field.column) {
                Some(path) => field.path.clone_from(path),
                None if at < self.key_len => {}
                None => field.path = own.to_owned(),
            }
            let segments: Vec<&str> = field.path.split('.').collect();
            let in_place = match (at < self.key_len, self.key_len) {
                (true, 1) => segments == [ID],
                (true, _) => matches!(segments[..], [ID, _]),
                (false, _) => !(is_top && segments.first().is_some_and(|first| RESERVED.contains(first))),
            };
            if !in_place || !segments.iter().all(|segment| is_addressable(segment)) {
                return Err(format!("`{}` can't be stored in the field {:?}", field.column, field.path));
            }
            field.hex = hex.contains(&field.column);
            if let Some(embedded) = &mut field.embedded {
                embedded.fields.rebind(paths, hex)?;
            }
        }
        for (at, field) in self.list.iter().enumerate() {
            if let Some(other) = self.list[..at].iter().find(|other| overlap(&other.path, &field.path)) {
                return Err(format!("`{}` and `{}` share the field `{}`", other.column, field.column, field.path));
            }
        }
        self.nest();
        Ok(())
    }

    fn nest(&mut self) {
        self.tree.clear();
        for (at, field) in self.list.iter().enumerate() {
            insert(&mut self.tree, &field.path, at);
        }
    }
}

fn insert(tree: &mut Vec<(String, Node)>, path: &str, column: usize) {
    let Some((name, rest)) = path.split_once('.') else { return tree.push((path.to_owned(), Node::Column(column))) };
    if !tree.iter().any(|(held, _)| held == name) {
        tree.push((name.to_owned(), Node::Subdocument(Vec::new())));
    }
    if let Some((_, Node::Subdocument(inner))) = tree.iter_mut().find(|(held, _)| held == name) {
        insert(inner, rest, column);
    }
}

fn is_single(model: &Model, embed: &Embed) -> bool {
    !model.is_many(embed.hop) || (embed.shape.grouped && embed.shape.key_len() == 0)
}

/// A field's path as it is, and `sum_total` for `sum(total)`.
fn stem(model: &Model, column: &Column) -> String {
    match &column.source {
        Source::Term(term) if term.truncate.is_none() => model.spell(&term.path),
        Source::Embed(_) => column.name.clone(),
        _ => {
            let words = column.name.split(['(', ')', '.', '*']).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("_")
        }
    }
}

fn avoid_reserved(path: &str, is_top: bool) -> String {
    let segment = |(at, name): (usize, &str)| {
        let reserved = SHELL_RESERVED.contains(&name) || (is_top && at == 0 && RESERVED.contains(&name));
        if reserved || !is_addressable(name) { format!("field_{}", name.trim_matches('_')) } else { name.to_owned() }
    };
    path.split('.').enumerate().map(segment).collect::<Vec<_>>().join(".")
}

/// Whether a query can name the field, and not mistake it for an operator or an array's position.
fn is_addressable(name: &str) -> bool {
    name.starts_with(|c: char| c != '$' && !c.is_ascii_digit())
        && !name.contains('\0')
        && !SHELL_RESERVED.contains(&name)
}

/// Whether one path is the other, or leads through it.
pub(crate) fn overlap(a: &str, b: &str) -> bool {
    a.split('.').zip(b.split('.')).all(|(a, b)| a == b)
}
