//! Which locals are set on every path to the current instruction.
//!
//! WebAssembly zeroes its locals and the IR does not, so a local that may be read before it is set needs a
//! quad that zeroes it. Structured code answers that in one pass, since going round a loop only sets more.
//! The first 128 locals are followed exactly. A later one counts as set only where one `local.set` lies on
//! every path, which is how unoptimised code uses its thousands. Either way an instruction costs constant
//! time.

const EXACT: u32 = u128::BITS;

/// What is set at one place, or on all the paths that meet there.
#[derive(Clone, Copy)]
pub struct State {
    first: u128,
    /// How many later locals had been set for the first time.
    time: u32,
}

impl State {
    /// The state where two paths meet.
    pub fn meet(self, other: State) -> State {
        State { first: self.first & other.first, time: self.time.min(other.time) }
    }
}

pub struct Assigned {
    pub now: State,
    /// The later locals that are set, each with the time at which it was.
    trail: Vec<(u32, u32)>,
    on_trail: Vec<bool>,
    clock: u32,
}

impl Assigned {
    pub fn new(locals: u32) -> Assigned {
        let later = if locals > EXACT { locals as usize } else { 0 };
        Assigned {
            now: State { first: 0, time: 0 },
            trail: Vec::new(),
            on_trail: vec![false; later],
            clock: 0,
        }
    }

    #[inline]
    pub fn contains(&self, local: u32) -> bool {
        if local < EXACT { self.now.first >> local & 1 != 0 } else { self.on_trail[local as usize] }
    }

    #[inline]
    pub fn insert(&mut self, local: u32) {
        if local < EXACT {
            self.now.first |= 1 << local;
        } else if !std::mem::replace(&mut self.on_trail[local as usize], true) {
            self.clock += 1;
            self.now.time = self.clock;
            self.trail.push((local, self.clock));
        }
    }

    /// Goes on from a place whose state was recorded earlier.
    pub fn resume(&mut self, state: State) {
        while let Some((local, _)) = self.trail.pop_if(|&mut (_, time)| time > state.time) {
            self.on_trail[local as usize] = false;
        }
        self.now = state;
    }
}
