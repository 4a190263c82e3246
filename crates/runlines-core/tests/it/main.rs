mod error_rates;
mod public_data;
mod variant_rates;
