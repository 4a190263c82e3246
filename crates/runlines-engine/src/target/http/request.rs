//! Filling in the request of an `http` target. Values stay text wherever they go.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, Url};
use runlines_core::env::Env;
use runlines_core::suite::HttpTarget;
use runlines_core::text::map_strings;
use runlines_core::text::text_of;
use serde_json::Value;

use crate::target::reply_json::at_path;

const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The target's request with `${NAME}` filled in. That is done once, before any message is, so a
/// message cannot name a variable.
pub(super) struct Template {
    pub(super) method: Method,
    url: String,
    headers: Vec<(String, String)>,
    body: Option<Value>,
    on_connect: Vec<Value>,
}

impl Template {
    pub(super) fn new(target: &HttpTarget, env: &Env) -> Result<Self, String> {
        let expand = |text: &str| env.expand(text).map_err(|error| error.to_string());
        let headers = target.headers.iter().map(|(name, value)| Ok((name.clone(), expand(value)?)));
        let method = target.method.to_uppercase().parse();
        let expand_json = |json| env.expand_json(json).map_err(|error| error.to_string());
        Ok(Self {
            method: method.map_err(|_| format!("{:?} is not an HTTP method", target.method))?,
            url: expand(&target.url)?,
            headers: headers.collect::<Result<_, String>>()?,
            body: target.body.as_ref().map(expand_json).transpose()?,
            on_connect: target.on_connect.iter().map(expand_json).collect::<Result<_, _>>()?,
        })
    }

    /// With its placeholders still in it.
    pub(super) fn address(&self) -> &str {
        &self.url
    }

    pub(super) fn url(&self, values: &Value) -> Result<Url, String> {
        let url =
            fill(&self.url, values, |text| utf8_percent_encode(&text, URL_ESCAPED).to_string())?;
        url.parse().map_err(|error| format!("its `url` is not an address: {error}"))
    }

    pub(super) fn with_headers(
        &self,
        mut request: RequestBuilder,
        values: &Value,
    ) -> Result<RequestBuilder, String> {
        for (name, value) in &self.headers {
            let value = fill(value, values, |text| text.replace(char::is_control, " "))?;
            // A session id that the server has not given out yet is not sent.
            if !value.is_empty() {
                request = request.header(name, value.into_bytes());
            }
        }
        Ok(request)
    }

    pub(super) fn body(&self, values: &Value) -> Result<Option<Value>, String> {
        self.body.as_ref().map(|body| filled(body, values)).transpose()
    }

    pub(super) fn on_connect(&self, values: &Value) -> Result<Vec<Value>, String> {
        self.on_connect.iter().map(|message| filled(message, values)).collect()
    }
}

pub(super) fn with_json(
    request: RequestBuilder,
    body: &Value,
    target: &HttpTarget,
) -> RequestBuilder {
    match target.has_header(CONTENT_TYPE.as_str()) {
        true => request.body(body.to_string()),
        false => request.header(CONTENT_TYPE, "application/json").body(body.to_string()),
    }
}

/// Lays `over` over `under`, member by member.
pub(super) fn merge(under: &mut Value, over: Value) {
    match (under, over) {
        (under @ Value::Object(_), Value::Object(members)) => {
            members.into_iter().for_each(|(key, member)| merge(&mut under[key], member));
        }
        (under, over) => *under = over,
    }
}

pub(super) fn filled(template: &Value, values: &Value) -> Result<Value, String> {
    map_strings(template, &|text| match placeholder(text) {
        // A string that is one placeholder takes the value's type: a list stays a list.
        Some(("", name, "")) => value_of(name, values).cloned(),
        _ => fill(text, values, |text| text).map(Value::from),
    })
}

fn fill(
    mut template: &str,
    values: &Value,
    escape: fn(String) -> String,
) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, name, after)) = placeholder(template) {
        let value = value_of(name, values)?;
        filled.extend([
            before,
            &escape(if value.is_null() { String::new() } else { text_of(value) }),
        ]);
        template = after;
    }
    Ok(filled + template)
}

fn placeholder(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("{{")?;
    let (name, after) = rest.split_once("}}")?;
    Some((before, name.trim(), after))
}

fn value_of<'a>(name: &str, values: &'a Value) -> Result<&'a Value, String> {
    at_path(values, name).ok_or_else(|| {
        format!(
            "{{{{ {name} }}}} has no value; there are message, messages, session_id, trial, case, \
             scratch and vars.NAME"
        )
    })
}
