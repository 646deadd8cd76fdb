//! Files, sockets and the environment.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::Path;

use stepwell::Mount;
use tempfile::TempDir;

use super::*;

/// A folder `mounted` with things to hide, beside a `secret.txt`.
fn tree() -> TempDir {
    let tree = tempfile::tempdir().unwrap();
    let at = |path: &str| tree.path().join(path);
    for file in
        ["secret.txt", "mounted/b.tf", "mounted/a.txt", "mounted/.env", "mounted/.hidden.tf", "mounted/.git/c.tf"]
    {
        fs::create_dir_all(at(file).parent().unwrap()).unwrap();
        fs::write(at(file), file).unwrap();
    }
    fs::create_dir(at("mounted/sub")).unwrap();
    fs::write(at("mounted/sub/ü.tf"), "deep").unwrap();
    for (link, target) in
        [("out.tf", "../secret.txt"), ("dot.tf", ".env"), ("sub/in.tf", "../b.tf"), ("sub/up", ".."), ("loop", "loop")]
    {
        symlink(target, at("mounted").join(link)).unwrap();
    }
    symlink(at("secret.txt"), at("mounted/absolute.tf")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(at("mounted/pipe.tf")).status().unwrap().success());
    tree
}

async fn mounting(mount: Mount) -> Workflow {
    load(alone("a", unruly().mount("input")).mount("input", mount)).await
}

async fn walk(workflow: &Workflow) -> Value {
    passes(workflow, json!({ "do": "walk", "path": "/input" }), &[]).await
}

async fn read(workflow: &Workflow, path: &str) -> Option<String> {
    run(workflow, json!({ "do": "read", "path": path }), &[]).await.0.output().ok()
}

#[tokio::test]
async fn a_mount_lists_only_regular_files_inside_it_in_order() {
    let tree = tree();
    let workflow = mounting(Mount::new(tree.path().join("mounted"))).await;
    assert_eq!(walk(&workflow).await, json!(["/input/a.txt", "/input/b.tf", "/input/sub/in.tf", "/input/sub/ü.tf"]));
    for path in ["/input/b.tf", "/input/sub/in.tf", "/input/sub/../b.tf", "/input/./b.tf"] {
        assert_eq!(read(&workflow, path).await.as_deref(), Some("mounted/b.tf"), "{path}");
    }
}

#[tokio::test]
async fn what_a_mount_hides_cannot_be_opened_by_name() {
    let tree = tree();
    let workflow = mounting(Mount::new(tree.path().join("mounted"))).await;
    let outside = tree.path().join("secret.txt");
    for path in [
        "../secret.txt",
        "sub/../../secret.txt",
        "out.tf",
        "absolute.tf",
        "dot.tf",
        ".env",
        ".git/c.tf",
        "sub/up/.env",
        "pipe.tf",
        "loop",
    ] {
        assert_eq!(read(&workflow, &format!("/input/{path}")).await, None, "{path}");
    }
    assert_eq!(read(&workflow, outside.to_str().unwrap()).await, None);
}

#[tokio::test]
async fn only_shows_dot_files_that_it_spells_out() {
    let tree = tree();
    for (only, shown) in [
        (&["*.tf"][..], json!(["/input/b.tf", "/input/sub/in.tf", "/input/sub/ü.tf"])),
        (&["/*.tf", ".env"], json!(["/input/.env", "/input/b.tf", "/input/dot.tf"])),
        (&[".git/**", "sub/"], json!(["/input/.git/c.tf", "/input/sub/ü.tf"])),
    ] {
        let workflow = mounting(Mount::new(tree.path().join("mounted")).only(only.iter().copied())).await;
        assert_eq!(walk(&workflow).await, shown, "{only:?}");
        assert_eq!(read(&workflow, "/input/a.txt").await, None);
    }
}

#[tokio::test]
async fn a_mount_cannot_be_changed() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "as it was").unwrap();
    let outcomes =
        passes(&mounting(Mount::new(folder.path())).await, json!({ "do": "change", "path": "/input/file" }), &[]).await;
    assert_eq!(outcomes, json!(vec![ErrorKind::ReadOnlyFilesystem.to_string(); 7]));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(folder.path().join("file")).unwrap(), "as it was");
}

#[tokio::test]
async fn a_large_file_is_read_whole() {
    let (folder, text) = (tempfile::tempdir().unwrap(), (0..500_000).map(|n| format!("{n} ")).collect::<String>());
    fs::write(folder.path().join("file"), &text).unwrap();
    assert!(read(&mounting(Mount::new(folder.path())).await, "/input/file").await == Some(text));
}

#[tokio::test]
async fn a_mount_never_shows_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let engine = Engine::builder().cache(folder.path().join("cache")).build().unwrap();
    let manifest = |path: &Path| alone("a", unruly().mount("input")).mount("input", Mount::new(path));
    assert_eq!(walk(&engine.load(manifest(folder.path())).await.unwrap()).await, json!(["/input/file"]));
    assert_eq!(fs::read_dir(folder.path().join("cache")).unwrap().count(), 1);
    assert!(refusal(&engine, manifest(&folder.path().join("cache"))).await.contains("which no step may see"));
}

#[tokio::test]
async fn a_component_sees_only_the_mounts_that_it_was_granted() {
    let tree = tree();
    let workflow = load(alone("a", unruly()).mount("input", Mount::new(tree.path()))).await;
    let input = |path: &str| json!({ "do": "read", "path": path });
    let logs = fails(&workflow, input("/input/secret.txt"), &[], Cause::StepError).await.logs;
    insta::assert_snapshot!(logs, @r#"[The component has no mounts, so it sees no files. A manifest grants one with `mounts = ["NAME"]`.]"#);
    let workflow = mounting(Mount::new(tree.path())).await;
    let logs = fails(&workflow, input("/other/secret.txt"), &[], Cause::StepError).await.logs;
    assert!(logs.starts_with("[The component sees only /input, less dot-files"), "{logs}");
    assert_eq!(fails(&workflow, input("/input"), &[], Cause::StepError).await.logs, "");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_is_not_text_is_not_passed_over() {
    use std::os::unix::ffi::OsStrExt;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(std::ffi::OsStr::from_bytes(b"\xfc.tf")), "found").unwrap();
    let workflow = mounting(Mount::new(folder.path())).await;
    assert_eq!(walk(&workflow).await, json!(["/input/\u{fffd}.tf"]));
    assert_eq!(read(&workflow, "/input/\u{fffd}.tf").await.as_deref(), Some("found"));
}

#[tokio::test]
async fn a_step_has_no_environment_arguments_or_input() {
    let seen = passes(&load(unruly()).await, json!({ "do": "surroundings" }), &[]).await;
    assert_eq!(seen, json!({ "variables": 0, "arguments": 0, "input": "" }));
}

#[tokio::test]
async fn a_step_has_no_sockets() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let input = json!({ "do": "socket", "path": listener.local_addr().unwrap().to_string() });
    assert_eq!(
        passes(&load(unruly()).await, input, &[]).await,
        json!(vec![ErrorKind::PermissionDenied.to_string(); 3])
    );
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn folder_listings_count_as_memory_however_links_multiply_them() {
    let folder = tempfile::tempdir().unwrap();
    (0..1_000).for_each(|n| fs::write(folder.path().join(format!("{n:0200}")), "").unwrap());
    ["0", "1"].iter().for_each(|link| symlink(".", folder.path().join(link)).unwrap());
    let (workflow, limits) = (mounting(Mount::new(folder.path())).await, [(Limit::Memory, 8 * MIB)]);
    let list = |n: u64| json!({ "do": "list_round", "path": "/input", "n": n });
    assert_eq!(passes(&workflow, list(20), &limits).await, 20);
    assert_eq!(fails(&workflow, list(40), &limits, Cause::OutOfMemory).await.limit, Some(Limit::Memory));
}
