//! The operator's own schemas for the start and stop kinds.
//!
//! Every payload is checked against them. At load, only the fields that one side needs and the other never mentions
//! are compared: whether one whole schema implies another cannot be decided in general.

use serde_json::Value;

use super::{Fault, Graph, Required};
use crate::schema::Schema;
use crate::text::list;

pub fn impose(graph: &mut Graph, Required { start, stop }: Required, faults: &mut Vec<Fault>) {
    for (end, name, source) in [("start", graph.start.clone(), start), ("stop", graph.stop.clone(), stop)] {
        let (Some(source), Some(kind)) = (source, graph.kinds.get_mut(&name)) else { continue };
        let own = kind.schema().unwrap_or(&Value::Null);
        let (missing, verdict) = match end {
            "start" => (unmentioned(own, &source), "needs fields that the required start schema does not have"),
            _ => (unmentioned(&source, own), "lacks fields that the required stop schema needs"),
        };
        if !missing.is_empty() {
            let message = format!("`{name}` {verdict}: {}", list(missing));
            faults.push(Fault::new("required", message, "Change the event to fit the schema"));
        }
        match Schema::new(source, &mut 0) {
            Ok(schema) => kind.required = Some(schema),
            Err(reason) => {
                faults.push(Fault::new(
                    "required",
                    format!("the required {end} schema is refused: {reason}"),
                    "Mend it",
                ));
            }
        }
    }
}

/// The fields that `reader` requires, and that `writer` does not list although it lists its fields.
fn unmentioned(reader: &Value, writer: &Value) -> Vec<String> {
    let is_open = writer.get("additionalProperties").is_some_and(|more| more != false);
    let Some(listed) = writer.get("properties").filter(|_| !is_open) else { return Vec::new() };
    let required = reader["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    required.filter(|field| listed.get(field).is_none()).map(String::from).collect()
}
