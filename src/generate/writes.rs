//! A write's input and function. [`Call`](crate::call::Call) says what each kind of action takes.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::{Scope, code, described, doc};
use super::types::{Member, Types};
use crate::model::{Action, Change, Hop, Path, Setting, Write};
use crate::value::Type;

/// A member of an input, and how it goes into a call.
enum Part {
    Value(Member),
    /// A value that is only sent if there is one.
    Maybe(Member),
    Parameter(Member),
    /// A whole record, with the name and identifier of each of its values.
    Record(Member, Vec<(String, Ident)>),
    /// The entries of an `also` action: several, or one.
    Also(Member, bool),
}

impl Part {
    fn member(&self) -> &Member {
        let (Part::Value(member)
        | Part::Maybe(member)
        | Part::Parameter(member)
        | Part::Record(member, _)
        | Part::Also(member, _)) = self;
        member
    }
}

pub(super) fn method(types: &mut Types<'_>, functions: &mut Scope, write: &Write) -> TokenStream {
    let (name, main, function) = (&write.name, &write.action, functions.take(&write.name, "write"));
    // An update's entries each have their own `require` parameters; all others are given once.
    let has_own = |action: &Action| !action.label.is_empty() && matches!(action.change, Change::Update { .. });
    let shared = write
        .actions()
        .flat_map(|action| action.where_tests().chain(action.require_tests().filter(move |_| !has_own(action))));
    let shared = types.parameters(shared, |_| false);

    let is_whole = matches!(main.change, Change::Insert { .. }) || write.creation.is_some();
    let mut parts = match is_whole {
        true if main.settings.values().all(|setting| *setting == Setting::Derived) => vec![record(types, main)],
        true => settings(types, main, &types.model.stated_paths(main.entity)),
        false => key(types, main, main.is_by_key(), false).chain(changes(types, main)).collect(),
    };
    parts.extend(shared.iter().cloned().map(Part::Parameter));
    for action in &write.also {
        parts.extend(also(types, write, action, &shared));
    }
    let (argument, ty, call) = match &parts[..] {
        [] if write.batch.is_none() => (quote!(), None, quote!(rt::Call::new())),
        [Part::Record(Member { ty, .. }, values)] => {
            let values =
                values.iter().map(|(name, field)| quote!(.value(#name, rt::ToValue::to_value(&record.#field))));
            (quote!(record), Some(ty.clone()), quote!(rt::Call::new() #(#values)*))
        }
        _ => {
            let ty = input(types, name, &format!("The input of {}.", code(name)), &parts);
            (quote!(input), Some(quote!(#ty)), quote!(input.call()))
        }
    };
    let ours = match name.strip_prefix("load ") {
        Some(loaded) => format!("Stores one {}, for loading data.", code(loaded)),
        None => format!("The write {}.", code(name)),
    };
    let (about, receipt) = (described(write.about.as_deref(), &ours), receipt(types, write));
    if write.batch.is_some() {
        return quote! {
         #about
         pub async fn #function(&self, batch: &[#ty]) -> Result<Vec<Result<#receipt, rt::ExecutionError>>, rt::ExecutionError> {
          let calls: Vec<rt::Call> = batch.iter().map(|#argument| #call).collect();
          self.0.batch(#name, &calls).await
         }
        };
    }
    let tells_more = main.limit.is_some() || write.actions().any(|action| !action.returning.is_empty());
    let (result, method) = if tells_more { (receipt, quote!(apply)) } else { (quote!(rt::Outcome), quote!(write)) };
    let argument = ty.map(|ty| quote!(#argument: &#ty));
    quote! {
     #about
     pub async fn #function(&self, #argument) -> Result<#result, rt::ExecutionError> {
      let call = #call;
      self.0.#method(#name, &call).await
     }
    }
}

fn receipt(types: &mut Types<'_>, Write { name, action, .. }: &Write) -> TokenStream {
    let members = Vec::from_iter(action.returning.iter().map(|path| types.valued(path, types.model.can_lack(path))));
    if members.is_empty() {
        return quote!(rt::Receipt);
    }
    let about = format!("What {} returns of a record.", code(name));
    let declared = types.declare((&format!("{name} row"), "type"), &about, &members);
    types.make_readable(&declared, &members);
    let row = declared.name;
    quote!(rt::Receipt<#row>)
}

fn record(types: &Types<'_>, action: &Action) -> Part {
    let (model, declared) = (types.model, types.record(action.entity));
    let names = model.stated_paths(action.entity).into_iter().map(|path| model.spell(&path));
    let (name, ty) = (model[action.entity].name.clone(), &declared.name);
    let member = Member { name, kind: "record", ty: quote!(#ty), doc: doc("The new record.") };
    Part::Record(member, names.zip(declared.fields.iter().cloned()).collect())
}

fn key(types: &Types<'_>, action: &Action, is_wanted: bool, is_optional: bool) -> std::vec::IntoIter<Part> {
    let paths = types.model[action.entity].key.iter().filter(|_| is_wanted);
    paths.map(|path| Part::Value(types.valued(path, is_optional))).collect::<Vec<_>>().into_iter()
}

/// What a call gives for these paths of an action's record.
fn settings(types: &Types<'_>, action: &Action, paths: &[Path]) -> Vec<Part> {
    let parts = |path: &Path| {
        let member = types.stored(path);
        let (name, ty) = (code(&member.name), &member.ty);
        match *action.setting(path.first_part()) {
            Setting::Given => vec![Part::Value(member)],
            Setting::IfGiven => {
                let doc = doc(&format!("The new {name}. With `None`, it is left alone."));
                vec![Part::Maybe(Member { ty: quote!(Option<#ty>), doc, ..member })]
            }
            Setting::Elements { adds, removes } => {
                let whole = types.valued(path, false).ty;
                let is_map = matches!(types.model[path.field].ty, Type::Map(_));
                let edit = |verb: &str, ty: TokenStream, about: String| {
                    Part::Value(Member { name: format!("{verb} {}", member.name), kind: "value", ty, doc: doc(&about) })
                };
                let added = adds.then(|| edit("add", whole.clone(), format!("What is added to {name}.")));
                let removed = removes.then(|| {
                    edit(
                        "remove",
                        if is_map { quote!(Vec<String>) } else { whole },
                        format!("What is removed from {name}."),
                    )
                });
                added.into_iter().chain(removed).collect()
            }
            _ => Vec::new(),
        }
    };
    paths.iter().flat_map(parts).collect()
}

/// The new values and increments of an update, or the far key of a link.
fn changes(types: &Types<'_>, action: &Action) -> Vec<Part> {
    let model = types.model;
    match &action.change {
        Change::Update { set, increment } => {
            let paths = Vec::from_iter(set.iter().flat_map(|part| model.part_paths(*part)));
            let amounts = increment.iter().map(|field| {
                let member = types.valued(&Path::own(*field), false);
                Part::Value(Member { doc: doc(&format!("What is added to {}.", code(&member.name))), ..member })
            });
            settings(types, action, &paths).into_iter().chain(amounts).collect()
        }
        Change::Link(hop) | Change::Unlink(hop) => {
            model.reference(*hop).iter().map(|path| Part::Value(types.valued(path, false))).collect()
        }
        _ => Vec::new(),
    }
}

/// `None` for an action that takes nothing.
fn also(types: &mut Types<'_>, write: &Write, action: &Action, shared: &[Member]) -> Option<Part> {
    let model = types.model;
    let reaches_one = |route: &[Hop]| write.action.is_by_key() && !route.iter().any(|hop| model.is_many(*hop));
    let (values, is_many, about): (Vec<Part>, _, _) = match &action.change {
        Change::Insert { .. } => {
            let (last, before) = action.route.split_last()?;
            let parent = model.reference(last.reversed());
            let own =
                Vec::from_iter(model.stated_paths(action.entity).into_iter().filter(|path| !parent.contains(path)));
            let named =
                parent.iter().filter(|_| !reaches_one(before)).map(|path| Part::Value(types.valued(path, false)));
            (named.chain(settings(types, action, &own)).collect(), true, "One for each new record.")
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
    let mut own = types.parameters(action.require_tests(), |_| false);
    own.retain(|parameter| shared.iter().all(|given| given.name != parameter.name));
    let parts: Vec<Part> = values.into_iter().chain(own.into_iter().map(Part::Parameter)).collect();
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
            Part::Maybe(_) => quote!(.maybe(#name, self.#field.as_ref().map(rt::ToValue::to_value))),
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
