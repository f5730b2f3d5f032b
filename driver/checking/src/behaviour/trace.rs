//! A run's output and external calls, in bounded memory: the first are kept, and digests stand for the rest.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use quad_ir::interp::{HostCall, State, Value};

use super::state::is_nan;

/// How many bytes of a run's output are kept.
pub const KEPT_OUTPUT: usize = 16 << 20;
/// A run is stopped when it has printed this many, so that an endless one takes seconds and not minutes.
pub(super) const MOST_OUTPUT: u64 = 512 << 20;
/// Once the calls take this many bytes, later ones are kept with only their arguments.
const KEPT_STATES: usize = 64 << 20;
/// Once they take this many, later ones are not kept.
const KEPT_CALLS: usize = KEPT_STATES + (16 << 20);
/// Output is hashed in blocks, so that its digest does not depend on how it was cut into writes.
const BLOCK: usize = 4096;

/// A call of an external function, or of an intrinsic that writes or does input or output.
#[derive(Clone, Debug)]
pub struct ExternalCall {
    /// What was called.
    pub name: String,
    /// How many bytes had been printed.
    pub output_before: u64,
    /// What the callee could see.
    pub state: State,
}

/// A number of events of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub bytes: u64,
    pub calls: u64,
}

impl Counts {
    pub const ALL: Counts = Counts { bytes: u64::MAX, calls: u64::MAX };

    pub fn min(self, other: Counts) -> Counts {
        Counts { bytes: self.bytes.min(other.bytes), calls: self.calls.min(other.calls) }
    }
}

/// What stands for the events that are not kept. Two can be compared if they cover the same counts.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Digests {
    pub covered: Counts,
    pub output: u64,
    /// The calls' names and arguments, and their places in the output.
    pub calls: u64,
}

/// The events of a run in progress.
#[derive(Default)]
pub(super) struct Trace {
    pub output: Vec<u8>,
    pub calls: Vec<ExternalCall>,
    pub counts: Counts,
    /// Whether a call could see something that is neither kept nor in a digest.
    pub has_gaps: bool,
    /// Where the digests stop.
    horizon: Counts,
    call_bytes: usize,
    unhashed_output: Vec<u8>,
    output_hasher: DefaultHasher,
    call_hasher: DefaultHasher,
    /// Whether a call has seen more than its arguments.
    shares_state: bool,
}

impl Trace {
    pub fn until(horizon: Counts) -> Trace {
        Trace { horizon, ..Trace::default() }
    }

    /// Gives how many of `bytes` there was room for.
    pub fn print(&mut self, bytes: &[u8]) -> usize {
        let bytes = &bytes[..bytes.len().min((MOST_OUTPUT - self.counts.bytes) as usize)];
        let before_horizon = self.horizon.bytes.saturating_sub(self.counts.bytes).min(bytes.len() as u64);
        self.counts.bytes += bytes.len() as u64;
        let kept = bytes.len().min(KEPT_OUTPUT - self.output.len());
        self.output.extend_from_slice(&bytes[..kept]);
        self.unhashed_output.extend_from_slice(bytes.get(kept..before_horizon as usize).unwrap_or_default());
        while self.unhashed_output.len() >= BLOCK {
            self.output_hasher.write(&self.unhashed_output[..BLOCK]);
            self.unhashed_output.drain(..BLOCK);
        }
        bytes.len()
    }

    pub fn call(&mut self, call: &HostCall<'_, '_>) {
        let arguments = call.arguments();
        if self.counts.calls < self.horizon.calls {
            (call.name, self.counts.bytes).hash(&mut self.call_hasher);
            arguments.iter().for_each(|argument| hash_argument(argument, &mut self.call_hasher));
        }
        self.counts.calls += 1;
        let leads_further =
            |argument: &Value| matches!(argument, Value::Ref { .. } | Value::Object { .. } | Value::Func(_));
        self.has_gaps |=
            self.call_bytes > KEPT_STATES && (self.shares_state || arguments.iter().any(leads_further));
        if self.call_bytes > KEPT_CALLS {
            return;
        }
        let state = if call.is_intrinsic || self.call_bytes > KEPT_STATES {
            State { values: arguments.into_iter().map(Some).collect(), ..State::default() }
        } else {
            call.state()
        };
        self.shares_state |=
            !(state.globals.is_empty() && state.objects.is_empty() && state.memories.is_empty());
        // One large state must not use up the room for arguments.
        let most = if self.call_bytes > KEPT_STATES { usize::MAX } else { KEPT_STATES + 1 };
        let size = size_of::<ExternalCall>() + call.name.len() + bytes_of(&state);
        self.call_bytes = most.min(self.call_bytes + size);
        self.calls.push(ExternalCall { name: call.name.to_owned(), output_before: self.counts.bytes, state });
    }

    pub fn digests(&self) -> Digests {
        let mut output = self.output_hasher.clone();
        output.write(&self.unhashed_output);
        let covered = self.counts.min(self.horizon);
        Digests { covered, output: output.finish(), calls: self.call_hasher.finish() }
    }
}

/// Leaves out what passes may change: a NaN's payload, the types of objects, and the name of a function that
/// has a twin.
fn hash_argument(argument: &Value, hasher: &mut DefaultHasher) {
    if is_nan(argument) || matches!(argument, Value::Func(_) | Value::Object { .. }) {
        discriminant(argument).hash(hasher);
    } else {
        argument.hash(hasher);
    }
}

fn bytes_of(state: &State) -> usize {
    let objects = state.objects.iter().flatten().map(|cells| size_of_val(&cells[..]));
    let names = state.globals.iter().map(|(name, _)| name.len());
    let tables =
        [size_of_val(&state.values[..]), size_of_val(&state.globals[..]), size_of_val(&state.objects[..])];
    objects.chain(names).chain(state.memories.iter().map(Vec::len)).chain(tables).sum()
}

#[test]
fn output_stops_at_the_limit() {
    let mut trace = Trace::until(Counts::ALL);
    trace.counts.bytes = MOST_OUTPUT - 5;
    assert_eq!([b"abc", b"def", b"ghi"].map(|bytes| trace.print(bytes)), [3, 2, 0]);
}
