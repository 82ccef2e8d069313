//! Files as clients send and show them.

use data_url::DataUrl;
use data_url::mime::Mime;
use typed_agent::{Content, Media};

use crate::refusal::Refusal;

/// The file in a `data:` URL. The server fetches no other, which could name its own network.
pub(crate) fn from_url(url: &str, media_type: Option<&str>) -> Result<Content, Refusal> {
    let url = DataUrl::process(url).map_err(|_| {
        Refusal::invalid("Send an attachment's bytes, as in a `data:` URL. No link is fetched.")
    })?;
    let (bytes, _) =
        url.decode_to_vec().map_err(|_| Refusal::invalid("An attachment is not valid base64."))?;
    let stated: Option<Mime> = media_type.and_then(|media_type| media_type.parse().ok());
    let mime = stated.as_ref().unwrap_or(url.mime_type());
    Ok(Content::file(&format!("{}/{}", mime.type_, mime.subtype), bytes))
}

pub(crate) fn from_base64(base64: &str, media_type: Option<&str>) -> Result<Content, Refusal> {
    if base64.starts_with("data:") {
        return from_url(base64, media_type);
    }
    from_url(&format!("data:application/octet-stream;base64,{base64}"), media_type)
}

pub(crate) fn named(mut file: Content, name: Option<&str>) -> Content {
    if let Content::Document(media) = &mut file {
        media.name = name.filter(|name| !name.is_empty()).map(str::to_owned);
    }
    file
}

pub(crate) fn media(content: &Content) -> Option<&Media> {
    match content {
        Content::Image(media) | Content::Document(media) => Some(media),
        _ => None,
    }
}

pub(crate) fn to_url(media: &Media) -> String {
    format!("data:{};base64,{}", media.media_type, media.base64)
}
