//! What sets Bedrock's models apart.

use super::models::{self, Name};
use super::quirks::{LOW_TO_HIGH, OFF_TO_HIGH, Quirks, Sampling, USUAL};
use crate::model::Profile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::providers) enum Family {
    Claude,
    Nova,
    Gpt,
    GptOss,
    /// Also an application's inference profile, whose name says nothing.
    Other,
}

impl Family {
    pub fn of(model: &str) -> Self {
        let families = [
            ("anthropic.claude", Self::Claude),
            ("amazon.nova", Self::Nova),
            ("openai.gpt-oss", Self::GptOss),
            ("openai.gpt", Self::Gpt),
        ];
        let found = families.into_iter().find(|(name, _)| model.contains(name));
        found.map_or(Self::Other, |(_, family)| family)
    }
}

pub(super) fn quirks(name: Name<'_>) -> Quirks {
    let profile = Profile { schema: false, ..USUAL.profile };
    let other = Quirks { profile, force: None, efforts: &[], ..USUAL };
    let quirks = match Family::of(name.model) {
        Family::Claude => claude(name),
        Family::Nova => Quirks {
            force: USUAL.force,
            efforts: if name.has(&["nova-2"]) { OFF_TO_HIGH } else { &[] },
            sampling: Sampling::UnlessThinking,
            caches_on_request: true,
            ..other
        },
        Family::Gpt => Quirks { efforts: OFF_TO_HIGH, ..other },
        Family::GptOss => Quirks { efforts: LOW_TO_HIGH, ..other },
        Family::Other => other,
    };
    Quirks { is_converse: true, ..quirks }
}

/// `us.anthropic.claude-haiku-4-5-20251001-v1:0` is Anthropic's `claude-haiku-4-5-20251001`.
fn claude(name: Name<'_>) -> Quirks {
    let (_, model) = name.model.rsplit_once("anthropic.").unwrap_or_default();
    let model = model.rsplit_once("-v").map_or(model, |(model, _)| model);
    let name = Name { model, ..name };
    let direct = models::anthropic(name);
    let lacks_schema = name.starts(&["claude-opus-4-1", "claude-fable-5"]);
    let lacks_cache =
        name.starts(&["claude-3"]) && !name.starts(&["claude-3-7", "claude-3-5-haiku"]);
    let profile = Profile { schema: direct.profile.schema && !lacks_schema, ..direct.profile };
    Quirks { profile, caches_on_request: !lacks_cache, ..direct }.hosting(&[])
}
