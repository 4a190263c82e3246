mod error_rates;
mod public_data;
