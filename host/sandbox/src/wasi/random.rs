//! All three random sources come from the host's recorded seed.

use rand::rngs::ChaCha12Rng;
use rand::{Rng, SeedableRng};
use wasmtime::Result;
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};

use crate::FaultKind;
use crate::guest::Guest;

const MOST_BYTES: usize = 1 << 20;

pub struct Generator {
    generation: usize,
    /// Named, unlike `StdRng`, so that a stored seed gives the same numbers after an upgrade.
    numbers: ChaCha12Rng,
}

impl Guest {
    fn numbers(&mut self) -> Result<&mut ChaCha12Rng> {
        let (seed, generation) = self.host.seed()?;
        self.wasi.random.take_if(|generator| generator.generation != generation);
        let generator = self.wasi.random.get_or_insert_with(|| {
            let seed = std::array::from_fn(|byte| seed[byte / 8].to_le_bytes()[byte % 8]);
            Box::new(Generator { generation, numbers: ChaCha12Rng::from_seed(seed) })
        });
        Ok(&mut generator.numbers)
    }
}

impl random::Host for Guest {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        if length > MOST_BYTES as u64 {
            return Err(FaultKind::TooMany { what: "random bytes at once", most: MOST_BYTES }.into());
        }
        let mut bytes = vec![0; length as usize];
        self.numbers()?.fill_bytes(&mut bytes);
        Ok(bytes)
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(self.numbers()?.next_u64())
    }
}

impl insecure::Host for Guest {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        random::Host::get_random_bytes(self, length)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        random::Host::get_random_u64(self)
    }
}

impl insecure_seed::Host for Guest {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        let numbers = self.numbers()?;
        Ok((numbers.next_u64(), numbers.next_u64()))
    }
}
