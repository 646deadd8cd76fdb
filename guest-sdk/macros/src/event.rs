//! Generates what `#[event]` and `#[data]` add to a type.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DataEnum, DeriveInput, Fields, Ident, Meta, Path, Token, Type, parse_quote};

use crate::options::EventOptions;

pub fn expand(arguments: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    if !item.generics.params.is_empty() {
        return Err(syn::Error::new_spanned(&item.generics, "an event cannot be generic: its name is its kind"));
    }
    match &item.data {
        Data::Struct(data) if matches!(data.fields, Fields::Named(_)) => {
            single(&EventOptions::parse(arguments)?, &item, &data.fields)
        }
        Data::Enum(_) if !arguments.is_empty() => {
            Err(syn::Error::new_spanned(arguments, "options go on the events themselves, not on a choice of them"))
        }
        Data::Enum(data) => choice(&item, data),
        _ => Err(syn::Error::new(
            item.ident.span(),
            format!("an event is a JSON object, so its fields need names; with none, write `{} {{}}`", item.ident),
        )),
    }
}

/// The item with the derives that let it cross the boundary, and then `attributes`.
pub fn with_derives(item: &DeriveInput, attributes: &TokenStream) -> TokenStream {
    let wanted: [Path; 5] = [
        parse_quote!(::core::fmt::Debug),
        parse_quote!(::core::clone::Clone),
        parse_quote!(::stepwell_sdk::serde::Serialize),
        parse_quote!(::stepwell_sdk::serde::Deserialize),
        parse_quote!(::stepwell_sdk::schemars::JsonSchema),
    ];
    let missing = wanted.iter().filter(|path| !mentions(&item.attrs, "derive", &last_name(path)));
    let mut item = item.clone();
    item.attrs.extend::<Vec<Attribute>>(parse_quote! {
        #[derive(#(#missing),*)]
        #[serde(crate = "::stepwell_sdk::serde")]
        #[schemars(crate = "::stepwell_sdk::schemars")]
        #attributes
    });
    // A helper attribute such as `#[serde(…)]` must follow the derive that introduces it.
    item.attrs.sort_by_key(|attribute| !attribute.path().is_ident("derive"));
    item.into_token_stream()
}

fn single(options: &EventOptions, item: &DeriveInput, fields: &Fields) -> syn::Result<TokenStream> {
    let EventOptions { by_id, answers, extends, .. } = options;
    let name = &item.ident;
    let kind = options.kind.as_ref().map_or_else(|| name.unraw().to_string(), syn::LitStr::value);
    let role = match options.role.as_ref().map(Ident::to_string).as_deref().unwrap_or(&kind) {
        "start" | "StartEvent" => "Start",
        "stop" | "StopEvent" => "Stop",
        "request" | "InputRequiredEvent" => "Request",
        "response" | "HumanResponseEvent" => "Response",
        _ => "Plain",
    };
    if role != "Request" && (*by_id || !answers.is_empty()) {
        return Err(syn::Error::new(name.span(), "only a `request` event takes `by_id` and `answers`"));
    }
    // People type the start event, and a misspelt optional field must not pass unnoticed.
    let closed = role == "Start"
        && !mentions(&item.attrs, "serde", "deny_unknown_fields")
        && !fields.iter().any(|field| mentions(&field.attrs, "serde", "flatten"));
    let item = with_derives(item, &closed.then(|| quote!(#[serde(deny_unknown_fields)])).into_token_stream());
    let role = Ident::new(role, Span::call_site());
    Ok(quote! {
        #item

        impl ::stepwell_sdk::Event for #name {
            const KIND: &'static str = #kind;
            const ROLE: ::stepwell_sdk::Role = ::stepwell_sdk::Role::#role;
            const BY_ID: bool = #by_id;
            const ANSWERS: &'static [&'static str] = &[#(<#answers as ::stepwell_sdk::Event>::KIND),*];
            const EXTENDS: &'static [&'static str] = &[#(<#extends as ::stepwell_sdk::Event>::KIND),*];
        }
    })
}

fn choice(item: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let name = &item.ident;
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let types = data.variants.iter().map(|variant| match &variant.fields {
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => Ok(&fields.unnamed[0].ty),
        _ => Err(syn::Error::new_spanned(
            variant,
            "each variant of a choice holds one event, as in `Retry(Retry)`; for an enum that is a field, use `#[data]`",
        )),
    });
    let types = types.collect::<syn::Result<Vec<_>>>()?;
    let private = quote!(::stepwell_sdk::private);
    let fans_out = types.iter().any(|ty| matches!(ty, Type::Path(ty) if last_name(&ty.path) == "Vec"));
    let implementation = if fans_out {
        quote! {
            impl ::stepwell_sdk::Output for #name {
                fn declare(wiring: &mut #private::Wiring) {
                    #(<#types as ::stepwell_sdk::Output>::declare(wiring);)*
                }
                fn encode(self) -> #private::Result<#private::RawOutput> {
                    match self { #(Self::#variants(output) => ::stepwell_sdk::Output::encode(output),)* }
                }
            }
        }
    } else {
        quote! {
            impl ::stepwell_sdk::Events for #name {
                fn kinds(kinds: &mut ::std::vec::Vec<#private::Kind>) {
                    #(<#types as ::stepwell_sdk::Events>::kinds(kinds);)*
                }
                fn from_raw(raw: &#private::RawEvent) -> ::core::option::Option<#private::Result<Self>> {
                    ::core::option::Option::None
                        #(.or_else(|| <#types as ::stepwell_sdk::Events>::from_raw(raw)
                            .map(|event| event.map(Self::#variants))))*
                }
                fn to_raw(&self) -> #private::Result<#private::RawEvent> {
                    match self { #(Self::#variants(event) => ::stepwell_sdk::Events::to_raw(event),)* }
                }
            }
        }
    };
    let missing = [quote!(Debug), quote!(Clone)];
    let missing = missing.iter().filter(|name| !mentions(&item.attrs, "derive", &name.to_string()));
    Ok(quote! {
        #[derive(#(#missing),*)]
        #item
        #implementation
        #(impl ::core::convert::From<#types> for #name {
            fn from(inner: #types) -> Self { Self::#variants(inner) }
        })*
    })
}

/// Whether one of `attributes` is `#[list(…, name, …)]`.
fn mentions(attributes: &[Attribute], list: &str, name: &str) -> bool {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident(list));
    lists
        .filter_map(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok())
        .flatten()
        .any(|entry| last_name(entry.path()) == name)
}

pub fn last_name(path: &Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}
