use serde_json::Value;

/// A tool's result as the text that a model is shown.
pub(super) fn result_text(result: &Value) -> String {
    let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut pieces: Vec<String> = blocks.iter().map(block_text).collect();
    // Servers usually repeat the structured result as text.
    if !blocks.iter().any(|block| block["type"] == "text") && !result["structuredContent"].is_null()
    {
        pieces.push(result["structuredContent"].to_string());
    }
    pieces.join("\n")
}

fn block_text(block: &Value) -> String {
    let body = block.get("resource").unwrap_or(block);
    if let Some(text) = body["text"].as_str() {
        return text.to_owned();
    }
    let facts = [&block["type"], &body["uri"], &body["mimeType"]];
    format!("[{}]", facts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_kind_of_block_shows_and_no_base64_does() {
        let content = json!([
            {"type": "image", "data": "AAAA", "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "a://1", "text": "inside"}},
            {"type": "resource", "resource": {"uri": "a://2", "blob": "AAAA"}},
            {"type": "resource_link", "uri": "a://3"},
        ]);
        let text = result_text(&json!({"content": content, "structuredContent": [1]}));
        assert_eq!(text, "[image image/png]\ninside\n[resource a://2]\n[resource_link a://3]\n[1]");
        let repeated = json!({"content": [{"type": "text", "text": "1"}], "structuredContent": 1});
        assert_eq!(result_text(&repeated), "1");
    }
}
