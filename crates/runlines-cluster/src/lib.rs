#![cfg(feature = "temporal")]
