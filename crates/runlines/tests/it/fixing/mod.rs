mod causes;
mod fork;
mod ratings;
mod sessions;
mod shrink;
mod walk;
