mod command;
mod faults;
mod first_contact;
mod http;
mod mock_tools;
mod pauses;
mod played;
mod runner;
mod socket;
mod world;

pub(crate) use played::{Played, play};
pub(crate) use socket::socket_server;
