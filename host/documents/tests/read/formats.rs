use stepwell_documents::Format::{self, *};

#[test]
fn a_name_gives_its_format_in_any_case() {
    let names: [(Format, &[&str]); 6] = [
        (Json, &["a.json", "A.JSON", "main.tf.json", "Pipfile.lock", "tsconfig/other.json"]),
        (Jsonc, &["a.jsonc", "tsconfig.build.json", "web/.vscode/tasks.json", ".eslintrc.json", "devcontainer.json"]),
        (Yaml, &["a.yaml", ".github/ci.YML", ".clang-format"]),
        (Toml, &["Cargo.toml", "Cargo.lock", "Pipfile"]),
        (Hcl, &["main.tf", "a.auto.tfvars", "a.tofu", "job.nomad", ".terraform.lock.hcl"]),
        (Text, &["README.md", "json", "yarn.lock", "a.yaml.tpl", "", ".."]),
    ];
    for (format, names) in names {
        names.iter().for_each(|name| assert_eq!(Format::of(name.as_ref()), format, "{name}"));
    }
}
