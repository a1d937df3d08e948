//! The parts of a statement that declare columns, keys and options.

use std::collections::BTreeMap;

use nosql_model_core::diagnostic::DiagnosticKind::{Duplicate, LimitExceeded, MissingKey, UnknownName};
use nosql_model_core::native::{Lifetime, Name, NativeColumn, NativeKey, NativeTable, NativeType};
use nosql_model_core::value::Type;

use super::COMPACTION;
use super::tokens::{Parsed, Tokens};

/// The deepest that types nest, and the most columns in a table or fields in a type.
const NESTING: usize = 32;
const COLUMNS: usize = 1000;

/// The fields of each user-defined type, by its name.
pub(super) type Types = BTreeMap<String, Vec<(Name, NativeType)>>;

/// A column's name and type, and what may follow them but `PRIMARY KEY`.
pub(super) fn column(tokens: &mut Tokens<'_>, types: &Types) -> Parsed<NativeColumn> {
    let mut column = NativeColumn::default();
    column.name = tokens.name()?;
    column.ty = read_type(tokens, types, &mut column, 0)?;
    column.is_static = tokens.eat("static");
    if ["masked with", "not null", "check"].iter().any(|phrase| tokens.eat(phrase)) {
        tokens.skip_to(&[",", ")", "primary key"]);
    }
    Ok(column)
}

fn read_type(tokens: &mut Tokens<'_>, types: &Types, column: &mut NativeColumn, depth: usize) -> Parsed<NativeType> {
    let Ok((_, name)) = tokens.qualified() else {
        // A custom type is a Java class, in quotes.
        let class = tokens.skip_to(&[",", ")", ">", "static", "primary key"]);
        return if class.contains('.') {
            Ok(NativeType::new(class, Some(Type::Bytes)))
        } else {
            Err(tokens.expected("a type"))
        };
    };
    if depth > NESTING {
        return Err(tokens.refuse(
            &name,
            LimitExceeded,
            &format!("is nested more than {NESTING} deep"),
            "close each `<`",
        ));
    }
    column.is_counter |= name.text == "counter";
    column.is_collection |= ["list", "set", "map"].contains(&name.text.as_str());
    let mut declared = NativeType::new(&name.text, scalar(&name.text));
    if let Some(fields) = types.get(&name.text) {
        column.fields = fields.iter().map(|(name, _)| name.clone()).collect();
        // A field that is a record itself is opaque, which bounds what a few types that nest can expand to.
        declared.fields =
            fields.iter().map(|(name, ty)| (name.text.clone(), NativeType::new(&ty.spelled, ty.ty.clone()))).collect();
    }
    if !tokens.eat("<") {
        return Ok(declared);
    }
    let mut inner = vec![read_type(tokens, types, column, depth + 1)?];
    while tokens.eat(",") {
        inner.push(read_type(tokens, types, column, depth + 1)?);
    }
    tokens.expect(">")?;
    declared.spelled =
        format!("{}<{}>", name.text, Vec::from_iter(inner.iter().map(|it| it.spelled.as_str())).join(", "));
    let element = |at: usize| inner.get(at)?.ty.clone().filter(|ty| ty.element().is_none()).map(Box::new);
    match name.text.as_str() {
        "frozen" => (declared.ty, declared.fields) = (inner[0].ty.clone(), inner[0].fields.clone()),
        "list" | "vector" => declared.ty = element(0).map(Type::List),
        "set" => declared.ty = element(0).map(Type::Set),
        "map" => declared.ty = element(1).map(Type::Map),
        _ => {}
    }
    Ok(declared)
}

/// A `decimal` declares no scale. This is that of money, which most are.
const ASSUMED_SCALE: u8 = 2;

fn scalar(name: &str) -> Option<Type> {
    Some(match name {
        "ascii" | "text" | "varchar" | "inet" => Type::String,
        "tinyint" | "smallint" | "int" | "bigint" | "varint" | "counter" | "time" => Type::Int,
        "float" | "double" => Type::Float,
        "decimal" => Type::Decimal { scale: ASSUMED_SCALE },
        "uuid" | "timeuuid" => Type::Uuid,
        "boolean" => Type::Bool,
        "blob" => Type::Bytes,
        "timestamp" => Type::Timestamp,
        "date" => Type::Date,
        _ => return None,
    })
}

/// Adds a column to those of a table or type.
pub(super) fn declare(tokens: &Tokens<'_>, columns: &mut Vec<NativeColumn>, column: NativeColumn) -> Parsed<()> {
    if columns.iter().any(|held| held.name.text == column.name.text) {
        return Err(tokens.refuse(&column.name, Duplicate, "is declared twice", "remove or rename one of the two"));
    }
    if columns.len() == COLUMNS {
        return Err(tokens.refuse(
            &column.name,
            LimitExceeded,
            &format!("comes after {COLUMNS} columns"),
            "that is the most",
        ));
    }
    columns.push(column);
    Ok(())
}

/// What follows `PRIMARY KEY`.
pub(super) fn primary_key(tokens: &mut Tokens<'_>) -> Parsed<NativeKey> {
    let mut key = NativeKey::default();
    tokens.list(|tokens| {
        match (key.partition.is_empty(), tokens.sees("(")) {
            (true, true) => key.partition = tokens.list(Tokens::name)?,
            (true, false) => key.partition.push(tokens.name()?),
            (false, _) => key.sort.push((tokens.name()?, false)),
        }
        Ok(())
    })?;
    Ok(key)
}

/// The bracketed part of `CREATE TABLE`. The table's columns include its key's.
pub(super) fn body(tokens: &mut Tokens<'_>, types: &Types, table: &mut NativeTable) -> Parsed<()> {
    let (mut columns, mut keys) = (Vec::new(), Vec::new());
    tokens.list(|tokens| {
        if tokens.eat("primary key") {
            keys.push(primary_key(tokens)?);
            return Ok(());
        }
        let column = column(tokens, types)?;
        if tokens.eat("primary key") {
            let mut key = NativeKey::default();
            key.partition.push(column.name.clone());
            keys.push(key);
        }
        declare(tokens, &mut columns, column)
    })?;
    table.columns = Some(columns);
    table.key = match (keys.pop(), keys.is_empty()) {
        (Some(key), true) => key,
        (None, _) => {
            return Err(tokens.refuse(&table.name, MissingKey, "has no primary key", "add `PRIMARY KEY (...)`"));
        }
        (Some(_), false) => return Err(tokens.refuse(&table.name, Duplicate, "has two primary keys", "keep one")),
    };
    table.key.names().try_for_each(|name| check_declared(tokens, table, name))
}

pub(super) fn check_declared(tokens: &Tokens<'_>, table: &NativeTable, name: &Name) -> Parsed<()> {
    if table.columns.iter().flatten().any(|column| column.name.text == name.text) {
        return Ok(());
    }
    let problem = format!("is no column of `{}`", table.name.text);
    Err(tokens.refuse(name, UnknownName, &problem, "declare it, and mind that a name in double quotes keeps its case"))
}

/// What follows `WITH`, if that comes next.
pub(super) fn options(tokens: &mut Tokens<'_>, table: &mut NativeTable) -> Parsed<()> {
    let mut goes_on = tokens.eat("with");
    while goes_on {
        if tokens.eat("clustering order by") {
            tokens.list(|tokens| {
                let name = tokens.name()?;
                let part = table.key.sort.iter_mut().find(|(held, _)| held.text == name.text);
                let stray = || {
                    tokens.refuse(&name, UnknownName, "is no clustering column", "list those after the partition key")
                };
                let (_, descending) = part.ok_or_else(stray)?;
                *descending = !tokens.eat("asc") && tokens.eat("desc");
                Ok(())
            })?;
        } else if !tokens.eat("compact storage") {
            let option = tokens.name()?;
            tokens.expect("=")?;
            let value = tokens.skip_to(&["and"]);
            match option.text.as_str() {
                "compaction" => _ = table.settings.insert(COMPACTION, value),
                "default_time_to_live" => {
                    let seconds = value.parse().ok().filter(|seconds| *seconds > 0);
                    table.lifetime = seconds.map_or(Lifetime::Unstated, Lifetime::Seconds);
                }
                _ => {}
            }
        }
        goes_on = tokens.eat("and");
    }
    Ok(())
}
