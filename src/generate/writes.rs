//! A write's input and function. [`Call`](crate::call::Call) says what each kind of action takes.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::{Scope, code, described, doc};
use super::types::{Member, Types};
use crate::model::{Action, Change, Hop, KeyPart, Path, Write};

/// A member of an input, and how it goes into a call.
enum Part {
    Value(Member),
    Parameter(Member),
    /// A whole record, with the name and identifier of each of its values.
    Record(Member, Vec<(String, Ident)>),
    /// The entries of an `also` action: several, or one.
    Also(Member, bool),
}

impl Part {
    fn member(&self) -> &Member {
        let (Part::Value(member) | Part::Parameter(member) | Part::Record(member, _) | Part::Also(member, _)) = self;
        member
    }
}

pub(super) fn method(types: &mut Types<'_>, functions: &mut Scope, write: &Write) -> TokenStream {
    let (name, main, function) = (&write.name, &write.action, functions.take(&write.name, "write"));
    // An update's entries each have their own `require` parameters; all others are given once.
    let has_own = |action: &Action| !action.label.is_empty() && matches!(action.change, Change::Update { .. });
    let shared = write
        .actions()
        .flat_map(|action| action.conditions.iter().chain(action.require.iter().filter(move |_| !has_own(action))));
    let shared = types.parameters(shared);

    let mut parts = match main.change {
        Change::Insert { .. } => vec![record(types, main)],
        _ if write.creation.is_some() => vec![record(types, main)],
        _ => key(types, main, main.conditions.is_empty(), false).chain(changes(types, main)).map(Part::Value).collect(),
    };
    parts.extend(shared.iter().cloned().map(Part::Parameter));
    for action in &write.also {
        parts.extend(also(types, write, action, &shared));
    }
    let (argument, call) = match &parts[..] {
        [] => (quote!(), quote!(rt::Call::new())),
        [Part::Record(Member { ty, .. }, values)] => {
            let values =
                values.iter().map(|(name, field)| quote!(.value(#name, rt::ToValue::to_value(&record.#field))));
            (quote!(record: &#ty), quote!(rt::Call::new() #(#values)*))
        }
        _ => {
            let ty = input(types, name, &format!("The input of {}.", code(name)), &parts);
            (quote!(input: &#ty), quote!(input.call()))
        }
    };
    let ours = match name.strip_prefix("load ") {
        Some(loaded) => format!("Stores one {}, for loading data.", code(loaded)),
        None => format!("The write {}.", code(name)),
    };
    let about = described(write.about.as_deref(), &ours);
    quote! {
        #about
        pub async fn #function(&self, #argument) -> Result<rt::Outcome, rt::ExecutionError> {
            let call = #call;
            self.0.write(#name, &call).await
        }
    }
}

fn record(types: &Types<'_>, action: &Action) -> Part {
    let (model, declared) = (types.model, types.record(action.entity));
    let names = model.record_paths(action.entity).into_iter().map(|path| model.spell(&path));
    let (name, ty) = (model[action.entity].name.clone(), &declared.name);
    let member = Member { name, kind: "record", ty: quote!(#ty), doc: doc("The new record.") };
    Part::Record(member, names.zip(declared.fields.iter().cloned()).collect())
}

fn key(types: &Types<'_>, action: &Action, is_wanted: bool, is_optional: bool) -> std::vec::IntoIter<Member> {
    let paths = types.model[action.entity].key.iter().filter(|_| is_wanted);
    paths.map(|path| types.valued(path, is_optional)).collect::<Vec<_>>().into_iter()
}

/// The new values and increments of an update, or the far key of a link.
fn changes(types: &Types<'_>, action: &Action) -> Vec<Member> {
    let model = types.model;
    match &action.change {
        Change::Update { set, increment } => {
            let paths = set.iter().flat_map(|part| match part {
                KeyPart::Field(field) => vec![Path::own(*field)],
                KeyPart::Reference(hop) => model.reference(*hop),
            });
            let amounts = increment.iter().map(|field| {
                let member = types.valued(&Path::own(*field), false);
                Member { doc: doc(&format!("What is added to {}.", code(&member.name))), ..member }
            });
            paths.map(|path| types.stored(&path)).chain(amounts).collect()
        }
        Change::Link(hop) | Change::Unlink(hop) => {
            model.reference(*hop).iter().map(|path| types.valued(path, false)).collect()
        }
        _ => Vec::new(),
    }
}

/// `None` for an action that takes nothing.
fn also(types: &mut Types<'_>, write: &Write, action: &Action, shared: &[Member]) -> Option<Part> {
    let model = types.model;
    let reaches_one =
        |route: &[Hop]| write.action.conditions.is_empty() && !route.iter().any(|hop| model.is_many(*hop));
    let (values, is_many, about): (Vec<Member>, _, _) = match &action.change {
        Change::Insert { .. } => {
            let (last, before) = action.route.split_last()?;
            let parent = model.reference(last.reversed());
            let own = model.record_paths(action.entity).into_iter().filter(|path| !parent.contains(path));
            let named = parent.iter().filter(|_| !reaches_one(before)).map(|path| types.valued(path, false));
            (named.chain(own.map(|path| types.stored(&path))).collect(), true, "One for each new record.")
        }
        Change::Update { .. } => {
            let is_many = !reaches_one(&action.route);
            let about = match is_many {
                true => "Each record that is reached takes the entry with its key, or else the one with none.",
                false => "The change to the record that is reached.",
            };
            (key(types, action, is_many, true).chain(changes(types, action)).collect(), is_many, about)
        }
        Change::Link(_) | Change::Unlink(_) => {
            let near = key(types, action, !reaches_one(&action.route), false);
            (near.chain(changes(types, action)).collect(), true, "One for each pair.")
        }
        _ => return None,
    };
    let mut own = types.parameters(&action.require);
    own.retain(|parameter| shared.iter().all(|given| given.name != parameter.name));
    let parts: Vec<Part> = values.into_iter().map(Part::Value).chain(own.into_iter().map(Part::Parameter)).collect();
    let (label, name) = (&action.label, &write.name);
    let entry =
        input(types, &format!("{name} {label}"), &format!("An entry of {} in {}.", code(label), code(name)), &parts);
    let ty = if is_many { quote!(Vec<#entry>) } else { quote!(#entry) };
    Some(Part::Also(Member { name: label.clone(), kind: "entries", ty, doc: doc(about) }, is_many))
}

/// Declares a struct whose `call` method makes a call of its parts.
fn input(types: &mut Types<'_>, name: &str, about: &str, parts: &[Part]) -> Ident {
    let members: Vec<Member> = parts.iter().map(|part| part.member().clone()).collect();
    let declared = types.declare((name, "input"), about, &members);
    let settings = parts.iter().zip(&declared.fields).map(|(part, field)| {
        let name = &part.member().name;
        match part {
            Part::Value(_) => quote!(.value(#name, rt::ToValue::to_value(&self.#field))),
            Part::Parameter(_) => quote!(.parameter(#name, rt::ToValue::to_value(&self.#field))),
            Part::Record(_, values) => {
                let (names, inner): (Vec<_>, Vec<_>) = values.iter().cloned().unzip();
                quote!(#(.value(#names, rt::ToValue::to_value(&self.#field.#inner)))*)
            }
            Part::Also(_, true) => quote!(.also_each(#name, self.#field.iter().map(|entry| entry.call()))),
            Part::Also(_, false) => quote!(.also(#name, self.#field.call())),
        }
    });
    let name = &declared.name;
    types.items.push(quote! {
        impl #name {
            fn call(&self) -> rt::Call {
                rt::Call::new() #(#settings)*
            }
        }
    });
    declared.name
}
