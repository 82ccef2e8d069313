//! Signs typed-agent's models in to AWS, Google Cloud and Azure, with the credentials that each
//! cloud's own crate finds. Turn on the feature of each cloud that you use: `aws`, `google` or
//! `azure`.

#![forbid(unsafe_code)]

#[cfg(feature = "aws")]
pub mod aws;
#[cfg(feature = "azure")]
pub mod azure;
#[cfg(feature = "google")]
pub mod google;

#[cfg(any(feature = "aws", feature = "azure", feature = "google"))]
type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[cfg(all(doctest, feature = "aws", feature = "azure", feature = "google"))]
#[doc = include_str!("../../../docs/clouds.md")]
mod manual {}
