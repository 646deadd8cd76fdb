//! JSON Schemas that guests supply, checked in bounded time and with no contact with the outside.

mod cost;
mod excerpt;
mod explain;
mod pattern;

use std::fmt;
use std::sync::OnceLock;

use jsonschema::PatternOptions;
use jsonschema::json::JsonText;
use serde_json::Value;

use self::excerpt::Excerpt;
use crate::Json;
use crate::json::VALUE_WEIGHT;
use crate::state::Touched;
use crate::text::excerpt;

/// The most subschema visits that one check may cost: about a second.
const MOST_WORK: u64 = 200_000_000;
/// The most readings of a byte that one check may cost: a few seconds.
const MOST_READING: u64 = 1 << 32;
/// In all the schemas of one component. Each may compile to a megabyte.
const MOST_PATTERNS: usize = 100;
/// Several times what the validator takes, even unoptimised. Only the part that is used costs memory.
const STACK_PER_LEVEL: usize = 32 << 10;
/// How deep the parser lets a pattern nest.
const PATTERN_LEVELS: u64 = 250;

type Validator = jsonschema::Validator<JsonText>;

/// A JSON Schema that nobody has to trust, for a resource that is given one by a step.
///
/// It may refer only to itself, and one that would be too costly to check is refused.
///
/// ```
/// # use stepwell_core::Schema;
/// use serde_json::json;
///
/// let schema = Schema::compile(json!({ "required": ["port"] }))?;
/// assert!(schema.check(&json!({ "port": 80 }).into()).is_ok());
/// assert!(schema.check(&json!({}).into()).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Schema {
    pub(crate) source: Value,
    cost: cost::Cost,
    /// The cost of a byte if every pattern is as bad as one can be.
    per_byte_at_worst: u64,
    /// The same for the patterns that it has, worked out when a value is first large enough for that to matter.
    per_byte: OnceLock<u64>,
    validator: Validator,
    /// Made when a value first does not fit.
    explainer: OnceLock<Option<Validator>>,
}

/// Why a schema is refused, or why a value does not fit one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(String);

impl Schema {
    /// Reads a schema.
    pub fn compile(source: Value) -> Result<Self, SchemaError> {
        Self::new(source, &mut 0).map_err(SchemaError)
    }

    /// Checks a value. The error says which field does not fit, and how.
    pub fn check(&self, json: &Json) -> Result<(), SchemaError> {
        self.fit(json).map_err(SchemaError)
    }

    /// `patterns` counts those in the schemas of the same author.
    pub(crate) fn new(source: Value, patterns: &mut usize) -> Result<Self, String> {
        let cost = cost::measure(&source)?;
        *patterns += cost.patterns;
        if cost.patterns > 0 && *patterns > MOST_PATTERNS {
            return Err(format!("with it there are more than {MOST_PATTERNS} patterns"));
        }
        Ok(Self {
            validator: compile(&source, cost.nesting)?,
            per_byte_at_worst: cost::per_byte(&source, |_| pattern::MOST_COST),
            per_byte: OnceLock::new(),
            explainer: OnceLock::new(),
            source,
            cost,
        })
    }

    pub(crate) fn fit(&self, json: &Json) -> Result<(), String> {
        if self.cost.width * json.size() > MOST_WORK && self.cost.width * json.shape().values > MOST_WORK {
            return Err("it has too many values to check against a schema with this many alternatives".into());
        }
        if let Some(most) = self.most_bytes_below(json.size()) {
            return Err(format!(
                "it has {} bytes, and the schema's patterns and other rules for text can be checked on at most \
                 {most}. Use fewer or simpler ones, and begin each pattern with `^`",
                json.size()
            ));
        }
        let document = JsonText::parse(json.as_str().as_bytes()).map_err(|error| error.to_string())?;
        let levels = self.cost.in_place.map_or(self.cost.nesting, |in_place| in_place * (json.shape().depth + 1));
        if with_stack(levels, || self.validator.is_valid(document.root())) {
            return Ok(());
        }
        let explainer =
            self.explainer.get_or_init(|| compile(&explain::shield(&self.source), 4 * self.cost.nesting).ok());
        let reason = with_stack(4 * levels, || {
            let error = explainer.as_ref()?.validate(document.root()).err()?;
            Some(explain::explain(&error, &self.source, json))
        });
        Err(reason.unwrap_or("it has something that the schema does not allow".into()))
    }

    /// Whether a value of this `weight`, which fitted before it was `touched`, is sure to pass [`Self::check`].
    pub(crate) fn still_fits(&self, value: &Value, weight: u64, touched: &Touched) -> bool {
        // One that may be too large for `check` is left to it. An empty list counts as two values there, and a byte of
        // text may be written as six.
        let (values, size) = (2 * weight / VALUE_WEIGHT, 6 * weight);
        let excerpt = Excerpt { root: &self.source, schema: &self.source, value, touched: Some(touched) };
        self.cost.width * values <= MOST_WORK
            && self.most_bytes_below(size).is_none()
            && Json::new(&excerpt).is_ok_and(|excerpt| self.fit(&excerpt).is_ok())
    }

    /// The most bytes that can be checked, if that is fewer than `size`.
    fn most_bytes_below(&self, size: u64) -> Option<u64> {
        let measure = || with_stack(PATTERN_LEVELS, || cost::per_byte(&self.source, pattern::cost));
        let most = || MOST_READING / self.per_byte.get_or_init(measure).max(&1);
        (self.per_byte_at_worst.saturating_mul(size) > MOST_READING).then(most).filter(|&most| most < size)
    }
}

fn compile(schema: &Value, nesting: u64) -> Result<Validator, String> {
    // This engine never backtracks, so a pattern's time is linear in the text.
    let patterns = PatternOptions::regex().size_limit(pattern::LARGEST);
    let options = jsonschema::options_for::<JsonText>().offline().with_pattern_options(patterns);
    with_stack(nesting, || options.build(schema).map_err(|error| excerpt(&error.to_string(), 300)))
}

/// Gives work that recurses through many `levels` of subschemas a stack of its own.
fn with_stack<T>(levels: u64, work: impl FnOnce() -> T) -> T {
    if levels <= 16 { work() } else { stacker::grow((1 << 20) + levels as usize * STACK_PER_LEVEL, work) }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
