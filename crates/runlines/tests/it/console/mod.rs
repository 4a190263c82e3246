mod access;
mod browser;
mod plugins;
mod routes;
mod socket;
mod streaming;
