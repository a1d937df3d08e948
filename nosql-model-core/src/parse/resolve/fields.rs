//! A field's type and statistics.

use std::collections::BTreeSet;

use super::condition::{example, fit_number};
use super::report::{Entry, Report, check_name};
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{
    Conflict, Duplicate, InvalidValue, MissingKey, TypeMismatch, UnknownName,
};
use crate::model::value::{Decimal, Type, Value};
use crate::model::{Count, EntityId, Field, Node, Share, ungroup};
use crate::parse::mistake::{Mistake, suggest};
use crate::parse::{limits, schema};

const DEFAULT_SCALE: u8 = 2;
/// How far an enum's shares may add up from 1, since people round them.
const SHARE_SLACK: f64 = 0.025;

/// Each scalar type under its own name, then the names that it has elsewhere.
const SCALARS: [(Type, &[&str]); 10] = [
    (Type::Bool, &["bool", "boolean"]),
    (Type::Int, &["int", "integer", "bigint", "smallint", "long", "int32", "int64", "i32", "i64"]),
    (Type::Float, &["float", "double", "real", "float64", "f64"]),
    (Type::Decimal { scale: DEFAULT_SCALE }, &["decimal", "numeric"]),
    (Type::String, &["string", "text", "str", "varchar"]),
    (Type::Bytes, &["bytes", "blob", "binary", "bytea"]),
    (Type::Uuid, &["uuid", "guid"]),
    (Type::Timestamp, &["timestamp", "datetime", "timestamptz"]),
    (Type::Date, &["date"]),
    (Type::Json, &["json", "jsonb"]),
];

const CASES: [(&str, bool); 2] = [("sensitive", false), ("insensitive", true)];

/// A field, with what it says about others.
pub(super) struct Declaration {
    pub field: Field,
    pub is_unique: bool,
    pub is_insensitive: bool,
    /// The keys that a map lists.
    pub keys: Vec<String>,
}

/// `None` if it has no type.
pub(super) fn field(report: &Report<'_>, entity: EntityId, entry: Entry<'_>) -> Option<Declaration> {
    if !entry.value.is_map() {
        let ty = report.parse(entry.value, parse_type)?;
        if *scalar(&ty) == Type::Enum {
            let suggestion = format!("write it like `{{type: {ty}, values: [open, closed]}}`");
            report.say(entry.value, MissingKey, "an enum needs `values`", suggestion);
            return None;
        }
        return Some(Declaration {
            field: plain(entry.name, entity, ty),
            is_unique: false,
            is_insensitive: false,
            keys: Vec::new(),
        });
    }
    let mut section = Section::open(report, entry.key, entry.value, "a field", schema::Field::KEYS)?;
    let mut ty = report.parse(section.require("type", "string")?, parse_type)?;
    forbid_unsuited(&mut section, &ty);
    if let Some(node) = section.get("scale") {
        let scale = report.number(node, 0.0..=Decimal::MAX_SCALE.into(), true)?.get() as u8;
        match &mut ty {
            Type::List(element) | Type::Set(element) | Type::Map(element) => **element = Type::Decimal { scale },
            ty => *ty = Type::Decimal { scale },
        }
    }
    let values = match scalar(&ty) {
        Type::Enum => section.require("values", "[open, closed]").and_then(|node| values(report, node, &ty)),
        _ => Some(Vec::new()),
    };
    let (optional, absent) = section.optional();
    let mut field = Field {
        about: section.about(),
        column: section.get("column").and_then(|node| report.text(node)).map(str::to_owned),
        size: section.quantity("size"),
        max_size: section.quantity("max_size"),
        items: section.quantity("items"),
        max_items: section.bound("max_items"),
        distinct: section.bound("distinct"),
        hottest: section.quantity("hottest"),
        range: section.get("range").and_then(|node| range(report, node, scalar(&ty))),
        optional,
        absent,
        monotonic: section.flag("monotonic"),
        generated: section.flag("generated"),
        ..plain(entry.name, entity, ty)
    };
    section.check_order(("size", field.size), ("max_size", field.max_size));
    section.check_order(("items", field.items), ("max_items", field.max_items));
    let is_unique = section.flag("unique");
    let is_insensitive = section.get("case").and_then(|node| report.keyword(node, "a case", &CASES)).unwrap_or(false);
    let key = |item| report.parse(item, |key| check_name(key).map(|()| key.to_owned()));
    let keys = section.items("keys", limits::CLAUSES).iter().filter_map(key).collect();
    field.values = values?;
    field.default = section.get("default").and_then(|node| report.parse(node, |text| default(text, &field)));
    Some(Declaration { field, is_unique, is_insensitive, keys })
}

fn plain(name: &str, entity: EntityId, ty: Type) -> Field {
    Field {
        name: name.to_owned(),
        about: None,
        column: None,
        default: None,
        entity,
        ty,
        size: None,
        max_size: None,
        items: None,
        max_items: None,
        values: Vec::new(),
        distinct: None,
        hottest: None,
        range: None,
        optional: false,
        absent: None,
        monotonic: false,
        generated: false,
        folded: None,
        derivation: None,
    }
}

fn scalar(ty: &Type) -> &Type {
    ty.element().unwrap_or(ty)
}

fn forbid_unsuited(section: &mut Section<'_>, ty: &Type) {
    let element = scalar(ty);
    let sized = ty.element().is_some() || matches!(ty, Type::String | Type::Bytes | Type::Json);
    let rules: [(&[&str], bool, &str); 10] = [
        (&["fields"], false, "an object"),
        (&["case"], *ty == Type::String, "a string"),
        (&["keys"], matches!(ty, Type::Map(_)), "a map"),
        (&["default"], ty.element().is_none(), "a value that is no collection"),
        (&["size", "max_size"], sized, "a string, bytes, json or a collection"),
        (&["items", "max_items"], ty.element().is_some(), "a list, set or map"),
        (&["values"], *element == Type::Enum, "an enum"),
        (&["range"], element.is_number() || element.is_time(), "a number, date or timestamp"),
        (&["scale"], matches!(element, Type::Decimal { .. }), "a decimal"),
        (&["unique", "monotonic", "generated"], ty.is_ordered(), "a value that can be compared"),
    ];
    for (keys, _, suited) in rules.into_iter().filter(|(_, suits, _)| !suits) {
        section.forbid(keys, &format!("doesn't apply to type {ty}"), &format!("remove it: it is for {suited}"));
    }
}

fn parse_type(text: &str) -> Result<Type, Mistake> {
    let lower = text.to_lowercase();
    let Some((outer, inner)) = lower.strip_suffix('>').and_then(|rest| rest.split_once('<')) else {
        return parse_scalar(&lower);
    };
    if inner.contains(['<', ',']) {
        let suggestion =
            "name one scalar, as in `map<int>` (keys are strings); for nested data use `object`, `json` or an entity";
        return Err(Mistake::new(TypeMismatch, format!("`{text}` is not a collection of scalars"), suggestion));
    }
    let element = Box::new(parse_scalar(inner.trim())?);
    match outer.trim() {
        "list" | "array" => Ok(Type::List(element)),
        "set" if !element.is_ordered() => {
            Err(Mistake::new(TypeMismatch, "a set's elements must be comparable", "use `list<json>`"))
        }
        "set" => Ok(Type::Set(element)),
        "map" => Ok(Type::Map(element)),
        other => {
            let suggestion = suggest(other, ["list", "set", "map"]);
            Err(Mistake::new(UnknownName, format!("there is no collection `{other}`"), suggestion))
        }
    }
}

fn parse_scalar(name: &str) -> Result<Type, Mistake> {
    if name == "enum" {
        return Ok(Type::Enum);
    }
    SCALARS.into_iter().find(|(_, names)| names.contains(&name)).map(|(ty, _)| ty).ok_or_else(|| {
        let suggestion = match name {
            "" => return Mistake::new(MissingKey, "this field has no type", "give it one, such as `string`"),
            "number" => "say which: `int`, `float` or `decimal`".to_owned(),
            "list" | "set" | "map" => format!("name its elements, as in `{name}<string>`"),
            _ if name.contains('(') => "give sizes as keys, as in `{type: string, max_size: 80}`".to_owned(),
            _ => {
                let scalars = SCALARS.map(|(_, names)| names[0]);
                suggest(name, scalars.into_iter().chain(["enum", "object", "list<T>", "set<T>", "map<T>"]))
            }
        };
        Mistake::new(UnknownName, format!("there is no type `{name}`"), suggestion)
    })
}

fn values(report: &Report<'_>, node: &Node, ty: &Type) -> Option<Vec<(String, Share)>> {
    let mut values = Vec::new();
    if node.is_map() {
        let entries = report.entries(node)?;
        let shares: Vec<Option<Share>> = entries.iter().map(|entry| report.quantity(entry.value)).collect();
        let total = shares.iter().map(|share| share.map(Share::get)).sum::<Option<f64>>();
        if let Some(total) = total.filter(|total| !entries.is_empty() && (total - 1.0).abs() > SHARE_SLACK) {
            let message = format!("the shares of this {ty} add up to {}", Share::new(total));
            report.say(node, Conflict, message, "make them add up to 100%");
        }
        values.extend(entries.iter().zip(shares).map(|(entry, share)| (entry.name, share.unwrap_or_default())));
    } else {
        let mut names = BTreeSet::new();
        for item in node.items() {
            let name = report.text(item)?;
            if !node.is_list() && name.contains(',') {
                report.expected(item, "a list", format!("put it in brackets: `[{name}]`"));
                return None;
            }
            if !names.insert(name) {
                report.say(item, Duplicate, format!("`{name}` is listed twice"), "remove one of the two");
            }
        }
        values.extend(names.iter().map(|name| (*name, Share::new(1.0 / names.len() as f64))));
    }
    if values.is_empty() || values.iter().any(|(name, _)| name.is_empty()) {
        report.say(node, InvalidValue, "an enum needs values, each with a name", "list them, as in `[open, closed]`");
        return None;
    }
    let within = report.within(node, values.len(), limits::DECLARATIONS);
    within.then(|| values.into_iter().map(|(name, share)| (name.to_owned(), share)).collect())
}

fn default(text: &str, field: &Field) -> Result<Value, Mistake> {
    let value = match &field.ty {
        Type::Bool => text.to_lowercase().parse().ok().map(Value::Bool),
        Type::Enum => field.values.iter().any(|(name, _)| name == text).then(|| text.into()),
        ty if ty.is_number() => return range_end(text, ty),
        ty => Value::from(text).fit(ty).ok(),
    };
    value.ok_or_else(|| Mistake::new(TypeMismatch, format!("`{text}` is no value of this field"), example(&field.ty)))
}

fn range(report: &Report<'_>, node: &Node, ty: &Type) -> Option<(Value, Value)> {
    let [least, greatest] = node.items() else {
        let suggestion = "write `[least, greatest]`, with no commas inside the numbers";
        report.say(node, InvalidValue, "a range has two values", suggestion);
        return None;
    };
    let [least, greatest] = [least, greatest].map(|end| report.parse(end, |text| range_end(text, ty)));
    let (least, greatest) = least.zip(greatest)?;
    if least > greatest {
        report.say(node, Conflict, format!("{least} is above {greatest}"), "put the least value first");
    } else if least.as_f64().zip(greatest.as_f64()).is_some_and(|(low, high)| (high - low).is_infinite()) {
        report.say(node, InvalidValue, "this range is too wide to measure", "narrow it, or leave it out");
    }
    Some((least, greatest))
}

fn range_end(text: &str, ty: &Type) -> Result<Value, Mistake> {
    let with_multiple = || {
        let (sign, count) = text.strip_prefix('-').map_or(("", text), |count| ("-", count));
        let count = count.parse::<Count>().ok().filter(|_| text.ends_with(char::is_alphabetic))?;
        fit_number(&format!("{sign}{}", count.get()), ty)
    };
    let value = if ty.is_time() {
        Value::from(text).fit(ty).ok()
    } else {
        ungroup(text).and_then(|number| fit_number(&number, ty)).or_else(with_multiple)
    };
    value.ok_or_else(|| Mistake::new(TypeMismatch, format!("`{text}` is not of type {ty}"), example(ty)))
}
