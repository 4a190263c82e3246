use std::time::Duration;

use reqwest::header::HeaderMap;
use runlines_agent::{Tool, ToolError};
use runlines_core::ToolSpec;
use runlines_core::text::text_of;
use serde_json::{Value, json};

use super::Peer;
use super::content::result_text;
use super::dialect::mirror;
use crate::rpc::{Request, RpcError};

const MAX_PAGES: usize = 1000;
/// How often a server may ask for the same call again.
const MAX_ROUNDS: usize = 10;

/// A tool under the name that its server knows.
#[derive(Clone, Debug)]
pub(crate) struct RemoteTool(pub(crate) Tool);

impl RemoteTool {
    fn read(listing: &Value) -> Result<Self, RpcError> {
        let nameless = || RpcError::Other("it lists a tool without a name".into());
        let name = listing["name"].as_str().filter(|name| !name.is_empty()).ok_or_else(nameless)?;
        let description = listing["description"].as_str().or(listing["title"].as_str());
        let mut parameters = listing["inputSchema"].as_object().cloned().unwrap_or_default();
        // Providers refuse a schema without these.
        parameters.entry("type").or_insert("object".into());
        parameters.entry("properties").or_insert(json!({}));
        let (name, description) = (name.to_owned(), description.unwrap_or_default().to_owned());
        let seconds = listing["_meta"]["runlines/timeoutSeconds"].as_f64();
        Ok(Self(Tool {
            spec: ToolSpec { name, description, parameters: parameters.into() },
            read_only: listing["annotations"]["readOnlyHint"] == true,
            timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        }))
    }
}

impl Peer {
    pub(crate) async fn list_tools(&self) -> Result<Vec<RemoteTool>, RpcError> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = match self.request(Request::new("tools/list", params)).await {
                Err(RpcError::Answered { code: -32601, .. }) if !self.has_tools => break,
                page => page?,
            };
            for listing in page["tools"].as_array().into_iter().flatten() {
                tools.push(RemoteTool::read(listing)?);
            }
            match &page["nextCursor"] {
                Value::Null => return Ok(tools),
                cursor => params = json!({"cursor": cursor}),
            }
        }
        match self.has_tools {
            true => Err(RpcError::Other(format!("its list of tools runs past {MAX_PAGES} pages"))),
            false => Ok(tools),
        }
    }

    /// The inner error is the tool's own.
    pub(crate) async fn call_tool(
        &self,
        RemoteTool(tool): &RemoteTool,
        arguments: &Value,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Result<String, ToolError>, RpcError> {
        let mut params = json!({"name": tool.spec.name, "arguments": arguments});
        for _ in 0..MAX_ROUNDS {
            let mut request = Request::new("tools/call", params.clone());
            request.progress = Some(progress);
            if self.is_stateless() {
                mirror_arguments(&mut request.headers, &tool.spec.parameters, arguments);
            }
            let result = self.request(request).await?;
            if result["resultType"] != "input_required" {
                let text = result_text(&result);
                return Ok(if result["isError"] == true { Err(ToolError(text)) } else { Ok(text) });
            }
            if result["inputRequests"].as_object().is_some_and(|asked| !asked.is_empty()) {
                break;
            }
            params["requestState"] = result["requestState"].clone();
        }
        Err(RpcError::Other("the tool asks for more input, which runlines cannot give".into()))
    }
}

fn mirror_arguments(headers: &mut HeaderMap, schema: &Value, value: &Value) {
    if let Some(name) = schema["x-mcp-header"].as_str()
        && matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_))
    {
        mirror(headers, &format!("mcp-param-{name}"), &text_of(value));
    }
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        mirror_arguments(headers, schema, &value[name]);
    }
}
