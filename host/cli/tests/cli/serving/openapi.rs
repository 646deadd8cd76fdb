//! The OpenAPI document.

use std::collections::BTreeSet;

use stepwell_tests::{python_env, root};

use super::api::{Api, Raw};
use super::*;

#[test]
fn the_document_has_exactly_the_routes_their_methods_and_who_may_use_them() {
    let desk = Desk::new();
    let server = Served::new(&desk, "unruly.wasm");
    let document = Api::of(&server).get("/openapi.json", 200);
    // A router cannot list its paths.
    let source = fs::read_to_string(root().join("host/server/src/routes.rs")).unwrap();
    let routed: BTreeSet<_> = source.split(".route(").skip(1).map(|rest| rest.split('"').nth(1).unwrap()).collect();
    assert_eq!(routed, document["paths"].as_object().unwrap().keys().map(String::as_str).collect());

    let token = format!("Authorization: Bearer {}", server.token);
    for path in routed {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
            let line = format!("{method} {}", path.replace(['{', '}'], ""));
            let operation = &document["paths"][path][method.to_lowercase()];
            let response = Raw::send(&server, &line, &[&token], "").rest();
            assert_eq!(response.contains("this route has no such method"), operation.is_null(), "{line}");
            let is_refused = Raw::send(&server, &line, &[], "").status() == 401;
            assert!(operation.is_null() || is_refused == operation["security"].is_null(), "{line}");
        }
    }
}

#[test]
fn the_document_is_valid() {
    let desk = Desk::new();
    desk.write("openapi.json", Api::of(&Served::new(&desk, "unruly.wasm")).get("/openapi.json", 200).to_string());
    let python = python_env("openapi", root().join("tests/clients/openapi/requirements.txt"));
    let said = desk.run(&format!("{python:?} -m openapi_spec_validator --schema 3.1 openapi.json"));
    assert_eq!((said.code, said.out.trim()), (0, "openapi.json: OK"), "{said:?}");
}
