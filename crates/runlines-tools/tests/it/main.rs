#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod bubblewrap;
mod chats;
mod files;
mod knowledge;
#[cfg(unix)]
mod sandbox;
mod support;
mod web;
