mod access;
mod plugins;
mod routes;
mod socket;
mod streaming;
