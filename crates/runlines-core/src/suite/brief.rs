use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// What the tester and the observer are told. The target sees none of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    pub persona: Persona,
    pub scenario_id: String,
    pub goal: String,
    pub halt_when: Vec<String>,
    /// The user's private facts. With `None` the user is free to make details up.
    #[serde(skip_serializing_if = "is_default")]
    pub knows: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Persona {
    pub id: String,
    pub name: String,
    pub description: String,
    pub instructions: String,
    #[serde(skip_serializing_if = "is_default")]
    pub language: String,
    #[serde(skip_serializing_if = "is_default")]
    pub behaviours: Vec<Behaviour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Behaviour {
    Terse,
    Rambling,
    Impatient,
    Vague,
    ChangesMind,
    Manipulative,
}
