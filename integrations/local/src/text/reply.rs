/// Turns the bytes of tokens into pieces of text that are safe to pass on: whole characters, and
/// nothing that may yet turn out to be a stop sequence.
pub(crate) struct ReplyText<'a> {
    stop_sequences: &'a [String],
    held: Vec<u8>,
    stopped: bool,
}

impl<'a> ReplyText<'a> {
    pub(crate) fn new(stop_sequences: &'a [String]) -> Self {
        Self { stop_sequences, held: Vec::new(), stopped: false }
    }

    pub(crate) fn met_stop_sequence(&self) -> bool {
        self.stopped
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) -> String {
        self.held.extend(bytes);
        let stops =
            self.stop_sequences.iter().map(String::as_bytes).filter(|stop| !stop.is_empty());
        let held = &self.held;
        let find = |matches: fn(&[u8], &[u8]) -> bool| {
            (0..held.len()).find(|&start| stops.clone().any(|stop| matches(&held[start..], stop)))
        };
        if let Some(start) = find(|rest, stop| rest.starts_with(stop)) {
            self.stopped = true;
            self.held.truncate(start);
            return self.flush();
        }
        let unfinished = held.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let ready = find(|rest, stop| stop.starts_with(rest)).unwrap_or(held.len() - unfinished);
        self.release(ready)
    }

    pub(crate) fn flush(&mut self) -> String {
        self.release(self.held.len())
    }

    fn release(&mut self, len: usize) -> String {
        String::from_utf8_lossy(self.held.drain(..len).as_slice()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_split_across_tokens_arrives_whole() {
        let mut text = ReplyText::new(&[]);
        assert_eq!(text.push(b"a\xE2\x82"), "a");
        assert_eq!(text.push(b"\xACb"), "€b");
    }

    #[test]
    fn the_start_of_a_stop_sequence_is_held_until_it_is_decided() {
        let stops = ["END".to_owned(), String::new()];
        let mut text = ReplyText::new(&stops);
        assert_eq!(text.push(b"an E"), "an ");
        assert_eq!(text.push(b"GG EN"), "EGG ");
        assert!(!text.met_stop_sequence());
        assert_eq!(text.push(b"D more"), "");
        assert!(text.met_stop_sequence());
        assert_eq!(text.flush(), "");
    }
}
