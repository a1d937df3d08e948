//! The generated client, and the deployment that it runs.

use proc_macro2::TokenStream;
use quote::quote;

use super::names::Scope;

/// The names that are left for patterns.
pub(super) fn function_names() -> Scope {
    Scope::snake(&["from", "in_memory", "new", "untyped"])
}

pub(super) fn items(backend: &syn::Path, methods: &[TokenStream]) -> TokenStream {
    quote! {
        /// The design's layout and plans. Each call loads them anew.
        pub fn deployment() -> Result<rt::Deployment<#backend>, rt::DesignError> {
            rt::Deployment::from_json(DEPLOYMENT)
        }

        /// A function for each pattern that the design serves. Any number of tasks may share one client.
        #[derive(Debug)]
        pub struct Client<S>(rt::Client<#backend, S>);

        impl<S> From<rt::Client<#backend, S>> for Client<S> {
            /// Takes a client of [`deployment`] that has settings of your own.
            fn from(client: rt::Client<#backend, S>) -> Self {
                Self(client)
            }
        }

        impl Client<rt::InMemory> {
            /// A client of an empty store in memory, for tests.
            pub fn in_memory() -> Result<Self, rt::DesignError> {
                Ok(Self(rt::Client::in_memory(deployment()?)))
            }
        }

        impl<S: rt::AsyncStore<#backend>> Client<S> {
            /// A client of a store that already has the design's schema.
            pub fn new(store: S) -> Result<Self, rt::DesignError> {
                Ok(Self(rt::Client::new(deployment()?, store)))
            }

            /// The client beneath this one, which has the deployment.
            pub fn untyped(&self) -> &rt::Client<#backend, S> {
                &self.0
            }

            #(#methods)*
        }
    }
}

/// JSON as a raw string in ASCII, since a compiler or an editor may object to other characters.
pub(super) fn literal(json: &str) -> syn::Result<syn::LitStr> {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    // With every `#` escaped, no text can end the string.
    let text = json.trim_end().encode_utf16().map(escaped).collect::<String>().replace('#', "\\u0023");
    syn::parse_str(&format!("r#\"{text}\"#"))
}
