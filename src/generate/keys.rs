//! A struct for the key of each structure that is no index.

use quote::quote;

use super::names::{code, doc};
use super::types::{Member, Types};
use crate::structure::{Column, Schema, Source};

pub(super) fn declare(types: &mut Types<'_>, schema: &Schema) {
    for (_, structure) in schema.structures().filter(|(_, structure)| structure.base.is_none()) {
        let (name, shape) = (&structure.name, &structure.shape);
        let members: Vec<Member> = shape.given_key().map(|at| member(types, &shape.columns[at])).collect();
        let about = format!("The key of a row of {}, for a deployment's `build_key` and `parse_key`.", code(name));
        let declared = types.declare((&format!("{name} key"), "type"), &about, &members);
        types.make_readable(&declared, &members);
        let (ty, fields, columns) = (declared.name, declared.fields, members.iter().map(|member| &member.name));
        types.items.push(quote! {
            impl rt::ToValue for #ty {
                fn to_value(&self) -> rt::Value {
                    rt::Value::Map([#((#columns.to_owned(), rt::ToValue::to_value(&self.#fields))),*].into())
                }
            }

            impl rt::StoredKey for #ty {
                const STRUCTURE: &'static str = #name;
            }
        });
    }
}

fn member(types: &Types<'_>, column: &Column) -> Member {
    let field = match &column.source {
        Source::Term(term) => Some(term.path.field),
        Source::Element(path) => Some(path.field),
        _ => None,
    };
    let ty = types.of(&column.ty, field, column.nullable);
    Member { name: column.name.clone(), kind: "part", ty, doc: doc(&code(&column.name)) }
}
