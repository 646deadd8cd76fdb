//! A proxy that the environment names.

use std::net::TcpListener;

use stepwell_tests::{Reply, ScriptedLlm};

use super::*;

#[test]
fn it_is_not_used_for_http_or_for_a_local_server() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(ScriptedLlm::replying([Reply::Stall]));
    let (url, proxy) = (server.url(), TcpListener::bind("127.0.0.1:0").unwrap());
    let origin = url.trim_end_matches("/v1");
    let resources = format!(
        "resources = ['llm', 'web', 'tools', 'docs']\n\
         [resources]\n\
         llm = {{ kind = 'llm', url = '{url}', model = 'scripted' }}\n\
         tools = {{ kind = 'mcp', url = '{origin}', allow = ['*'] }}\n\
         docs = {{ kind = 'index', url = '{origin}', collection = 'docs' }}\n\
         web = {{ kind = 'http', origins = ['{origin}'] }}"
    );
    let desk = Desk::new();
    desk.write("stepwell.toml", format!("[components.steps]\npath = 'unruly.wasm'\n{resources}"));
    let address = format!("http://{}", proxy.local_addr().unwrap());
    let said = desk.run(&format!("unset no_proxy NO_PROXY; HTTP_PROXY={address} stepwell check . --resources"));
    let text = format!("{}{}", said.out, said.err);
    assert!(text.contains("has `scripted`") && text.contains("answers 404"), "{said:?}");
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
}
