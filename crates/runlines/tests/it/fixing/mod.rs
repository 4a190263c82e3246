mod causes;
mod ratings;
mod sessions;
