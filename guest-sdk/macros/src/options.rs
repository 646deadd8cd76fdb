//! Parses the arguments of `#[step(…)]` and `#[event(…)]`.

use proc_macro2::TokenStream;
use serde_json::{Map, Value};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::{Ident, Lit, LitInt, LitStr, Path, Token, Type, parse_quote};

#[derive(Default)]
pub struct StepOptions {
    /// What the host reads as the step's `options`.
    pub host: Map<String, Value>,
    pub sends: Vec<Type>,
    pub awaits: Vec<Type>,
}

impl StepOptions {
    pub fn parse(arguments: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|meta| options.add(&meta)).parse2(arguments)?;
        Ok(options)
    }

    fn add(&mut self, meta: &ParseNestedMeta) -> syn::Result<()> {
        let key = key(meta)?;
        let value = match key.as_str() {
            "sends" => return list(meta).map(|kinds| self.sends.extend::<Vec<Type>>(kinds)),
            "awaits" => return list(meta).map(|kinds| self.awaits.extend::<Vec<Type>>(kinds)),
            "asks" => {
                self.sends.push(parse_quote!(::stepwell_sdk::InputRequiredEvent));
                self.awaits.push(parse_quote!(::stepwell_sdk::HumanResponseEvent));
                return Ok(());
            }
            "workers" | "take" | "max_recoveries" => count(meta)?,
            "exclusive" => true.into(),
            "catches" | "skip_checks" => list::<Ident>(meta)?.iter().map(|name| name.unraw().to_string()).collect(),
            "resources" | "mounts" => strings(meta)?,
            "retry" => table(meta, retry_option)?,
            "limits" => table(meta, |_, meta| literal(meta))?,
            _ => {
                return Err(meta.error(
                    "unknown step option; expected `workers`, `exclusive`, `retry`, `take`, `sends`, `awaits`, `asks`, \
                     `catches`, `max_recoveries`, `skip_checks`, `limits`, `resources` or `mounts`",
                ));
            }
        };
        match self.host.insert(key, value) {
            Some(_) => Err(meta.error("this option is given twice")),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct EventOptions {
    pub role: Option<Ident>,
    pub kind: Option<LitStr>,
    pub by_id: bool,
    pub answers: Vec<Path>,
    pub extends: Vec<Path>,
}

impl EventOptions {
    pub fn parse(arguments: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|meta| options.add(&meta)).parse2(arguments)?;
        Ok(options)
    }

    fn add(&mut self, meta: &ParseNestedMeta) -> syn::Result<()> {
        match key(meta)?.as_str() {
            "start" | "stop" | "request" | "response" if self.role.is_some() => {
                return Err(meta.error("an event has one role"));
            }
            "start" | "stop" | "request" | "response" => self.role = meta.path.get_ident().cloned(),
            "kind" => self.kind = Some(meta.value()?.parse()?),
            "by_id" => self.by_id = true,
            "answers" => self.answers = list(meta)?,
            "extends" => self.extends = list(meta)?,
            _ => {
                return Err(meta.error(
                    "unknown event option; expected `start`, `stop`, `request`, `response`, `kind`, `by_id`, \
                     `answers` or `extends`",
                ));
            }
        }
        Ok(())
    }
}

fn retry_option(key: &str, meta: &ParseNestedMeta) -> syn::Result<Value> {
    match key {
        "attempts" => count(meta),
        "factor" | "jitter" => literal(meta),
        "on" => strings(meta),
        "delay" | "max_delay" | "within" => {
            let text: LitStr = meta.value()?.parse()?;
            match humantime::parse_duration(&text.value()) {
                Ok(_) => Ok(text.value().into()),
                Err(_) => Err(syn::Error::new(text.span(), "expected a duration, such as \"500ms\" or \"2s\"")),
            }
        }
        _ => Err(meta.error(
            "unknown retry option; expected `attempts`, `delay`, `factor`, `max_delay`, `jitter`, `within` or `on`",
        )),
    }
}

fn key(meta: &ParseNestedMeta) -> syn::Result<String> {
    Ok(meta.path.require_ident()?.to_string())
}

fn table(meta: &ParseNestedMeta, entry: impl Fn(&str, &ParseNestedMeta) -> syn::Result<Value>) -> syn::Result<Value> {
    if !meta.input.peek(syn::token::Paren) {
        return Err(meta.error("this takes a list, as in `retry(attempts = 3)` or `limits(fuel = 1_000_000)`"));
    }
    let mut table = Map::new();
    meta.parse_nested_meta(|meta| {
        let key = key(&meta)?;
        let value = entry(&key, &meta)?;
        table.insert(key, value);
        Ok(())
    })?;
    Ok(table.into())
}

fn list<T: Parse>(meta: &ParseNestedMeta) -> syn::Result<Vec<T>> {
    let content;
    syn::parenthesized!(content in meta.input);
    Ok(content.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}

fn strings(meta: &ParseNestedMeta) -> syn::Result<Value> {
    Ok(list::<LitStr>(meta)?.iter().map(LitStr::value).collect())
}

fn count(meta: &ParseNestedMeta) -> syn::Result<Value> {
    let number: LitInt = meta.value()?.parse()?;
    match number.base10_parse::<u32>()? {
        0 => Err(syn::Error::new(number.span(), "expected a number above 0")),
        count => Ok(count.into()),
    }
}

fn literal(meta: &ParseNestedMeta) -> syn::Result<Value> {
    match meta.value()?.parse()? {
        Lit::Str(text) => Ok(text.value().into()),
        Lit::Int(number) => Ok(number.base10_parse::<u64>()?.into()),
        Lit::Float(number) => Ok(number.base10_parse::<f64>()?.into()),
        other => Err(syn::Error::new(other.span(), "expected a number or a string")),
    }
}
