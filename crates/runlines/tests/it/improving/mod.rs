mod real_model;
mod shop;
mod target;
mod tester;
