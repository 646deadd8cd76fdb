//! Generates what `#[step]` adds to a function: a type of the same name that describes and calls it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprLit, FnArg, ItemFn, Lit, ReturnType, Signature, Type};

use crate::event::last_name;
use crate::options::StepOptions;

pub fn expand(arguments: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let function: ItemFn = syn::parse2(item)?;
    let StepOptions { host, sends, awaits } = StepOptions::parse(arguments)?;
    let parameters = parameters(&function.sig)?;
    let inputs: Vec<_> = parameters.iter().flatten().collect();
    let private = quote!(::stepwell_sdk::private);

    let (trigger, take) = match inputs.as_slice() {
        [] => return Err(syn::Error::new(function.sig.paren_token.span.join(), "a step takes at least one event")),
        [input] => (quote_spanned!(input.span()=> wiring.takes::<#input>();), quote!(all)),
        _ => (inputs.iter().map(|ty| quote_spanned!(ty.span()=> wiring.joins::<#ty>();)).collect(), quote!(next)),
    };
    let arguments = parameters.iter().map(|parameter| match parameter {
        Some(ty) => quote_spanned!(ty.span()=> __stepwell_inputs.#take::<#ty>()?),
        None => quote!(__stepwell_context),
    });
    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    let gives = quote_spanned!(output.span()=> <#output as ::stepwell_sdk::Output>);

    let (visibility, ident) = (&function.vis, &function.sig.ident);
    let (name, doc) = (ident.unraw().to_string(), doc(&function.attrs));
    let options = serde_json::Value::from(host).to_string();
    Ok(quote! {
        #function

        // A braced struct lives in the type namespace only, so `use` brings in both it and the function.
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility struct #ident {}

        impl #private::Step for #ident {
            const NAME: &'static str = #name;
            const DOC: &'static str = #doc;
            const OPTIONS: &'static str = #options;

            fn wire(wiring: &mut #private::Wiring) {
                #trigger
                #gives::declare(wiring);
                #(wiring.sends::<#sends>();)*
                #(wiring.awaits::<#awaits>();)*
            }

            // These names hide no step. `self::` would not find one that is inside a function.
            fn stepwell_enter_step(
                __stepwell_context: &mut ::stepwell_sdk::Context,
                __stepwell_inputs: &mut #private::Inputs,
            ) -> #private::Result<#private::RawOutput> {
                #gives::encode(#ident(#(#arguments),*))
            }
        }
    })
}

/// Lets `export_steps!` name a step that is at fault.
pub fn stand_in(item: TokenStream) -> TokenStream {
    let Ok(ItemFn { vis, sig: Signature { ident, .. }, .. }) = syn::parse2(item) else { return TokenStream::new() };
    quote! {
        #[allow(non_camel_case_types)]
        #vis type #ident = ::stepwell_sdk::private::Faulty;
    }
}

/// The type of each event parameter, and `None` for the context.
fn parameters(signature: &Signature) -> syn::Result<Vec<Option<&Type>>> {
    if let Some(keyword) = signature.asyncness {
        return Err(syn::Error::new(keyword.span, "a step is not `async`: the host suspends it while it waits"));
    }
    if !signature.generics.params.is_empty() {
        return Err(syn::Error::new_spanned(&signature.generics, "a step cannot be generic: its types are its wiring"));
    }
    let is_context = |ty: &Type| matches!(ty, Type::Path(ty) if last_name(&ty.path) == "Context");
    let parameters = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(_) => Err(syn::Error::new_spanned(input, "a step is a free function, with no `self`")),
        FnArg::Typed(parameter) => match &*parameter.ty {
            Type::Reference(reference) if is_context(&reference.elem) => Ok(None),
            ty @ Type::Reference(_) => Err(syn::Error::new_spanned(ty, "a step takes its events by value")),
            ty if is_context(ty) => Err(syn::Error::new_spanned(ty, "take the context as `&mut Context`")),
            ty => Ok(Some(ty)),
        },
    });
    parameters.collect()
}

fn doc(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = comments.filter_map(|comment| match &comment.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}
