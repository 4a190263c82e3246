//! Checks must be able to fire, and fire only on what was seen. Users' files and processes are left
//! in order.

mod files;
mod names;
#[cfg(target_os = "linux")]
mod processes;
mod rulings;
mod scripts;
