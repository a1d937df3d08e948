//! Waiting out a failure that passes.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Ever longer pauses, with jitter, for a limited time.
pub(crate) struct Backoff {
    pauses: ExponentialBackoff,
    start: Instant,
    patience: Duration,
}

impl Backoff {
    pub(crate) fn new(patience: Duration) -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE);
        Self { pauses: pauses.with_jitter().without_max_times().build(), start: Instant::now(), patience }
    }

    /// Pauses, unless the time is up.
    pub(crate) async fn pause(&mut self) -> bool {
        let Some(pause) = self.pauses.next().filter(|_| self.start.elapsed() < self.patience) else { return false };
        tokio::time::sleep(pause).await;
        true
    }

    /// Makes a call again while its error `passes`, until the time is up.
    #[cfg(any(feature = "mongo", feature = "dynamo", feature = "cassandra"))]
    pub(crate) async fn retry<T, E, F: Future<Output = Result<T, E>>>(
        mut self,
        mut call: impl FnMut() -> F,
        mut passes: impl FnMut(&E) -> bool,
    ) -> Result<T, E> {
        loop {
            match call().await {
                Err(error) if passes(&error) && self.pause().await => {}
                outcome => return outcome,
            }
        }
    }
}
