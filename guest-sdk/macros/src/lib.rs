//! The macros of `stepwell-sdk`. This crate is its plumbing: depend on that one, which documents them with examples.

mod event;
mod options;
mod step;

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn event(arguments: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item(item, Default::default(), |item| event::expand(arguments.into(), item))
}

#[proc_macro_attribute]
pub fn data(arguments: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item(item, Default::default(), |item| {
        syn::parse::<syn::parse::Nothing>(arguments)?;
        Ok(event::with_derives(&syn::parse2(item)?, &proc_macro2::TokenStream::new()))
    })
}

#[proc_macro_attribute]
pub fn step(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let stand_in = step::stand_in(item.clone().into());
    keeping_item(item, stand_in, |item| step::expand(arguments.into(), item))
}

/// Keeps the item, and a stand-in for what would have been generated, beside a macro error, so that its users do not add errors of their own.
fn keeping_item(
    item: TokenStream,
    stand_in: proc_macro2::TokenStream,
    expand: impl FnOnce(proc_macro2::TokenStream) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    expand(item.clone())
        .unwrap_or_else(|error| error.into_compile_error().into_iter().chain(item).chain(stand_in).collect())
        .into()
}
