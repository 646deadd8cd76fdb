//! The macros of `stepwell-sdk`, which re-exports and documents them.

mod event;
mod options;
mod step;

use proc_macro::TokenStream;

/// Makes a struct an event, or an enum of events a choice between them.
#[proc_macro_attribute]
pub fn event(arguments: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item(item, Default::default(), |item| event::expand(arguments.into(), item))
}

/// Lets a struct or an enum be a field of an event, a state value or a resource's argument.
#[proc_macro_attribute]
pub fn data(arguments: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item(item, Default::default(), |item| {
        syn::parse::<syn::parse::Nothing>(arguments)?;
        Ok(event::with_derives(&syn::parse2(item)?, &proc_macro2::TokenStream::new()))
    })
}

/// Makes a function a step, wired by its signature.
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
