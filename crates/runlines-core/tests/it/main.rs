mod error_rates;
mod gate;
mod public_data;
