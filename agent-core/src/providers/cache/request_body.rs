//! Builds request bodies. The messages come last, so a run's next request takes the buffer back and
//! appends to it.

use std::sync::Arc;

use bytes::Bytes;

use super::request_start::{RequestStart, RequestStarts};
use crate::Error;
use crate::providers::draft::{Draft, Omissions};
use crate::providers::turns;

const ROOM_FOR_MESSAGES: usize = 512;

/// The last body of a run for each model, since a fallback shares the run.
#[derive(Default)]
struct LastBodies(Vec<LastBody>);

struct LastBody {
    body: Bytes,
    start: Arc<RequestStart>,
    messages: usize,
    /// Where the comma after the last message ends.
    end: usize,
    /// The last bytes up to there, which closing the list may have replaced.
    tail: [u8; 3],
    omitted: Omissions,
}

pub(in crate::providers) fn request_body(
    starts: &RequestStarts,
    draft: &Draft<'_>,
) -> Result<Bytes, Error> {
    let start = starts.of(draft)?;
    let messages = draft.request.messages();
    // A layer's own messages may differ anywhere from those of the last request.
    let memory = draft.request.memory().filter(|memory| memory.is_history(messages));
    let last = memory.and_then(|memory| {
        memory.with(|LastBodies(bodies)| {
            let place = bodies.iter().position(|last| last.start.model == start.model)?;
            Some(bodies.swap_remove(place))
        })
    });
    let (mut out, written) = match last.filter(|last| last.omitted == draft.omitted) {
        Some(last) => {
            // This copies nothing, unless the last request still holds the buffer.
            let mut out = Vec::from(last.body);
            out.truncate(last.end - last.tail.len());
            out.extend(last.tail);
            if !Arc::ptr_eq(&last.start, &start) {
                out.splice(..last.start.json.len(), start.json.iter().copied());
            }
            (out, last.messages)
        }
        None => {
            let mut out = Vec::with_capacity(start.json.len() + ROOM_FOR_MESSAGES);
            out.extend_from_slice(&start.json);
            (out, 0)
        }
    };
    (written..messages.len()).try_for_each(|place| turns::write(draft, place, &mut out))?;
    let end = out.len();
    let tail = out.last_chunk().copied().unwrap_or_default();
    turns::write_ending(draft, &mut out)?;
    let body = Bytes::from(out);
    if let Some(memory) = memory.filter(|_| end > start.json.len()) {
        let last = LastBody {
            body: body.clone(),
            start,
            messages: messages.len(),
            end,
            tail,
            omitted: draft.omitted,
        };
        memory.with(|LastBodies(bodies)| bodies.push(last));
    }
    Ok(body)
}
