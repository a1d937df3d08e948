//! The structs and enums of the generated code.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::{Scope, code, described, doc};
use crate::model::{Condition, Derivation, EntityId, FieldId, Model, Path, Test};
use crate::value::Type;

/// What the generated code names without a path.
const RESERVED: &[&str] =
    &["Client", "Err", "From", "None", "Ok", "Option", "Result", "S", "Self", "Some", "String", "Vec"];

/// One field of a struct.
#[derive(Clone)]
pub(super) struct Member {
    /// What the runtime calls it: a path, a parameter, a column or a label.
    pub(super) name: String,
    /// What tells it from another of the same name.
    pub(super) kind: &'static str,
    pub(super) ty: TokenStream,
    pub(super) doc: TokenStream,
}

/// A declared struct, with the identifier of each of its members.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) name: Ident,
    pub(super) fields: Vec<Ident>,
}

/// The items so far.
pub(super) struct Types<'m> {
    pub(super) model: &'m Model,
    pub(super) items: Vec<TokenStream>,
    names: Scope,
    enums: BTreeMap<FieldId, Ident>,
    records: BTreeMap<EntityId, Declared>,
}

impl<'m> Types<'m> {
    /// Declares the records and enums, which so get the first choice of names.
    pub(super) fn new(model: &'m Model) -> Self {
        let mut names = Scope::pascal(RESERVED);
        let entities: Vec<Ident> = model.entities().map(|(_, entity)| names.take(&entity.name, "record")).collect();
        let mut types = Self { model, items: Vec::new(), names, enums: BTreeMap::new(), records: BTreeMap::new() };
        let enums = model
            .fields()
            .filter(|(_, field)| *field.ty.element().unwrap_or(&field.ty) == Type::Enum && field.derivation.is_none());
        enums.for_each(|(id, _)| types.declare_enum(id));
        for ((id, entity), name) in model.entities().zip(entities) {
            let members: Vec<Member> = model.stated_paths(id).iter().map(|path| types.stored(path)).collect();
            let about = described(entity.about.as_deref(), &format!("A record of {}.", code(&entity.name)));
            let declared = types.declare_named(name, &about, &members);
            types.records.insert(id, declared);
        }
        types
    }

    /// The struct of an entity's records, whose fields are its [`Model::stated_paths`].
    pub(super) fn record(&self, entity: EntityId) -> &Declared {
        &self.records[&entity]
    }

    /// Rust's type for `ty`. Its enums are those of `field`, or text if there is none.
    pub(super) fn of(&self, ty: &Type, field: Option<FieldId>, is_optional: bool) -> TokenStream {
        let field = field.map(|field| self.model[field].derivation.as_ref().map_or(field, Derivation::source));
        let element = |ty| self.of(ty, field, false);
        let present = match ty {
            Type::Bool => quote!(bool),
            Type::Int => quote!(i64),
            Type::Float => quote!(f64),
            Type::Decimal { .. } => quote!(rt::Decimal),
            Type::String | Type::Json => quote!(String),
            Type::Enum => field.and_then(|field| self.enums.get(&field)).map_or(quote!(String), |name| quote!(#name)),
            Type::Bytes => quote!(Vec<u8>),
            Type::Uuid => quote!(rt::Uuid),
            Type::Timestamp => quote!(rt::Timestamp),
            Type::Date => quote!(rt::Date),
            Type::List(ty) | Type::Set(ty) => {
                let element = element(ty);
                quote!(Vec<#element>)
            }
            Type::Map(ty) => {
                let element = element(ty);
                quote!(::std::collections::BTreeMap<String, #element>)
            }
        };
        if is_optional { quote!(Option<#present>) } else { present }
    }

    /// A member that holds the value of `path`.
    pub(super) fn valued(&self, path: &Path, is_optional: bool) -> Member {
        let (name, field) = (self.model.spell(path), &self.model[path.field]);
        let doc = described(field.about.as_deref(), &code(&name));
        Member { name, kind: "value", ty: self.of(&field.ty, Some(path.field), is_optional), doc }
    }

    /// A member for a field or reference that a write stores.
    pub(super) fn stored(&self, path: &Path) -> Member {
        let model = self.model;
        self.valued(path, path.hops.first().map_or(model[path.field].optional, |hop| model[hop.relationship].optional))
    }

    /// A member for each `:parameter`, in the order of their names. Those that `is_optional` admits can be left out.
    pub(super) fn parameters<'c>(
        &self,
        conditions: impl IntoIterator<Item = &'c Condition>,
        is_optional: impl Fn(&String) -> bool,
    ) -> Vec<Member> {
        let mut uses: BTreeMap<&String, Vec<&Condition>> = BTreeMap::new();
        for condition in conditions {
            condition.parameters().for_each(|name| uses.entry(name).or_default().push(condition));
        }
        let member = |(name, uses): (&String, Vec<&Condition>)| {
            let field = uses[0].term.path.field;
            let is_whole_value = |used: &&Condition| {
                used.term.path.field == field && !matches!(used.test, Test::StartsWith(_) | Test::HasSubstring(_))
            };
            let ty = self.of(
                &self.model.operand_type(uses[0]),
                uses.iter().all(is_whole_value).then_some(field),
                is_optional(name),
            );
            let doc = doc(&format!("For {}.", code(&self.model.spell_condition(uses[0]))));
            Member { name: name.clone(), kind: "parameter", ty, doc }
        };
        uses.into_iter().map(member).collect()
    }

    /// Declares a struct, with `kind` after its name if that is taken.
    pub(super) fn declare(&mut self, (name, kind): (&str, &str), about: &str, members: &[Member]) -> Declared {
        let name = self.names.take(name, kind);
        self.declare_named(name, &doc(about), members)
    }

    fn declare_named(&mut self, name: Ident, about: &TokenStream, members: &[Member]) -> Declared {
        let mut scope = Scope::snake(&[]);
        let fields: Vec<Ident> = members.iter().map(|member| scope.take(&member.name, member.kind)).collect();
        let (docs, types) = (members.iter().map(|member| &member.doc), members.iter().map(|member| &member.ty));
        self.items.push(quote! {
            #about
            #[derive(Clone, Debug, PartialEq, rt::serde::Serialize, rt::serde::Deserialize)]
            #[serde(crate = "::nosql_model::runtime::serde")]
            pub struct #name { #(#docs pub #fields: #types,)* }
        });
        Declared { name, fields }
    }

    /// Lets a struct be read from a row. A member of the kind `totals` is the one row of an include.
    pub(super) fn make_readable(&mut self, Declared { name, fields }: &Declared, members: &[Member]) {
        let values = Vec::from_iter(members.iter().map(|Member { name, kind, .. }| match *kind {
            "totals" => quote!(fields.take_only(#name)?),
            _ => quote!(fields.take(#name)?),
        }));
        let binding = if members.is_empty() { quote!(_) } else { quote!(mut fields) };
        self.items.push(quote! {
            impl rt::FromValue for #name {
                fn from_value(value: rt::Value) -> Result<Self, rt::ValueError> {
                    let #binding: rt::Fields = rt::FromValue::from_value(value)?;
                    Ok(Self { #(#fields: #values,)* })
                }

                fn from_row(columns: &rt::Columns, row: Vec<rt::Value>) -> Result<Self, rt::ValueError> {
                    let #binding = rt::Fields::of_row(columns, row);
                    Ok(Self { #(#fields: #values,)* })
                }
            }
        });
    }

    fn declare_enum(&mut self, id: FieldId) {
        let (field, spelt) = (&self.model[id], self.model.spell_field(id));
        let (name, mut scope) = (self.names.take(&spelt, "value"), Scope::pascal(&["Self"]));
        let texts: Vec<&String> = field.values.iter().map(|(text, _)| text).collect();
        let variants: Vec<Ident> = texts.iter().map(|text| scope.take(text, "value")).collect();
        let docs = texts.iter().map(|text| doc(&code(&format!("'{text}'"))));
        let about = described(field.about.as_deref(), &format!("The values of {}.", code(&spelt)));
        let expected = format!("a value of {spelt}");
        self.items.push(quote! {
            #about
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            #[derive(rt::serde::Serialize, rt::serde::Deserialize)]
            #[serde(crate = "::nosql_model::runtime::serde")]
            pub enum #name { #(#docs #[serde(rename = #texts)] #variants,)* }

            impl rt::ToValue for #name {
                fn to_value(&self) -> rt::Value {
                    rt::Value::from(match self { #(Self::#variants => #texts,)* })
                }
            }

            impl rt::FromValue for #name {
                fn from_value(value: rt::Value) -> Result<Self, rt::ValueError> {
                    match <String as rt::FromValue>::from_value(value)?.as_str() {
                        #(#texts => Ok(Self::#variants),)*
                        other => Err(rt::ValueError::new(rt::Value::from(other), #expected)),
                    }
                }
            }
        });
        self.enums.insert(id, name);
    }
}
