//! A histogram that takes no lock. The library's has one, which every core would meet at each call of a step.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::{MetricType, TypedMetric};

/// In seconds: from a call that does nothing to one that waits for a slow model.
const BOUNDS: [f64; 14] =
    [2.5e-5, 1e-4, 2.5e-4, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1., 2.5, 10., 60., f64::INFINITY];

#[derive(Clone, Debug, Default)]
pub struct Durations(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    buckets: [AtomicU64; BOUNDS.len()],
    nanos: AtomicU64,
}

impl Durations {
    pub fn observe(&self, time: Duration) {
        let seconds = time.as_secs_f64();
        self.0.buckets[BOUNDS.partition_point(|&bound| bound < seconds)].fetch_add(1, Relaxed);
        self.0.nanos.fetch_add(time.as_nanos() as u64, Relaxed);
    }
}

impl TypedMetric for Durations {
    const TYPE: MetricType = MetricType::Histogram;
}

impl EncodeMetric for Durations {
    fn encode(&self, mut encoder: MetricEncoder) -> std::fmt::Result {
        let buckets: Vec<_> = BOUNDS.into_iter().zip(self.0.buckets.iter().map(|count| count.load(Relaxed))).collect();
        let (sum, count) = (self.0.nanos.load(Relaxed) as f64 / 1e9, buckets.iter().map(|(_, count)| count).sum());
        encoder.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        Self::TYPE
    }
}
