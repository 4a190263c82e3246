mod command;
mod demo;
mod demo_agent;
mod doctor;
mod init;
mod validate;

pub(super) use command::Command;
