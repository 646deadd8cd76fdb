//! Drives eventful runs, writes down all that it sees of them from outside, and later holds the store to that.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use serde::{Deserialize, Serialize};
use stepwell::{Engine, Methods, ResourceCall, Workflow};

use super::*;

const ITEMS: u64 = 6;

#[derive(Debug, Serialize, Deserialize)]
pub enum Seen {
    Accepted,
    Started(u64),
    Entry(usize, String),
    Open(u64),
    Acknowledged(u64),
    Called { life: u64, key: String, arguments: (u64, Value), receipt: u64 },
    Result(Value),
}

/// Its notes are in a file, and each is written whole before it goes on, so that they outlive a kill.
#[derive(Clone)]
pub struct Witness(Arc<File>);

#[derive(Debug, Default)]
pub struct Counts {
    pub runs: usize,
    pub answers: usize,
    pub entries: usize,
    pub calls: usize,
    pub repeats: usize,
}

impl Witness {
    pub fn new(folder: &Path) -> Self {
        Self(Arc::new(File::options().create(true).append(true).open(folder.join("seen")).unwrap()))
    }

    fn note(&self, run: &str, seen: Seen) {
        (&*self.0).write_all(format!("\n{}", json!([run, seen])).as_bytes()).unwrap();
    }

    /// What was seen of each run, in order.
    pub fn notes(folder: &Path) -> BTreeMap<String, Vec<Seen>> {
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        // A kill can cut a write short, where it crosses a page.
        let text = std::fs::read_to_string(folder.join("seen")).unwrap();
        for (run, seen) in text.lines().filter_map(|line| serde_json::from_str::<(String, Seen)>(line).ok()) {
            runs.entry(run).or_default().push(seen);
        }
        runs
    }

    /// A resource that gives each call a receipt of its own.
    pub fn resource(&self, life: u64) -> Methods {
        let witness = self.clone();
        Methods::new().on_call("note", move |arguments, call: ResourceCall| {
            let receipt = rand::random::<u64>() >> 12;
            witness.note(&call.run, Seen::Called { life, key: call.idempotency_key, arguments, receipt });
            async move {
                tokio::time::sleep(Duration::from_millis(receipt % 3)).await;
                Ok::<_, String>(receipt)
            }
        })
    }

    /// Starts run `id` or takes it up, and answers it to its end.
    pub async fn drive(&self, workflow: &Workflow, id: &str) -> Result<(), Error> {
        let run = match workflow.start(json!({ "n": ITEMS })).id(id).await {
            Err(Error::Unavailable(reason)) => {
                assert!(reason.contains("three hosts"), "{reason}");
                let run = workflow.open(id).await?;
                run.resume().await.map(|()| run)?
            }
            run => run?,
        };
        self.note(id, Seen::Accepted);
        self.note(id, Seen::Started(run.info().await?.started.0));
        let read = async {
            while let Some(entry) = run.events().next().await {
                self.note(id, Seen::Entry(entry.number as usize, format!("{entry:?}")));
            }
        };
        let answer = async {
            loop {
                let report = run.idle().await?;
                let Some(request) = report.requests.first() else { return report.output() };
                let key = json!(request)["payload"]["key"].as_u64().unwrap();
                self.note(id, Seen::Open(key));
                run.send(reply(key, &format!("10{key}"))).await?;
                self.note(id, Seen::Acknowledged(key));
            }
        };
        join(read, answer).await.1.map(|result| self.note(id, Seen::Result(result)))
    }

    /// Finishes each run that was seen, and checks it.
    pub fn finish_and_check(folder: &Path, counts: &mut Counts) {
        let witness = Self::new(folder);
        Host::new::<Sqlite>(folder, witness.resource(u64::MAX)).live(async |engine: &Engine| {
            let workflow = engine.load(scenario("eventful")).await.unwrap();
            for id in Self::notes(folder).keys() {
                workflow.open(id).await.expect("a run that was seen is in the store");
                witness.drive(&workflow, id).await.unwrap();
            }
            for (id, notes) in Self::notes(folder) {
                check(&workflow.open(&id).await.unwrap(), &notes, counts).await;
            }
        });
    }
}

async fn check(run: &Run, notes: &[Seen], counts: &mut Counts) {
    let (stream, started) = (run.stream().await, run.info().await.unwrap().started.0);
    assert_eq!(run.state().await.unwrap(), json!({ "sum": 15, "confirmed": ITEMS }));
    assert_eq!(stream.len(), 12 + 6 + 1, "an entry for each attempt and each question, and the ending");
    assert_eq!(run.replay().await.unwrap().difference, None);

    let (mut answered, mut calls, mut latest) = (BTreeSet::new(), BTreeMap::new(), BTreeMap::new());
    for seen in notes {
        match seen {
            Seen::Accepted => {}
            Seen::Started(at) => assert_eq!(*at, started),
            Seen::Entry(number, entry) => assert_eq!(*entry, format!("{:?}", stream[*number])),
            Seen::Open(key) => assert!(!answered.contains(key), "an answer was lost: {notes:#?}"),
            Seen::Acknowledged(key) => assert!(answered.insert(*key)),
            Seen::Result(result) => assert_eq!(*result, json!([100, 101, 102, 103, 104, 105])),
            Seen::Called { life, key, arguments, receipt } => {
                let items_last = latest.insert(arguments.0, key);
                if let Some((earlier, same, _)) = calls.insert(json!(arguments).to_string(), (life, key, receipt)) {
                    assert!(earlier != life && same == key && items_last == Some(key), "{seen:?} repeats: {notes:#?}");
                    counts.repeats += 1;
                }
            }
        }
    }
    // A call whose result was stored is the last with its key, so those before it were in flight.
    let used = history(run).await.into_iter().flat_map(|call| call.resources);
    let stored: BTreeSet<_> = used.filter_map(|used| Some((used.key, used.result?.parse::<u64>().unwrap()))).collect();
    assert_eq!(stored, calls.values().map(|(_, key, receipt)| (key.to_string(), **receipt)).collect());
    assert_eq!(calls.len(), 12 + 6);
    counts.runs += 1;
    counts.answers += answered.len();
    counts.entries += stream.len();
    counts.calls += calls.len();
}
