//! Fitting values to types, and writing them as text and JSON.

use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value as Json;

use super::{Decimal, MILLIS_PER_DAY, Timestamp, Type, Value};

/// A value that its type can't hold exactly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found} is not {expected}")]
#[non_exhaustive]
pub struct ValueError {
    /// The value, as text.
    pub found: String,
    /// What was wanted.
    pub expected: String,
}

impl ValueError {
    /// The error for `found`, where `expected` was wanted.
    pub fn new(found: impl fmt::Display, expected: impl fmt::Display) -> Self {
        Self { found: found.to_string(), expected: expected.to_string() }
    }
}

impl Value {
    /// This value as `ty` holds it. Nothing is rounded, and absent stays absent.
    ///
    /// Text is read as a decimal, uuid, RFC 3339 time, date or base64 bytes where the type asks for one.
    ///
    /// ```
    /// use nosql_model_core::value::{Type, Value};
    ///
    /// assert_eq!(Value::from("1.5").fit(&Type::Decimal { scale: 2 })?.to_string(), "1.50");
    /// assert!(Value::from("1.505").fit(&Type::Decimal { scale: 2 }).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn fit(&self, ty: &Type) -> Result<Value, ValueError> {
        let elements = |items: &[Value], ty| items.iter().map(|item| item.fit_element(ty)).collect::<Result<_, _>>();
        match (self, ty) {
            (Value::Null, _) => Ok(Value::Null),
            (Value::List(items), Type::List(ty)) => elements(items, ty).map(Value::List),
            (Value::List(items), Type::Set(ty)) => {
                let mut items: Vec<Value> = elements(items, ty)?;
                items.sort();
                items.dedup();
                Ok(Value::List(items))
            }
            (Value::Map(entries), Type::Map(ty)) => {
                let entries = entries.iter().map(|(key, item)| Ok((key.clone(), item.fit_element(ty)?)));
                entries.collect::<Result<_, _>>().map(Value::Map)
            }
            _ => self.fit_element(ty),
        }
    }

    fn fit_element(&self, ty: &Type) -> Result<Value, ValueError> {
        self.fit_scalar(ty).ok_or_else(|| match ty {
            Type::Decimal { scale } => ValueError::new(self, format!("a decimal with at most {scale} places")),
            _ => ValueError::new(self, format!("of type {ty}")),
        })
    }

    fn fit_scalar(&self, ty: &Type) -> Option<Value> {
        let time = || match self {
            Value::Text(text) => Timestamp::parse(text),
            _ => self.as_time(),
        };
        let time = || time().filter(|time| (Timestamp::MIN..=Timestamp::MAX).contains(time));
        let decimal = || match self {
            Value::Int(number) => Decimal::new(i128::from(*number), 0),
            Value::Float(number) => number.to_string().parse().ok(),
            Value::Decimal(number) => Some(*number),
            _ => None,
        };
        Some(match (self, ty) {
            (Value::Bool(_), Type::Bool)
            | (Value::Text(_), Type::String | Type::Enum | Type::Json)
            | (Value::Bytes(_), Type::Bytes)
            | (Value::Uuid(_), Type::Uuid) => self.clone(),
            (_, Type::Int) => Value::Int(i64::try_from(decimal()?.rescaled(0)?.units()).ok()?),
            (Value::Float(number), Type::Float) => Value::Float(number.is_finite().then_some(number + 0.0)?),
            (_, Type::Float) => Value::Float(decimal()?.to_string().parse().ok()?),
            (Value::Text(text), Type::Decimal { scale }) => {
                Value::Decimal(text.parse::<Decimal>().ok()?.rescaled(*scale)?)
            }
            (_, Type::Decimal { scale }) => Value::Decimal(decimal()?.rescaled(*scale)?),
            (Value::Text(text), Type::Bytes) => Value::Bytes(BASE64.decode(text).ok()?),
            (Value::Text(text), Type::Uuid) => Value::Uuid(uuid::Uuid::try_parse(text).ok()?.into_bytes()),
            (_, Type::Timestamp) => Value::Timestamp(time()?),
            (_, Type::Date) => Value::Date(time().filter(|time| time.millis() % MILLIS_PER_DAY == 0)?.day()),
            _ => return None,
        })
    }

    /// The value as plain JSON, which [`Value::from_json`] and [`Value::fit`] read back exactly.
    pub fn to_json(&self) -> Json {
        match self {
            Value::Null => Json::Null,
            Value::Bool(value) => (*value).into(),
            Value::Int(value) => (*value).into(),
            Value::Float(value) => (*value).into(),
            Value::Decimal(value) => value.to_string().into(),
            Value::Text(value) => value.as_str().into(),
            Value::Bytes(value) => BASE64.encode(value).into(),
            Value::Uuid(value) => uuid::Uuid::from_bytes(*value).to_string().into(),
            Value::Timestamp(value) => value.to_string().into(),
            Value::Date(_) => self.as_time().map(Timestamp::date_text).into(),
            Value::List(items) => items.iter().map(Value::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, item)| (key.clone(), item.to_json())).collect(),
            Value::Unbound(name) => format!(":{name}").into(),
        }
    }

    /// Plain JSON as a value, still to be [fitted](Value::fit) to its type.
    pub fn from_json(json: &Json) -> Value {
        match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(int), _) => Value::Int(int),
                (None, Some(big)) => Decimal::new(big.into(), 0).map_or(Value::Null, Value::Decimal),
                (None, None) => Value::Float(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => Value::List(items.iter().map(Value::from_json).collect()),
            Json::Object(map) => Value::Map(map.iter().map(|(k, item)| (k.clone(), Value::from_json(item))).collect()),
        }
    }
}

/// The value as a model file's condition spells it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.to_json()) {
            (Value::Decimal(number), _) => write!(f, "{number}"),
            (Value::Float(number), _) => write!(f, "{number:?}"),
            (Value::Unbound(name), _) => write!(f, ":{name}"),
            (Value::List(items), _) => {
                write!(f, "({})", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
            }
            (_, Json::String(text)) => write!(f, "'{}'", text.replace('\'', "''")),
            (_, json) => write!(f, "{json}"),
        }
    }
}
