//! Compiled code on disk.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::wat::Wat;
use super::*;

/// Loads and runs the `n`th of a family of small components, in an engine of its own.
async fn use_cache(folder: &Path, n: usize, size: u64) {
    let engine = Engine::builder().cache(folder).limit(Limit::CacheSize, size).build().unwrap();
    let items = format!("(global i32 (i32.const {n}))");
    passes(&engine.load(Wat { items: &items, ..Wat::default() }.component()).await.unwrap(), json!({}), &[]).await;
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn a_second_load_uses_the_private_entry_of_the_first() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("cache");
    use_cache(&folder, 0, MIB).await;
    let first = entries(&folder)[0].metadata().unwrap();
    assert_eq!((folder.metadata().unwrap().mode() & 0o777, first.mode() & 0o777), (0o700, 0o600));
    use_cache(&folder, 0, MIB).await;
    assert_eq!(entries(&folder)[0].metadata().unwrap().ino(), first.ino());
}

#[tokio::test]
async fn a_damaged_entry_is_replaced_and_never_run() {
    let folder = tempfile::tempdir().unwrap();
    use_cache(folder.path(), 0, MIB).await;
    let entry = entries(folder.path()).remove(0);
    let whole = fs::read(&entry).unwrap();
    let flipped = (0..8).map(|part| {
        let mut bytes = whole.clone();
        bytes[whole.len() * part / 8] ^= 1;
        bytes
    });
    for damaged in flipped.chain([Vec::new(), whole[..whole.len() / 2].to_vec(), vec![0; whole.len()]]) {
        fs::write(&entry, damaged).unwrap();
        use_cache(folder.path(), 0, MIB).await;
        assert!(fs::read(&entry).unwrap() == whole);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn engines_may_fill_one_cache_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let engines = (0..8).map(|n| {
        let path = folder.path().to_owned();
        tokio::spawn(async move { use_cache(&path, n % 2, MIB).await })
    });
    futures_util::future::try_join_all(engines).await.unwrap();
    assert_eq!(entries(folder.path()).len(), 2);
}

#[tokio::test]
async fn the_least_recently_used_entry_goes() {
    let folder = tempfile::tempdir().unwrap();
    let mut made = Vec::new();
    for (n, hours_ago) in [(0, 3), (1, 2)] {
        use_cache(folder.path(), n, MIB).await;
        made.extend(entries(folder.path()).into_iter().find(|entry| !made.contains(entry)));
        fs::File::open(&made[n]).unwrap().set_modified(SystemTime::now() - Duration::from_hours(hours_ago)).unwrap();
    }
    use_cache(folder.path(), 0, MIB).await;
    use_cache(folder.path(), 2, made[0].metadata().unwrap().len() * 5 / 2).await;
    assert_eq!((made[0].exists(), made[1].exists(), entries(folder.path()).len()), (true, false, 2));
}

#[tokio::test]
async fn a_folder_that_others_can_write_to_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    use_cache(folder.path(), 0, MIB).await;
    assert_eq!(entries(folder.path()), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn an_entry_does_not_excuse_a_component_from_the_bounds_on_its_structure() {
    let folder = tempfile::tempdir().unwrap();
    use_cache(folder.path(), 0, MIB).await;
    let nested = ::wat::parse_str(format!("{}{}", "(component ".repeat(9), ")".repeat(9))).unwrap();
    // As if a release with looser bounds had compiled it.
    let entry = entries(folder.path()).remove(0);
    let (_, compiler) = entry.to_str().unwrap().rsplit_once('-').unwrap();
    fs::rename(&entry, folder.path().join(format!("{:x}-{compiler}", Sha256::digest(&nested)))).unwrap();
    let engine = Engine::builder().cache(folder.path()).build().unwrap();
    let refused = engine.load(Component::from_bytes(nested)).await.unwrap_err().to_string();
    assert!(refused.contains("more than 8 levels of nesting"), "{refused}");
}
