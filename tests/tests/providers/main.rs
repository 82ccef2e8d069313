//! Models behind HTTP, and the layers around them, against loopback servers.

mod caches;
mod cost;
mod credentials;
mod faults;
mod histories;
mod hosted;
mod layers;
mod load;
mod protocols;
mod refusals;
mod replies;
mod results;
mod schemas;
mod support;
mod text_calls;
mod text_reasoning;
mod vendors;
