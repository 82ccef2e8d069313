//! The address of an Ollama server.

use std::net::IpAddr;

/// `OLLAMA_HOST` as Ollama reads it: the scheme, the host, the port and the path are each optional.
pub(in crate::providers) fn host_url(given: &str) -> String {
    let given = given.trim().trim_matches(['"', '\'']).trim();
    let (scheme, rest, default_port) = match given.split_once("://") {
        None if given == "ollama.com" => ("https", given, 443),
        None => ("http", given, 11434),
        Some((scheme, rest)) => (scheme, rest, if scheme == "https" { 443 } else { 80 }),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let (host, port) = authority
        .rsplit_once(':')
        .filter(|_| address(authority).is_none())
        .unwrap_or((authority, ""));
    let host = match address(host) {
        // An address to listen on, where a client means this machine.
        Some(IpAddr::V6(any)) if any.is_unspecified() => "[::1]".to_owned(),
        Some(IpAddr::V6(address)) => format!("[{address}]"),
        any if host.is_empty() || any.is_some_and(|any| any.is_unspecified()) => {
            "127.0.0.1".to_owned()
        }
        _ => host.to_owned(),
    };
    format!("{scheme}://{host}:{}/{path}", port.parse::<u16>().unwrap_or(default_port))
}
