//! What the code that the macros generate does at run time.

mod agents;
mod docs;
mod errors;
mod generics;
mod parts;
mod preview;
mod support;
mod tools;
mod toolsets;
