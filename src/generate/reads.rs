//! A read's parameters, rows and function.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::names::{Scope, code, described, doc};
use super::types::{Member, Types};
use crate::model::{Comparison, Condition, Disjunction, Function, LIMIT, Model, Path, Query, Read, Test};
use crate::value::Type;

pub(super) fn method(types: &mut Types<'_>, functions: &mut Scope, read: &Read) -> TokenStream {
    let (name, query, function) = (&read.name, &read.query, functions.take(&read.name, "read"));
    let parameters = parameters(types, read);
    let (mut arguments, mut call) = (Vec::new(), quote!(rt::Call::new()));
    if !parameters.is_empty() {
        let declared = types.declare((name, "parameters"), &format!("The parameters of {}.", code(name)), &parameters);
        let (ty, fields, names) = (declared.name, declared.fields, parameters.iter().map(|member| &member.name));
        arguments.push(quote!(parameters: &#ty));
        call = quote!(#call #(.parameter(#names, rt::ToValue::to_value(&parameters.#fields)))*);
    }
    let row = row(types, name, query);
    let (result, body) = if read.paged {
        arguments.push(quote!(after: Option<rt::Cursor>));
        (quote!(rt::Page<#row>), quote!(self.0.read(#name, &call.after(after)).await))
    } else if is_one_total(query) {
        (quote!(#row), quote!(self.0.get(#name, &call).await))
    } else if (query.limit == Some(1) && read.max_limit.is_none()) || names_one(types.model, query) {
        (quote!(Option<#row>), quote!(self.0.find(#name, &call).await))
    } else {
        (quote!(Vec<#row>), quote!(Ok(self.0.read(#name, &call).await?.records)))
    };
    let about = described(read.about.as_deref(), &format!("The read {}.", code(name)));
    quote! {
        #about
        pub async fn #function(&self, #(#arguments),*) -> Result<#result, rt::ExecutionError> {
            let call = #call;
            #body
        }
    }
}

fn parameters(types: &Types<'_>, read: &Read) -> Vec<Member> {
    let levels = read.query.nested();
    let is_optional = |name: &String| {
        let mut needed = levels.iter().flat_map(|query| {
            let demanded = query.disjunctions.iter().filter(|item| !item.is_optional);
            query.conditions.iter().chain(demanded.flat_map(Disjunction::tests))
        });
        needed.all(|condition| condition.parameters().all(|used| used != name))
    };
    let mut members = types.parameters(levels.iter().flat_map(|query| query.tests()), is_optional);
    members.extend(read.max_limit.map(|most| Member {
        name: LIMIT.to_owned(),
        kind: "parameter",
        ty: quote!(Option<i64>),
        doc: doc(&format!("How many rows to return, up to {most}.")),
    }));
    members
}

fn is_one_total(query: &Query) -> bool {
    !query.aggregates.is_empty() && query.group_by.is_empty()
}

fn names_one(model: &Model, query: &Query) -> bool {
    let is_given = |path: &Path| {
        query.conditions.iter().any(|Condition { term, test, .. }| {
            model.unfolded(&term.path) == model.unfolded(path)
                && term.truncate.is_none()
                && matches!(test, Test::Compare(Comparison::Equal, _))
        })
    };
    let mut identities = std::iter::once(&model[query.entity].key).chain(&model[query.entity].unique);
    identities.any(|paths| paths.iter().all(is_given))
}

fn row(types: &mut Types<'_>, name: &str, query: &Query) -> Ident {
    let model = types.model;
    let mut members: Vec<Member> = query.select.iter().map(|path| types.valued(path, model.can_lack(path))).collect();
    for term in &query.group_by {
        let (name, member) = (model.spell_term(term), types.valued(&term.path, model.can_lack(&term.path)));
        members.push(Member { doc: doc(&code(&name)), name, ..member });
    }
    for aggregate in query.shown_aggregates() {
        let ty = match (&aggregate.function, aggregate.function.path()) {
            (_, None) => types.of(&Type::Int, None, false),
            (Function::Avg(_), _) => types.of(&Type::Float, None, true),
            (_, Some(path)) => types.valued(path, true).ty,
        };
        let doc = doc(&code(&model.spell_function(&aggregate.function)));
        members.push(Member { name: aggregate.name.clone(), kind: "aggregate", ty, doc });
    }
    for include in &query.includes {
        let route = model.spell_route(&include.route);
        let nested = row(types, &format!("{name}.{route}"), &include.query);
        let (kind, ty) =
            if is_one_total(&include.query) { ("totals", quote!(#nested)) } else { ("rows", quote!(Vec<#nested>)) };
        members.push(Member { doc: doc(&code(&route)), name: route, kind, ty });
    }
    let declared = types.declare((&format!("{name} row"), "type"), &format!("A row of {}.", code(name)), &members);
    types.make_readable(&declared, &members);
    declared.name
}
