mod agent_convo;
mod calls;
mod durability;
mod judging;
mod library;
mod real_model;
mod resuming;
mod talking;
