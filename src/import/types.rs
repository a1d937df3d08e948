//! SQL's types as a model's.

use super::database::is_same;
use super::ddl::Cursor;
use super::lexer::Kind;
use crate::value::{Decimal, Type};

/// The digits after the point that a `NUMERIC` with no scale gets.
const ASSUMED_SCALE: u8 = 6;
/// The digits that always fit a 64-bit integer.
const INT_DIGITS: u64 = 18;

/// What may follow a column's name where it has no type, as SQLite allows.
const CONSTRAINTS: &str = "constraint primary not null unique check default collate references generated as";
/// The words that go on a type's name.
const MODIFIERS: &str =
    "varying precision with without time zone unsigned signed zerofill character char int large object";

/// The other types whose values MySQL gives as bytes.
const MYSQL_BYTES: &str = "bit vector geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection";

#[derive(Clone, Debug)]
pub(super) struct Declared {
    pub(super) ty: Type,
    pub(super) values: Vec<String>,
    pub(super) length: Option<u64>,
    pub(super) loss: Option<String>,
    pub(super) rises: bool,
    pub(super) ignores_case: bool,
}

impl Default for Declared {
    fn default() -> Self {
        Self::lossy(Type::String, "has no type, and is taken as text")
    }
}

impl Declared {
    fn of(ty: Type) -> Self {
        Self { ty, values: Vec::new(), length: None, loss: None, rises: false, ignores_case: false }
    }

    fn lossy(ty: Type, loss: impl Into<String>) -> Self {
        Self { loss: Some(loss.into()), ..Self::of(ty) }
    }
}

pub(super) struct Types {
    is_mysql: bool,
    is_sql_server: bool,
    /// Enums and domains.
    pub(super) named: Vec<(String, Declared)>,
}

impl Types {
    pub(super) fn new(is_mysql: bool, is_sql_server: bool) -> Self {
        Self { is_mysql, is_sql_server, named: Vec::new() }
    }

    /// The type that is next, if one is.
    pub(super) fn read(&self, cursor: &mut Cursor<'_>) -> Option<Declared> {
        if cursor.sees(CONSTRAINTS) {
            return None;
        }
        let (mut name, mut arguments, mut is_unsigned) = (cursor.dotted()?.pop()?, Vec::new(), false);
        if is_same(&name, "bit") && cursor.eat("varying") {
            name = "varbit".to_owned();
        }
        loop {
            if let Some(group) = cursor.group() {
                arguments = group
                    .items()
                    .iter()
                    .filter_map(|item| item.0.last())
                    .map(|token| (token.kind, token.value()))
                    .collect();
            } else if cursor.sees(MODIFIERS) && !{ *cursor }.eat("character set") {
                is_unsigned |= cursor.next()?.is("unsigned");
            } else {
                break;
            }
        }
        let named = self.named.iter().find(|(held, _)| is_same(held, &name)).map(|(_, declared)| declared.clone());
        let mut declared = named.unwrap_or_else(|| self.built_in(&name.to_lowercase(), &arguments, is_unsigned));
        if cursor.sees("[ array") {
            cursor.skip("[ ] array");
            declared = Declared {
                ty: Type::List(Box::new(declared.ty.element().unwrap_or(&declared.ty).clone())),
                length: None,
                ..declared
            };
        }
        Some(declared)
    }

    fn built_in(&self, name: &str, arguments: &[(Kind, String)], is_unsigned: bool) -> Declared {
        let number = |at: usize| arguments.get(at).and_then(|(_, text)| text.parse::<u64>().ok());
        let sized = |ty| Declared { length: number(0).filter(|length| *length > 0), ..Declared::of(ty) };
        match name {
            "bool" | "boolean" => Declared::of(Type::Bool),
            "tinyint" if number(0) == Some(1) => Declared::of(Type::Bool),
            "bit" if number(0).is_none_or(|bits| bits == 1) => Declared::of(Type::Bool),
            "bigint" if is_unsigned => Declared::of(Type::Decimal { scale: 0 }),
            "serial" | "bigserial" | "smallserial" | "serial4" | "serial8" => {
                Declared { rises: true, ..Declared::of(Type::Int) }
            }
            "int" | "integer" | "tinyint" | "smallint" | "mediumint" | "bigint" | "int2" | "int4" | "int8" | "year"
            | "oid" => Declared::of(Type::Int),
            "float" | "double" | "real" | "float4" | "float8" => Declared::of(Type::Float),
            "money" | "smallmoney" => Declared::of(Type::Decimal { scale: 4 }),
            "numeric" | "decimal" | "dec" | "number" => decimal(number(0), number(1)),
            "uuid" | "uniqueidentifier" => Declared::of(Type::Uuid),
            "date" => Declared::of(Type::Date),
            "timestamp" if self.is_sql_server => Declared::of(Type::Bytes),
            "timestamp" | "timestamptz" | "datetime" | "datetime2" | "smalldatetime" | "datetimeoffset" => {
                let usual = if self.is_mysql || name.ends_with("datetime") { 0 } else { 6 };
                let loss = (number(0).unwrap_or(usual) > 3).then(|| "keeps milliseconds, and nothing finer".to_owned());
                Declared { loss, ..Declared::of(Type::Timestamp) }
            }
            "json" | "jsonb" => Declared::of(Type::Json),
            "enum"
                if !arguments.is_empty()
                    && arguments.iter().all(|(kind, value)| *kind != Kind::Word && !value.is_empty()) =>
            {
                Declared {
                    values: arguments.iter().map(|(_, value)| value.clone()).collect(),
                    ..Declared::of(Type::Enum)
                }
            }
            "bytea" | "binary" | "varbinary" | "image" | "rowversion" => sized(Type::Bytes),
            _ if name.ends_with("blob") => Declared::of(Type::Bytes),
            "citext" => Declared { ignores_case: true, ..Declared::of(Type::String) },
            _ if ["char", "text", "clob"].iter().any(|part| name.contains(part)) || name == "national" => {
                sized(Type::String)
            }
            _ if self.is_mysql && MYSQL_BYTES.split(' ').any(|held| held == name) => {
                Declared::lossy(Type::Bytes, format!("has the type {name}, and is kept as its bytes"))
            }
            _ => Declared::lossy(Type::String, format!("has the type {name}, and is kept as its text")),
        }
    }
}

fn decimal(precision: Option<u64>, scale: Option<u64>) -> Declared {
    let Some(precision) = precision else {
        let loss = format!("has no scale, and is given {ASSUMED_SCALE} places");
        return Declared::lossy(Type::Decimal { scale: ASSUMED_SCALE }, loss);
    };
    let places = scale.unwrap_or(0).min(Decimal::MAX_SCALE.into()) as u8;
    match (precision, places) {
        (..=INT_DIGITS, 0) => Declared::of(Type::Int),
        _ if precision > Decimal::MAX_DIGITS.into() || scale > Some(places.into()) => {
            let loss = format!("is cut to {} digits and {places} places", Decimal::MAX_DIGITS);
            Declared::lossy(Type::Decimal { scale: places }, loss)
        }
        _ => Declared::of(Type::Decimal { scale: places }),
    }
}
