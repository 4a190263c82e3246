use serde_json::Value;

const DEEPEST: usize = 16;

/// What every speaker says, and so what a grader can quote.
pub(crate) const REPLY: &str = "That makes sense. What happens next?";

/// The plainest value that a JSON Schema allows.
pub(crate) fn instance_of(schema: &Value) -> Value {
    instance(schema, schema, DEEPEST)
}

fn instance(schema: &Value, root: &Value, depth: usize) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return Value::Null };
    let inner = |schema| instance(schema, root, depth);
    if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
        return fixed.clone();
    }
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    if let Some(chosen) = referred.or(schema["anyOf"].get(0)).or(schema["oneOf"].get(0)) {
        return inner(chosen);
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("string") => "ok".into(),
        Some("boolean") => true.into(),
        Some("integer" | "number") => {
            schema.get("maximum").or(schema.get("minimum")).cloned().unwrap_or(1.into())
        }
        Some("null") => Value::Null,
        Some("array") => {
            (0..schema["minItems"].as_u64().unwrap_or(0)).map(|_| inner(&schema["items"])).collect()
        }
        _ => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let value =
                |name: &str, schema| if name == "quote" { REPLY.into() } else { inner(schema) };
            properties.map(|(name, schema)| (name.clone(), value(name, schema))).collect()
        }
    }
}
