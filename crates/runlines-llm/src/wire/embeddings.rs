use serde::Deserialize;
use serde_json::Value;

use super::json::{parse, refuse_error};
use super::reader::check_size;
use crate::failure::Failure;

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    data: Vec<Entry>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Entry {
    index: Option<usize>,
    embedding: Vec<f32>,
}

pub(crate) fn read_embeddings(body: &[u8], count: usize) -> Result<Vec<Vec<f32>>, Failure> {
    check_size(body.len() as u64)?;
    let Body { mut data, error } = parse(body)?;
    refuse_error(error)?;
    if data.len() != count {
        return Err(Failure::malformed(format!("{} vectors for {count} texts", data.len())));
    }
    data.sort_by_key(|entry| entry.index.unwrap_or(0));
    Ok(data.into_iter().map(|entry| entry.embedding).collect())
}
