//! What exists only for the users of AgentCI.

pub(super) mod agentci;
