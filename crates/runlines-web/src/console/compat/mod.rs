//! What exists only for the users of PyHarness.

pub(super) mod plain_chat;
