mod command;
mod http;
mod mock_tools;
mod runner;
mod world;
