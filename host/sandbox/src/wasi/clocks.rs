//! Both clocks show the host's recorded time, in whole milliseconds.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};

use crate::guest::Guest;

const NANOS_PER_MILLI: u64 = 1_000_000;

fn datetime(millis: u64) -> wall_clock::Datetime {
    wall_clock::Datetime { seconds: millis / 1000, nanoseconds: (millis % 1000 * NANOS_PER_MILLI) as u32 }
}

impl wall_clock::Host for Guest {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        Ok(datetime(self.host.clock()?))
    }

    fn resolution(&mut self) -> Result<wall_clock::Datetime> {
        Ok(datetime(1))
    }
}

impl monotonic_clock::Host for Guest {
    fn now(&mut self) -> Result<u64> {
        Ok(self.host.clock()?.saturating_mul(NANOS_PER_MILLI))
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(NANOS_PER_MILLI)
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        let now = monotonic_clock::Host::now(self)?;
        self.subscribe_duration(when.saturating_sub(now))
    }

    fn subscribe_duration(&mut self, nanos: u64) -> Result<Resource<DynPollable>> {
        let nanos = if self.host.is_retracing() { 0 } else { nanos };
        self.clocks().subscribe_duration(nanos)
    }
}
