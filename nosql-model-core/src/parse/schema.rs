//! The keys of a model file. The loader and the JSON Schema both come from this one list.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value as Json, json};

use super::limits;
use crate::model::value::Decimal;
use crate::model::{ByteSize, Count, Duration, Rate, Share};

impl crate::model::Model {
    /// The JSON Schema of a model file, for editors and other tools.
    ///
    /// It describes the file's shape in its usual spelling. The loader forgives more, such as letter case, and also
    /// checks what a schema can't: names, types and units.
    pub fn json_schema() -> Schema {
        schemars::schema_for!(Model)
    }
}

/// Declares maps with fixed keys: those that are required, those of which exactly one is, and each key's type.
macro_rules! sections {
    ($($name:ident $required:tt $(one_of [$($choice:literal),*])? { $($key:literal: $ty:ty = $doc:literal,)* })*) => {$(
        pub(crate) struct $name;

        impl $name {
            pub const KEYS: &[&str] = &[$($key),*];
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let mut properties = Map::new();
                $(properties.insert($key.to_owned(), described(generator.subschema_for::<$ty>(), $doc));)*
                json_schema!({
                    "type": "object",
                    "properties": properties,
                    "additionalProperties": false,
                    "required": $required,
                    $("oneOf": [$({"required": [$choice]}),*],)?
                })
            }
        }
    )*};
}

fn described(mut schema: Schema, description: &str) -> Json {
    schema.insert("description".to_owned(), description.into());
    schema.to_value()
}

sections! {
    Model ["entities", "reads"] {
        "version": Version = "The version of the file format.",
        "name": Text = "The model's name; the file's stem by default.",
        "about": Text = "A description.",
        "horizon": Duration = "How long the design must hold; 3y by default.",
        "entities": Named<Entity> = "The kinds of record, by name.",
        "relationships": List<Relationship> = "The ties between entities.",
        "reads": Named<Read> = "The reads, by name.",
        "writes": Named<Write> = "The writes, by name.",
        "pins": List<Pin> = "Decisions that you make yourself.",
        "targets": Named<Options> = "Options, by the name of a target.",
    }
    Entity ["fields", "count"] {
        "about": Text = "A description.",
        "table": List<Text> = "The relational table that it comes from: a name, or [schema, name].",
        "fields": Named<Either<TypeName, Field>> = "Each field's type, or its type and statistics.",
        "key": List<String> = "The fields and parents that identify a record; [id] by default.",
        "unique": List<Either<List<String>, Unique>> = "Other lists that identify a record.",
        "count": Count = "Records today.",
        "growth": Rate = "Net new records; by default, what the writes insert less what they delete.",
        "retention": Retention = "When records expire.",
        "cap": Cap = "How many records are kept.",
        "durable": bool = "With false, losing the latest writes in a failover is acceptable.",
    }
    Unique ["fields"] {
        "fields": List<String> = "The fields and parents that no two records share.",
        "where": List<String> = "It holds only among the records that meet these conditions.",
    }
    Cap ["order_by", "limit"] {
        "per": List<String> = "The fields and parents that make a group; all records are one by default.",
        "order_by": List<String> = "The record's own paths, each with `asc` or `desc`.",
        "limit": Count = "How many of the first records of each group are kept.",
    }
    Retention ["field", "keep"] {
        "field": String = "The timestamp or date from which a record's life is counted.",
        "keep": Duration = "How long it lives after that. With 0, the field is the instant at which it expires.",
        "totals": Duration = "For how much longer totals by the field's periods count a record.",
    }
    Field ["type"] {
        "type": TypeName = "The field's type.",
        "about": Text = "A description.",
        "column": Text = "The relational column that it comes from.",
        "fields": Named<Either<TypeName, Field>> = "The fields of an object.",
        "keys": List<String> = "Keys of a map that can stand in a path; those that patterns use are implied.",
        "case": Case = "Whether a string is compared without regard to letter case.",
        "default": Text = "What an insert that leaves it out stores, and what a rollout gives older records.",
        "size": ByteSize = "Average bytes of a value, or of one element.",
        "max_size": ByteSize = "Greatest bytes of a value, or of one element.",
        "items": Count = "Average elements of a collection.",
        "max_items": Count = "Greatest elements of a collection; unbounded by default.",
        "values": Either<List<Text>, BTreeMap<String, Share>> = "An enum's names, or each one's share.",
        "distinct": Count = "How many different values or elements there are.",
        "hottest": Share = "The share of records that hold the commonest value.",
        "range": [Text; 2] = "The least and greatest number, date or timestamp.",
        "scale": Scale = "A decimal's digits after the point; 2 by default.",
        "unique": bool = "No two records share a value.",
        "optional": Either<bool, Share> = "Whether a record may lack it, or the share that does.",
        "monotonic": bool = "It rises with the time of insertion.",
        "generated": bool = "This part of the key has the same value twice only when a call is sent again.",
    }
    Relationship ["kind", "from", "to"] {
        "kind": Kind = "How many records each side may have.",
        "from": String = "The parent, and its name for the children: Customer.orders.",
        "to": String = "The child, and its name for the parent: Order.customer.",
        "about": Text = "A description.",
        "table": List<Text> = "The junction table that a many-to-many comes from.",
        "columns": List<Text> = "The columns that hold the `from` key; in a junction table, then the `to` key.",
        "avg": Count = "`to` records per `from` record; for many-to-many, which requires it.",
        "max": Count = "A guaranteed bound on `to` records per `from` record.",
        "largest": Count = "An estimate of the most `to` records that one has: a count, or a percentage of all.",
        "inverse_max": Count = "As `max`, in the other direction; for many-to-many.",
        "inverse_largest": Count = "As `largest`, in the other direction; for many-to-many.",
        "optional": Either<bool, Share> = "Whether a child may have no parent, or the share that has none.",
        "owned": bool = "A child never moves to another parent, and is deleted with it.",
        "trusted": bool = "The application never names a parent that is missing or being deleted.",
    }
    Read ["from", "rate"] {
        "about": Text = "A description.",
        "from": String = "The entity whose records it returns.",
        "where": List<String> = "Conditions that all hold, such as `customer.id = :customer`.",
        "order_by": List<String> = "Paths, groups or aggregates, each with `asc` or `desc`.",
        "limit": Count = "At most this many.",
        "max_limit": Count = "The most that a call can ask for as `:limit`, in place of `limit`.",
        "optional_where": List<String> = "Conditions that each apply only if the call gives their parameters.",
        "distinct": bool = "Each different row of `select` comes once.",
        "paged": bool = "Callers ask for the next `limit` with a cursor.",
        "approximate": bool = "A call that is cut or repeated may leave these aggregates off.",
        "select": List<String> = "To-one paths; `*` and `customer.*` stand for all fields.",
        "include": BTreeMap<String, Option<Include>> = "Nested reads, by to-many relationship.",
        "aggregate": Named<String> = "By name: `count(*)`, or `sum`, `avg`, `min` or `max` of a path.",
        "group_by": List<String> = "With `aggregate`: one result for each group.",
        "rate": Rate = "Average calls.",
        "peak": Count = "The peak rate as a multiple of `rate`.",
        "hottest": Share = "The share of calls for the most popular parameter values.",
        "window": Duration = "The usual width of its time range.",
        "list_size": Count = "The usual length of an `in :list`.",
        "matches": Count = "Records that usually meet `where`, before `limit`.",
        "latency": Duration = "The budget for one call.",
        "consistency": Consistency = "Whether it sees every acknowledged write; eventual by default.",
        "staleness": Duration = "The greatest lag that an eventual read can bear.",
    }
    Include [] {
        "where": List<String> = "Conditions on the relatives.",
        "order_by": List<String> = "Paths, groups or aggregates, each with `asc` or `desc`.",
        "limit": Count = "At most this many for each record.",
        "distinct": bool = "Each different row of `select` comes once.",
        "select": List<String> = "To-one paths; `*` stands for all fields.",
        "include": BTreeMap<String, Option<Include>> = "Nested reads, by to-many relationship.",
        "aggregate": Named<String> = "By name: `count(*)`, or `sum`, `avg`, `min` or `max` of a path.",
        "group_by": List<String> = "With `aggregate`: one result for each group.",
    }
    Write ["rate"] one_of ["insert", "upsert", "update", "delete", "link", "unlink"] {
        "about": Text = "A description.",
        "insert": String = "The entity of a new record.",
        "upsert": String = "The entity of a record that is created, or else updated.",
        "update": String = "The entity whose records change.",
        "delete": String = "The entity whose records go, with what they own.",
        "link": String = "The many-to-many relationship that gains a pair: Article.tags.",
        "unlink": String = "The many-to-many relationship that loses a pair.",
        "if_absent": bool = "A taken key fails the insert, even if it is generated.",
        "set": List<String> = "Fields and parents that get the call's value, or as in `at = now()` another.",
        "may_set": List<String> = "Fields and parents that get a new value if the call gives one.",
        "add": List<String> = "Lists, sets and maps that gain elements.",
        "remove": List<String> = "Lists, sets and maps that lose elements.",
        "returning": List<String> = "What the caller learns of each changed record; `*` is all its fields.",
        "increment": List<String> = "Numbers that get an amount added.",
        "where": List<String> = "The records to update or delete; by default one, by its key.",
        "require": List<String> = "Conditions on the record's own fields and references that fail the call unless they hold.",
        "count": Count = "With `where`: the records that it usually touches.",
        "blind": bool = "The caller needn't learn whether an update or delete found a record.",
        "order_by": List<String> = "With `limit`: the record's own paths, each with `asc` or `desc`.",
        "limit": Count = "It updates or deletes only the first so many records that match.",
        "batch": Count = "The records that a usual call gives.",
        "also": List<Action> = "More actions in the same call.",
        "atomic": bool = "All its actions happen, or none does.",
        "rate": Rate = "Average calls.",
        "peak": Count = "The peak rate as a multiple of `rate`.",
        "hottest": Share = "The share of calls for the most popular record.",
        "latency": Duration = "The budget for one call.",
    }
    Action [] one_of ["insert", "update", "delete", "link", "unlink"] {
        "insert": String = "The path from the written record to new children.",
        "update": String = "The path from the written record to those that change.",
        "delete": String = "The path from the written record to those that go.",
        "link": String = "The path to a many-to-many relationship that gains pairs.",
        "unlink": String = "The path to a many-to-many relationship that loses pairs.",
        "if_absent": bool = "A taken key fails the insert, even if it is generated.",
        "set": List<String> = "Fields and parents that get the call's value, or as in `at = now()` another.",
        "may_set": List<String> = "Fields and parents that get a new value if the call gives one.",
        "add": List<String> = "Lists, sets and maps that gain elements.",
        "remove": List<String> = "Lists, sets and maps that lose elements.",
        "returning": List<String> = "What the caller learns of each changed record; `*` is all its fields.",
        "increment": List<String> = "Numbers that get an amount added.",
        "where": List<String> = "Which of the records to update or delete; all by default.",
        "require": List<String> = "Conditions on each record's own fields and references that fail the call unless they hold.",
        "count": Count = "The records that it usually touches; the average fan-out by default.",
    }
    Pin [] one_of ["embed", "reference", "copy", "never_copy"] {
        "embed": String = "Keep these relatives inside the record: Order.lines.",
        "reference": String = "Never keep these relatives inside the record.",
        "copy": String = "Copy this field into the records of `into`: Customer.name.",
        "into": String = "The entity that receives the copy.",
        "never_copy": String = "Never copy this field into another entity's records.",
    }
}

/// Declares types that only stand for a schema, which is written in place.
macro_rules! shapes {
    ($($name:ident $(<$($part:ident),*>)? = |$generator:pat_param| $schema:tt;)*) => {$(
        struct $name $(<$($part),*>(PhantomData<($($part,)*)>))?;

        impl $(<$($part: JsonSchema),*>)? JsonSchema for $name $(<$($part),*>)? {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

shapes! {
    Version = |_| {"const": 1};
    Text = |_| {"type": ["string", "number", "boolean"]};
    Scale = |_| {"type": "integer", "minimum": 0, "maximum": Decimal::MAX_SCALE};
    Kind = |_| {"enum": ["one-to-one", "one-to-many", "many-to-many"]};
    Consistency = |_| {"enum": ["strong", "eventual"]};
    Case = |_| {"enum": ["sensitive", "insensitive"]};
    Options = |_| {"type": ["object", "null"]};
    TypeName = |_| {
        "type": "string",
        "examples": [
            "bool", "int", "float", "decimal", "string", "bytes", "uuid", "timestamp", "date", "enum", "json",
            "list<string>", "set<string>", "map<string>", "object",
        ],
    };
    Either<A, B> = |generator| {"anyOf": [generator.subschema_for::<A>(), generator.subschema_for::<B>()]};
    List<T> = |generator| {
        "anyOf": [json!({"type": "array", "items": generator.subschema_for::<T>()}), generator.subschema_for::<T>()],
    };
    Named<T> = |generator| {
        "type": "object",
        "propertyNames": {"minLength": 1, "maxLength": limits::NAME_CHARS},
        "additionalProperties": generator.subschema_for::<T>(),
    };
}
