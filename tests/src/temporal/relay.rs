//! Lets a [`Probe`] in the test's process be a resource in a worker's. Each call is a connection, so that the probe sees
//! when one is dropped.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::Value;
use stepwell::{Json, Resource, ResourceCall, StepError};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::Probe;
use crate::probe::PATIENCE;

/// The method `unsafe` is `gate`, but is not safe to repeat.
pub struct Relayed(pub SocketAddr);

impl Resource for Relayed {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let (mut stream, mut reply) = (TcpStream::connect(self.0).await.unwrap(), String::new());
        let line = serde_json::json!([call.method, call.arguments, call.idempotency_key, std::process::id()]);
        stream.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        stream.read_to_string(&mut reply).await.unwrap();
        Ok(reply.parse().unwrap())
    }

    fn timeout(&self) -> Duration {
        PATIENCE
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        method != "unsafe"
    }
}

/// Serves `probe` for as long as the runtime lasts.
pub async fn relay(probe: Probe) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(probe.clone(), BufReader::new(stream)));
        }
    });
    address
}

async fn answer(probe: Probe, mut stream: BufReader<TcpStream>) -> Option<()> {
    let mut line = String::new();
    stream.read_line(&mut line).await.ok()?;
    let (method, arguments, key, process): (String, Value, String, u32) = serde_json::from_str(&line).ok()?;
    let mut call = ResourceCall::new(method, arguments);
    call.idempotency_key = key;
    probe.called_by(process);
    let result = tokio::select! {
        result = probe.call(call) => result.unwrap(),
        _ = stream.read_u8() => return None,
    };
    stream.write_all(result.as_str().as_bytes()).await.ok()
}
