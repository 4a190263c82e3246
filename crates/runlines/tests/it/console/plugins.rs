use runlines_testkit::Server;
use serde_json::json;

use super::socket::Socket;
use crate::agent::stand_in::{obedient, project};
use crate::support::{Project, Serving};

fn at_home(project: Project) -> Project {
    let home = project.path("");
    project.with_env("HOME", home.display())
}

#[test]
#[ignore = "needs Python"]
fn plugins_are_swapped_on_a_running_server() {
    let model = Server::start(obedient);
    let project = at_home(project(&model)).with_file("shop.py", "def price():\n    return 'ten'\n");
    let serving = Serving::start(&project, "");
    let mut socket = Socket::events(&serving);
    let ask = json!({"content": json!([["price", {}]]).to_string()});
    let price = || serving.send("POST /api/chat", &ask).json()["reply"].take();

    assert_eq!(project.run("plugin load shop.py").exits(0).json()["name"], "shop");
    assert_eq!(socket.next_of("plugin_loaded")["name"], "shop");
    assert_eq!(project.run("plugin list").exits(0).json()["plugins"][0]["tools"], json!(["price"]));
    assert_eq!(price(), "ten");
    project.run("plugin load shop.py").exits(1).tells("already loaded");

    project.write("shop.py", "def price():\n    return 'twelve'\n");
    socket.next_of("plugin_loaded");
    assert_eq!(price(), "twelve");
    project.run("plugin reload shop").exits(0);
    project.write("shop.py", "def price(:\n");
    assert_eq!(project.run("plugin reload shop").exits(1).tells("SyntaxError").json()["ok"], false);
    assert_eq!(price(), "twelve");

    project.run("plugin unload shop").exits(0);
    assert_eq!(socket.next_of("plugin_unloaded")["name"], "shop");
    assert!(price().as_str().unwrap().contains("price"));

    project.write("more/load.py", "def size():\n    return 1\n");
    let from_below =
        project.command(["plugin", "load", "load.py"]).current_dir(project.path("more")).output();
    crate::support::Ran::from(from_below.unwrap()).exits(0);
    assert_eq!(
        project.run("plugin unload load").exits(0).json(),
        json!({"ok": true, "name": "load"})
    );
}

#[test]
fn the_command_finds_the_server_and_its_token() {
    let project = at_home(Project::new());
    project.run("plugin list").exits(1).tells("no server is running");
    let first = Serving::start(&project, "");
    assert_eq!(project.run("plugin list").exits(0).json(), json!({"plugins": []}));
    project.run("plugin unload a/b").exits(1).tells("no plugin named a/b");

    let second = Serving::start(&project, "");
    project.run("plugin list").exits(1).tells("several servers").tells(&second.address);
    let named = format!("plugin list --url http://{}", first.address);
    project.run(&named).exits(0);

    let elsewhere = at_home(Project::new());
    elsewhere.run(&named).exits(1).tells("RUNLINES_WEB_TOKEN");
    elsewhere.run(&format!("plugin list --url {}", first.url)).exits(0);
    elsewhere
        .with_env("PYHARNESS_WS_TOKEN", "wrong")
        .run(&named)
        .exits(1)
        .tells("refused the token");

    // A killed server leaves its note behind, which no longer counts.
    drop(first);
    project.run("plugin list").exits(0);
}

#[test]
fn a_note_of_format_1_is_read_and_a_newer_one_refused() {
    let project = Project::new();
    let serving = Serving::start(&project, "");
    let client = at_home(Project::new());
    for (version, code) in [(1, 0), (2, 1)] {
        let Serving { address, token, .. } = &serving;
        let note =
            json!({"version": version, "address": address, "token": token, "folder": "/app"});
        client.write(".runlines/servers/a.json", note.to_string());
        let held = std::fs::File::open(client.path(".runlines/servers/a.json")).unwrap();
        held.lock_shared().unwrap();
        let ran = client.run("plugin list").exits(code);
        assert_eq!(ran.stderr.contains("newer runlines"), version == 2);
    }
}
