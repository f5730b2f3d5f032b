//! Sharing functions out among threads.

use std::cmp::Reverse;
use std::sync::Mutex;

use rayon::prelude::*;

/// Runs `work` once on each thread, with its share of `jobs`, and gives the results.
///
/// The largest go first, so that no thread starts on a big one when the others are nearly done. The very largest
/// all go to one thread, so that their tables are not in memory at once.
pub fn share_out<J: Send, R: Send>(
    mut jobs: Vec<J>,
    size: impl Fn(&J) -> usize,
    work: impl Fn(&mut dyn Iterator<Item = J>) -> R + Sync,
) -> Vec<R> {
    let threads = rayon::current_num_threads();
    jobs.sort_unstable_by_key(|job| Reverse(size(job)));
    let mut room = jobs.iter().map(&size).sum::<usize>() / (3 * threads);
    let fits = |job: &&J| room.checked_sub(size(job)).map(|rest| room = rest).is_some();
    let reserved = jobs.iter().take_while(fits).count();

    let mut own: Vec<Vec<J>> = vec![jobs.drain(..reserved).collect()];
    own.resize_with(threads, Vec::new);
    let queue = Mutex::new(jobs.into_iter());
    let next = || queue.lock().expect("nothing panics under the lock").next();
    own.into_par_iter().map(|own| work(&mut own.into_iter().chain(std::iter::from_fn(next)))).collect()
}
