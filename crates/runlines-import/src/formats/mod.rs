//! Exports that hold one conversation a record. Each reader's error completes "…, but".

pub(crate) mod agentci;
pub(crate) mod atif;
pub(crate) mod chat;
