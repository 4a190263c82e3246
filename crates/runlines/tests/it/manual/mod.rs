//! The manual agrees with the program.

mod examples;
mod links;
mod pages;
mod references;
mod replaced_tools;
mod tutorial;
