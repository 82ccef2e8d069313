//! What models and layers keep between the requests of one run.

use std::any::Any;
use std::sync::Mutex;

use crate::{Message, lock};

/// One value of each type, for the length of a run. No other run sees it.
///
/// It is not stored: a run that is resumed, or whose history a hook has rewritten, starts with an
/// empty one.
#[derive(Default)]
pub struct RunMemory {
    values: Mutex<Vec<Box<dyn Any + Send>>>,
    /// The address and the length of the messages that the run is sending.
    history: (usize, usize),
}

impl RunMemory {
    /// Calls `work` with the value of type `T`, which starts as its default. `work` must not use
    /// the memory itself.
    pub fn with<T: Any + Default + Send, R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut values = lock(&self.values);
        if let Some(value) = values.iter_mut().find_map(|value| value.downcast_mut()) {
            return work(value);
        }
        let mut value = Box::<T>::default();
        let result = work(&mut value);
        values.push(value);
        result
    }

    /// Whether these are the run's own messages, and not a layer's. They then start with those of
    /// its earlier requests.
    pub fn is_history(&self, messages: &[Message]) -> bool {
        self.history == place_of(messages)
    }

    pub(crate) fn set_history(&mut self, messages: &[Message]) {
        self.history = place_of(messages);
    }
}

fn place_of(messages: &[Message]) -> (usize, usize) {
    (messages.as_ptr().addr(), messages.len())
}

impl std::fmt::Debug for RunMemory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunMemory").finish_non_exhaustive()
    }
}
