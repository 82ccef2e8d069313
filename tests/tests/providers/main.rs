//! Models behind HTTP, and the layers around them, against loopback servers.

mod bedrock;
mod caches;
mod cost;
mod credentials;
mod faults;
mod files;
mod histories;
mod hosted;
mod hosted_tools;
mod layers;
mod load;
mod protocols;
mod refusals;
mod replies;
mod results;
mod schemas;
mod sign_in;
mod support;
mod text_calls;
mod text_reasoning;
mod vendors;
mod vertex;
