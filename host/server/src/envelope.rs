//! Events as `llama-agents-client` wraps them. Values stay the text that was given, so numbers lose nothing.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use stepwell::{Json, KindOutline, Outline, Request, Role, kinds};

use crate::problem::{Problem, Reply};

pub type Fields = IndexMap<String, Json>;

/// Where the client keeps the fields that an event's class does not declare.
const EXTRAS: &str = "_data";
const OWN_TO_THE_CLIENT: [&str; 4] = [kinds::START, kinds::STOP, kinds::INPUT_REQUIRED, kinds::HUMAN_RESPONSE];

#[derive(Serialize)]
pub struct Envelope {
    value: Fields,
    pub qualified_name: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    types: Option<Vec<String>>,
    /// Ours: all that is known of the request that this event asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<Request>,
}

/// Nearest first, with the client's class for its role.
pub fn ancestors(name: &str, kind: Option<&KindOutline>) -> Vec<String> {
    let of_role = kind.and_then(|kind| match kind.role {
        Role::Start => Some(kinds::START),
        Role::Stop => Some(kinds::STOP),
        Role::Request => Some(kinds::INPUT_REQUIRED),
        Role::Response => Some(kinds::HUMAN_RESPONSE),
        Role::Plain => None,
    });
    let mut all: Vec<_> = kind.iter().flat_map(|kind| &kind.extends).map(ToString::to_string).collect();
    all.extend(of_role.filter(|base| *base != name && !all.iter().any(|known| known == base)).map(String::from));
    all
}

impl Envelope {
    pub fn of(outline: &Outline, kind: &str, payload: &Json) -> Self {
        Self::with_fields(outline, kind, payload.parse().unwrap_or_default())
    }

    /// The stop event of a run with this `result`.
    pub fn of_result(outline: &Outline, result: &Json) -> Self {
        match &*outline.stop {
            kinds::STOP => Self::with_fields(outline, kinds::STOP, [("result".into(), result.clone())].into()),
            kind => Self::of(outline, kind, result),
        }
    }

    /// Its prompt, with the `request_id` that an answer can name it by.
    pub fn of_request(outline: &Outline, request: Request) -> Self {
        let mut fields: Fields = request.payload.as_ref().and_then(|payload| payload.parse().ok()).unwrap_or_default();
        fields.insert("request_id".into(), json!(request.id).into());
        let kind = request.kind.as_deref().unwrap_or(kinds::INPUT_REQUIRED);
        let mut envelope = Self::with_fields(outline, kind, fields);
        if kind != kinds::INPUT_REQUIRED && envelope.types.is_none() {
            envelope.types = Some(vec![kinds::INPUT_REQUIRED.into()]);
        }
        Self { request: Some(request), ..envelope }
    }

    /// One of the client's own events about a run.
    pub fn about_run(kind: &str, base: &str, value: Value) -> Self {
        let value = Json::from(value).parse().unwrap_or_default();
        Self {
            value,
            qualified_name: Some(format!("workflows.events.{kind}")),
            kind: kind.into(),
            types: Some(vec![base.into()]),
            request: None,
        }
    }

    fn with_fields(outline: &Outline, name: &str, fields: Fields) -> Self {
        let (kind, is_clients) = (outline.kinds.get(name), OWN_TO_THE_CLIENT.contains(&name));
        let declared = kind.and_then(|kind| kind.schema.as_ref()?["properties"].as_object());
        let is_declared = |(field, _): &(String, Json)| match name {
            kinds::STOP => field == "result",
            _ => !is_clients && declared.is_none_or(|declared| declared.contains_key(field)),
        };
        let is_null_result =
            |(field, value): &(String, Json)| name == kinds::STOP && field == "result" && value.as_str() == "null";
        let (mut value, extras): (Fields, Fields) =
            fields.into_iter().filter(|field| !is_null_result(field)).partition(is_declared);
        value.extend(Json::new(&extras).ok().filter(|_| !extras.is_empty()).map(|extras| (EXTRAS.into(), extras)));
        let qualified_name = is_clients.then(|| format!("workflows.events.{name}"));
        let types = Some(ancestors(name, kind)).filter(|types| !types.is_empty());
        Self { value, qualified_name, kind: name.into(), types, request: None }
    }
}

/// An event from a client.
pub struct Incoming {
    /// `None` if it came as bare fields.
    pub kind: Option<String>,
    pub fields: Fields,
}

impl Incoming {
    /// An envelope names a type and has nothing but its own keys, so bare fields may include one called `value`.
    pub fn read(json: &Json) -> Reply<Self> {
        let object = |text: &str| {
            serde_json::from_str::<Fields>(text).map_err(|_| Problem::bad("an event must be a JSON object"))
        };
        let mut fields = object(&json.parse::<String>().unwrap_or_else(|_| json.to_string()))?;
        let name = |key| fields.get(key)?.parse::<String>().ok();
        let kind = name("type").or_else(|| Some(name("qualified_name")?.rsplit('.').next()?.into()));
        let value =
            fields.get("value").or(fields.get("data")).filter(|value| value.is_object() || value.as_str() == "null");
        let is_envelope =
            fields.keys().all(|key| ["type", "qualified_name", "value", "data", "types", "request"].contains(&&**key))
                && (value.is_some() || fields.contains_key("type") && fields.contains_key("qualified_name"));
        let kind = kind.filter(|_| is_envelope);
        if kind.is_some() {
            fields = value
                .filter(|value| value.is_object())
                .map(|value| object(value.as_str()))
                .transpose()?
                .unwrap_or_default();
        }
        if let Some(extras) = fields.shift_remove(EXTRAS) {
            fields.extend(object(extras.as_str())?);
        }
        Ok(Self { kind, fields })
    }
}
