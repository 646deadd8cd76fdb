//! A request's path and query, with errors in the API's form.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::problem::{Problem, Reply};

const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// The one name or id in a route's path.
pub struct Segment(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|refusal| Problem::bad(refusal.body_text()))?.0))
    }
}

/// Pairs with an empty value are left out, because the client sends those for "no filter".
pub struct Params(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let pairs = axum::extract::Query::<Vec<(String, String)>>::try_from_uri(&parts.uri);
        let mut pairs = pairs.map_err(|refusal| Problem::bad(refusal.body_text()))?.0;
        pairs.retain(|(_, value)| !value.is_empty());
        Ok(Self(pairs))
    }
}

impl Params {
    pub fn all(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone()).collect()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn number(&self, name: &str) -> Reply<Option<u64>> {
        self.text(name)
            .map(str::parse)
            .transpose()
            .map_err(|_| Problem::bad(format_args!("`{name}` must be a whole number")))
    }

    pub fn flag(&self, name: &str, default: bool) -> Reply<bool> {
        let flag = self.text(name).map_or(Ok(default), |text| text.to_ascii_lowercase().parse());
        flag.map_err(|_| Problem::bad(format_args!("`{name}` must be `true` or `false`")))
    }

    pub fn limit(&self) -> Reply<usize> {
        match self.number("limit")?.map_or(USUAL_PAGE, |limit| limit as usize) {
            limit @ 1..=LARGEST_PAGE => Ok(limit),
            _ => Err(Problem::bad(format_args!("`limit` must be from 1 to {LARGEST_PAGE}"))),
        }
    }
}
