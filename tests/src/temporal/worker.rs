//! A worker process. Its first line of input is a `Recipe`. It answers each line with how many instances it has, and ends
//! with its input.

use stepwell_tests::temporal::{Recipe, Relayed};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let recipe: Recipe = serde_json::from_str(&std::io::stdin().lines().next().unwrap()?)?;
    let cache = std::env::var_os("STEPWELL_CACHE").unwrap();
    let engine = stepwell_tests::engine().cache(cache).resource("probe", Relayed(recipe.probe)).build()?;
    let worker = recipe.connect().await.worker([engine.load(recipe.manifest()).await?]).await?;
    println!("0");
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|_| println!("{}", engine.instances()));
        std::process::exit(0);
    });
    Ok(worker.run(std::future::pending()).await?)
}
