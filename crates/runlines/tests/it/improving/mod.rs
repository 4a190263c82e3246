mod converge;
mod error_rates;
mod real_model;
mod shop;
mod stop_rules;
mod target;
mod tester;
