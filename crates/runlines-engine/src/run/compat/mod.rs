//! What exists only for the users of agent-convo.

pub(super) mod agent_convo;
