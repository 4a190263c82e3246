#![allow(clippy::unwrap_used)]

mod turn;
