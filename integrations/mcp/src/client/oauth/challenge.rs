//! Tells the errors that signing in would end from all others.

use rmcp::transport::DynamicTransportError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

/// A refusal for want of a token or a scope, with its `WWW-Authenticate` header.
pub(in crate::client) struct Challenge(pub(super) Option<String>);

impl Challenge {
    pub fn of(error: &DynamicTransportError) -> Option<Self> {
        match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>()? {
            StreamableHttpError::AuthRequired(refusal) => {
                Some(Self(Some(refusal.www_authenticate_header.clone())))
            }
            StreamableHttpError::InsufficientScope(refusal) => {
                Some(Self(Some(refusal.www_authenticate_header.clone())))
            }
            // The authorization server has forgotten a client that registered itself.
            StreamableHttpError::Auth(AuthError::TokenRefreshFailed(reason))
                if reason.contains("invalid_client") =>
            {
                Some(Self(None))
            }
            StreamableHttpError::Auth(AuthError::AuthorizationRequired) => Some(Self(None)),
            _ => None,
        }
    }
}
