//! The `OTEL_*` variables, and collectors that misbehave.

use std::net::TcpListener;

use tonic::transport::{Certificate, Identity, ServerTlsConfig};

use super::*;

fn desk() -> Desk {
    family(&json!({ "kind": "workflow", "path": "." }))
}

/// Makes `cert.pem` and `key.pem`, and gives them as a collector's identity and as a root.
fn certify(desk: &Desk) -> (ServerTlsConfig, Certificate) {
    let made = desk.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
    );
    assert_eq!(made.code, 0, "{made:?}");
    let read = |name| fs::read(desk.0.path().join(name)).unwrap();
    let identity = Identity::from_pem(read("cert.pem"), read("key.pem"));
    (ServerTlsConfig::new().identity(identity), Certificate::from_pem(read("cert.pem")))
}

#[test]
fn both_protocols_take_a_root_and_a_client_certificate_from_their_variables() {
    let desk = desk();
    let (identity, root) = certify(&desk);
    for protocol in ["http/protobuf", "grpc"] {
        let collector = Collector::with_tls(identity.clone().client_ca_root(root.clone()));
        let trusting = format!("OTEL_EXPORTER_OTLP_PROTOCOL={protocol} OTEL_EXPORTER_OTLP_CERTIFICATE=cert.pem");
        assert!(desk.traced(&collector.url, &trusting, RUN).err.contains("4 spans were not exported"));
        let own = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=cert.pem OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY=key.pem";
        let said = desk.traced(&collector.url, &format!("{trusting} {own}"), RUN);
        assert_eq!((said.code, &*said.err, collector.spans().len()), (0, "", 4), "{protocol}");
    }
}

#[test]
fn both_protocols_carry_the_headers_and_the_service_and_check_the_certificate() {
    let desk = desk();
    let (identity, _) = certify(&desk);
    for (protocol, media) in [("http/protobuf", "application/x-protobuf"), ("grpc", "application/grpc")] {
        let (protocol, secure) =
            (format!("OTEL_EXPORTER_OTLP_PROTOCOL={protocol}"), Collector::with_tls(identity.clone()));
        let said = desk.traced(&secure.url, &protocol, RUN);
        assert!(
            said.code == 0 && said.err.contains("4 spans were not exported") && secure.spans().is_empty(),
            "{said:?}"
        );

        let variables = format!(
            "{protocol} SSL_CERT_FILE=cert.pem OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b OTEL_SERVICE_NAME=shop \
             OTEL_RESOURCE_ATTRIBUTES=team=ours"
        );
        // Elsewhere HTTPS asks the system, which cannot be told of a root in this way.
        for collector in [Collector::new()].into_iter().chain(cfg!(target_os = "linux").then_some(secure)) {
            let said = desk.traced(&collector.url, &variables, RUN);
            assert_eq!((said.code, &*said.err, collector.spans().len()), (0, "", 4), "{protocol} {}", collector.url);
            let (headers, resource) = collector.last();
            assert!(headers["x-key"] == "a b" && headers["content-type"] == media, "{headers:?}");
            assert!(resource["service.name"] == "shop" && resource["team"] == "ours", "{resource}");
        }
    }
}

#[test]
fn the_variables_turn_spans_off_and_a_wrong_one_is_only_a_warning() {
    let (desk, collector) = (desk(), Collector::new());
    let variables = [
        "OTEL_SDK_DISABLED=TRUE",
        "OTEL_TRACES_EXPORTER=none",
        "OTEL_EXPORTER_OTLP_ENDPOINT=",
        "OTEL_TRACES_SAMPLER=always_off",
        "OTEL_TRACES_SAMPLER=parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0",
        "OTEL_TRACES_EXPORTER=zipkin",
        "OTEL_EXPORTER_OTLP_PROTOCOL=http/json",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=nowhere",
        "OTEL_EXPORTER_OTLP_TIMEOUT=5s",
    ];
    let said = variables.map(|variables| desk.traced(&collector.url, variables, RUN));
    assert!(said.iter().all(|said| said.code == 0) && collector.spans().is_empty(), "{said:?}");
    assert_snapshot!(said.map(|said| said.err).concat(), @r"
    warning: no spans are exported: `OTEL_TRACES_EXPORTER` is `zipkin`; it takes `otlp` or `none`
    warning: no spans are exported: `OTEL_EXPORTER_OTLP_PROTOCOL` is `http/json`; it takes `http/protobuf` or `grpc`
    warning: no spans are exported: `OTEL_EXPORTER_OTLP_TRACES_ENDPOINT` must be a URL, such as http://localhost:4318
    warning: no spans are exported: `OTEL_EXPORTER_OTLP_TIMEOUT` is `5s`; it takes a number from 1 to 10000000
    ");

    desk.traced("", &format!("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={}/v1/traces", collector.url), RUN).json(0);
    assert_eq!((collector.spans().len(), collector.last().1["service.name"].take()), (4, json!("stepwell")));
}

#[test]
fn a_collector_that_fails_or_never_answers_costs_only_the_spans() {
    let (desk, broken) = (desk(), stepwell_tests::Loopback::start(axum::Router::new()));
    let said = desk.traced(&broken.origin(), "", RUN);
    assert_eq!(said.json(0), json!([]));
    assert_snapshot!(said.err.replace(&broken.origin(), "URL"), @r"
    warning: cannot export spans to URL: HTTP export failed with status code: 404
    warning: 4 spans were not exported
    ");

    // The command would never exit if it waited for that.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let variables = "OTEL_EXPORTER_OTLP_TIMEOUT=9000000 OTEL_BSP_EXPORT_TIMEOUT=";
    let said = desk.traced(&format!("http://{}", silent.local_addr().unwrap()), variables, RUN);
    assert_eq!((said.json(0), &*said.err), (json!([]), "warning: 4 spans were not exported\n"));
}

#[test]
fn a_flood_of_calls_is_dropped_and_counted_and_the_run_keeps_its_span() {
    let (desk, collector) = (desk(), Collector::new());
    let variables = "OTEL_BSP_MAX_QUEUE_SIZE=16 OTEL_BSP_SCHEDULE_DELAY=9000000";
    let said = desk.traced(&collector.url, variables, &format!("run . --set 'lanes={}'", json!(vec![json!([]); 100])));
    assert_eq!((said.code, collector.trees().matches("\n    step").count()), (0, 12));
    assert_snapshot!(said.err, @"warning: 90 spans were not exported. They came faster than the collector took them; `OTEL_BSP_MAX_QUEUE_SIZE` lets more wait");
}
