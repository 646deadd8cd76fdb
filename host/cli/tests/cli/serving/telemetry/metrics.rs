//! A server's metrics and spans.

use std::collections::BTreeMap;

use stepwell_tests::python_env;

use super::super::api::until;
use super::*;

#[test]
fn a_server_counts_what_it_does_and_sends_its_spans_when_it_stops() {
    let ((desk, _llm), collector) = (with_model([Reply::text("Yes"), Reply::status(400)]), Collector::new());
    let served =
        Served::with(&desk, ".", &[(ENDPOINT, &collector.url), ("OTEL_BSP_SCHEDULE_DELAY", "9000000"), PATIENT]);
    let curl = |path: &str, more: &str| {
        desk.run(&format!("curl -s --noproxy '*' -o /dev/null -w '%{{http_code}}' '{}{path}' {more}", served.url)).out
    };
    let token = format!("-H 'Authorization: Bearer {}'", served.token);
    let body = json!({ "start_event": { "lanes": [[chat("Well?")]] } });
    let start = format!("{token} -H 'Content-Type: application/json' -d '{body}'");
    assert_eq!([(); 2].map(|()| curl("/workflows/family/run", &start)), ["200", "500"]);
    assert_eq!([curl("/metrics", ""), curl("/health", "-H 'Host: other.example'")], ["401", "403"]);
    for path in ["/runs/one", "/runs/runs", "/runs/a%20b", "/nothing", "/else"] {
        assert_eq!(curl(path, &token), "404");
    }

    let folder = root().join("tests/clients/prometheus");
    let mut scrape = Command::new(python_env("prometheus", folder.join("requirements.txt")));
    scrape.arg(folder.join("scrape.py")).args([&format!("{}/metrics", served.url), &served.token]);
    // A response does not wait for its run to be counted, or for its last instance to be dropped.
    let samples = until(|| {
        let samples: BTreeMap<String, f64> =
            serde_json::from_value(Said::from(scrape.output().unwrap()).json(0)).unwrap();
        let sum = |start| samples.iter().filter(|(name, _)| name.starts_with(start)).map(|(_, n)| n).sum::<f64>();
        (["stepwell_runs_total", "stepwell_calls_total", "stepwell_instances"].map(sum) == [2., 5., 0.])
            .then_some(samples)
    });
    let line = |(name, value): (&String, &f64)| match name {
        _ if name.contains("_bucket")
            || name.ends_with("/metrics 200")
            || (*value == 0. && name.contains("_total")) =>
        {
            None
        }
        _ if ["_sum", "_fuel", "_connections"].iter().any(|part| name.contains(part)) => {
            Some(format!("{name} {}\n", if *value > 0. { "> 0" } else { "= 0" }))
        }
        _ => Some(format!("{name} = {value}\n")),
    };
    assert_snapshot!(samples.iter().filter_map(line).collect::<String>(), @r"
    stepwell_call_duration_seconds_count family act = 2
    stepwell_call_duration_seconds_count family join = 1
    stepwell_call_duration_seconds_count family split = 2
    stepwell_call_duration_seconds_sum family act > 0
    stepwell_call_duration_seconds_sum family join > 0
    stepwell_call_duration_seconds_sum family split > 0
    stepwell_call_fuel_total family act > 0
    stepwell_call_fuel_total family join > 0
    stepwell_call_fuel_total family split > 0
    stepwell_calls_total family act committed = 1
    stepwell_calls_total family act failed = 1
    stepwell_calls_total family join committed = 1
    stepwell_calls_total family split committed = 2
    stepwell_http_connections > 0
    stepwell_http_requests_total (none) 404 = 2
    stepwell_http_requests_total /health 403 = 1
    stepwell_http_requests_total /metrics 401 = 1
    stepwell_http_requests_total /runs/{id} 404 = 3
    stepwell_http_requests_total /workflows/{name}/run 200 = 1
    stepwell_http_requests_total /workflows/{name}/run 500 = 1
    stepwell_instances = 0
    stepwell_resource_call_duration_seconds_count family probe = 2
    stepwell_resource_call_duration_seconds_sum family probe > 0
    stepwell_resource_calls_total family probe failed = 1
    stepwell_resource_calls_total family probe returned = 1
    stepwell_runs_total family completed = 1
    stepwell_runs_total family failed = 1
    stepwell_runs_working = 0
    stepwell_tokens_total family probe input = 10
    stepwell_tokens_total family probe output = 5
    ");

    assert_eq!(served.stop(), Some(0));
    assert_snapshot!(collector.trees(), @r"
    trace 1
      run family: completed
        step split: committed
        step act: committed
          chat scripted: returned
        step join: committed
    trace 2
      run family: failed, error rejected
        step split: committed
        step act: failed, error rejected
          chat scripted: failed, error rejected
    ");
}
