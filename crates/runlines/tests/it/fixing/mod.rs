mod causes;
mod fork;
mod promote;
mod ratings;
mod sessions;
mod shrink;
mod walk;
