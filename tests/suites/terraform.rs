//! The real components of `steps/terraform-check`. Its rules are tested natively, beside their source.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use stepwell::{Manifest, Report};
use stepwell_tests::{build_workflow, engine};
use tempfile::TempDir;

async fn run(mounts: &[(&str, &Path)]) -> Report {
    run_on(json!({}), mounts).await
}

async fn run_on(input: Value, mounts: &[(&str, &Path)]) -> Report {
    let mut manifest = Manifest::open(build_workflow("terraform-check")).unwrap();
    for (name, folder) in mounts {
        manifest = manifest.remount(name, folder).unwrap();
    }
    let workflow = engine().build().unwrap().load(manifest).await.unwrap();
    workflow.start(input).await.unwrap().finish().await.unwrap()
}

async fn findings(mounts: &[(&str, &Path)]) -> Vec<String> {
    let verdict: Value = run(mounts).await.output().unwrap();
    let brief = |finding: &Value| {
        let text = |key| finding[key].as_str().unwrap();
        format!("{}:{}:{} {} {}", text("path"), finding["line"], finding["column"], text("severity"), text("rule"))
    };
    verdict["findings"].as_array().unwrap().iter().map(brief).collect()
}

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, bytes) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

#[tokio::test]
async fn both_components_findings_on_the_samples_are_joined_in_order() {
    let expected = [
        "dns/main.tf:7:1 note no-schema",
        "shop/main.tf:14:27 error undeclared-reference",
        "shop/main.tf:24:5 warning open-admin-port",
        "shop/main.tf:31:3 error unknown-argument",
        "shop/main.tf:33:3 warning literal-secret",
        "shop/main.tf:34:3 warning encryption-off",
        "shop/modules/assets/main.tf:11:3 warning public-bucket",
        "shop/modules/assets/main.tf:14:1 error missing-argument",
    ];
    assert_eq!(findings(&[]).await, expected);
}

#[tokio::test]
async fn the_lock_file_and_local_modules_are_read_but_downloaded_modules_are_not() {
    let input = folder(&[
        ("main.tf", b"# Latin-1: caf\xe9\nmodule \"a\" { source = \"./b\xc3\xbccher\" }"),
        ("bücher/main.tf", b"variable \"name\" {}\nresource \"random_old\" \"a\" {}"),
        (".terraform.lock.hcl", b"provider \"hashicorp/random\" { version = \"1.0.0\" }"),
        (".terraform/modules/a/main.tf", b"not HCL"),
    ]);
    let expected = ["bücher/main.tf:2:1 note unknown-type", "main.tf:2:1 error missing-argument"];
    assert_eq!(findings(&[("input", input.path())]).await, expected);
}

#[tokio::test]
async fn files_that_are_given_as_text_get_the_verdict_that_they_get_in_a_folder() {
    let files = [
        ("main.tf", "module \"a\" { source = \"./a\" }\nmodule \"b\" { source = \"./absent\" }"),
        ("a/main.tf", "variable \"name\" {}\nresource \"random_old\" \"a\" {}"),
        ("a/deep/er/main.tf", "resource \"aws_kms_key\" \"a\" { enable_key_rotation = false }"),
        ("a-b/main.tf", "\u{feff}locals { a = var.b }"),
        ("a-b/notes.md", "not HCL"),
        (".terraform.lock.hcl", "provider \"hashicorp/random\" { version = \"1.0.0\" }"),
        (".terraform/modules/a/main.tf", "not HCL"),
    ];
    let input = folder(&files.map(|(path, text)| (path, text.as_bytes())));
    let given: Value = run_on(json!({ "files": BTreeMap::from(files) }), &[]).await.output().unwrap();
    assert_eq!(given, run(&[("input", input.path())]).await.output::<Value>().unwrap());
    assert_eq!(["modules", "errors", "warnings", "notes"].map(|count| given[count].clone()), [4, 2, 1, 1]);
}

#[tokio::test]
async fn given_files_with_no_module_or_an_odd_path_fail_the_run_and_say_why() {
    for (files, cause) in [(json!({}), "`files` has no .tf"), (json!({ "./a.tf": "" }), "`./a.tf` in `files` is not")] {
        let message = run_on(json!({ "files": files }), &[]).await.failure.unwrap().message;
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn the_users_own_schema_is_taken_from_a_mount() {
    let json = br#"{"provider_schemas": {"registry.opentofu.org/hashicorp/dns": {"resource_schemas": {
        "dns_cname_record": {"block": {"attributes": {"zone": {"required": true}, "name": {"required": true}}}}
    }}}}"#;
    let schemas = folder(&[("schemas.json", json)]);
    assert_eq!(findings(&[("schemas", schemas.path())]).await[0], "dns/main.tf:10:3 error unknown-argument");
}

#[tokio::test]
async fn a_mount_that_is_not_what_it_should_be_fails_the_run_and_says_why() {
    let other = folder(&[("package.json", b"{}")]);
    for (mount, cause) in [("input", "--mount input=DIR"), ("schemas", "package.json is not the output of")] {
        let message = run(&[(mount, other.path())]).await.failure.unwrap().message;
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn the_deepest_and_densest_modules_fit_the_sandbox_and_larger_ones_are_warned_of() {
    let nested = |depth| format!("locals {{ a = {}var.z{} }}", "f(".repeat(depth), ")".repeat(depth));
    let dense = |bytes: usize| format!("locals {{ b = var.z }}\nlocals {{ a = [{}] }}", "!1,".repeat(bytes / 3));
    let input = folder(&[
        ("deep/main.tf", nested(200).as_bytes()),
        ("deeper/main.tf", nested(201).as_bytes()),
        ("large/main.tf", dense((4 << 20) - 100).as_bytes()),
        ("larger/main.tf", dense(20 << 20).as_bytes()),
    ]);
    let expected = [
        "deep/main.tf:1:414 error undeclared-reference",
        "deeper/main.tf:1:416 warning incomplete",
        "large/main.tf:1:14 error undeclared-reference",
        "larger/main.tf:1:1 warning incomplete",
    ];
    assert_eq!(findings(&[("input", input.path())]).await, expected);
}
