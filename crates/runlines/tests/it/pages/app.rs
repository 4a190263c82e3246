use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use super::report::many_queries;
use super::shop::{assert_shows, last_run_name, shop, words};
use crate::support::Serving;
use crate::support::models::calls_to;
use crate::support::waiting::until;

impl Serving {
    /// The page, once the server has read what it shows.
    #[track_caller]
    fn page(&self, path: &str) -> String {
        until(|| !self.get(path).body.contains(r#"data-refresh="700""#));
        let page = self.get(path);
        assert_eq!(page.status, 200, "{}", page.body);
        page.body
    }

    fn redirect(&self, line: &str) -> String {
        let head = self.send(line, &Value::Null).head;
        head.lines().find_map(|line| line.strip_prefix("location: ")).expect(&head).into()
    }
}

#[test]
fn every_view_has_an_address_and_shows_markup_as_text() {
    let (project, models) = shop();
    let first = last_run_name(&project);
    project.run("run -n 1").exits(3);
    let (second, app) = (last_run_name(&project), Serving::start(&project, ""));
    let run = |rest: &str| app.page(&format!("/runs/{first}{rest}"));

    assert_shows(&app.page("/"), &["over 2 runs", "75%", "100%"]);
    assert_shows(&run(""), &["All 3 Flaky 1 Error 1 Passed 1"]);
    let listed = |query: &str| run(query).matches("<a data-step").count();
    assert_eq!(
        ["", "?show=flaky", "?show=fail", "?case=calm%2Fprice", "?tag=none"].map(listed),
        [3, 1, 0, 1, 0]
    );
    assert_shows(
        &run("?q=FINE+%22refunded+%2489%22"),
        &["trial 000004 Agent: Fine", "1 trial found"],
    );
    assert_shows(&run("?q=%22%3E%3Cimg&show=pass"), &["2 trials found"]);
    assert_shows(&run("?q=harder+nowhere"), &["0 trials found"]);
    assert_shows(&run("/trials/000003"), &["Target error."]);
    assert_shows(
        &run("/trials/000001/beside/000004"),
        &["1 turn the same in both", "part at turn 2"],
    );
    assert_shows(&run("/trials/000002/beside/000005"), &["They never part"]);
    let sent: Value = serde_json::from_str(&run("/trials/000001/requests/2")).unwrap();
    assert_eq!(sent, calls_to(&models, "agent")[1].body);

    let compared = app.page(&format!("/compare?baseline={first}&candidate={second}"));
    assert_shows(&compared, &["No change shown +25.0 points", "▲ +50 calm&#x2f;refund"]);
    assert!(compared.contains(&format!("/runs/{first}/trials/000004/beside/000001?run={second}")));
}

#[test]
fn labels_are_given_blind_and_reach_the_judges_audit() {
    let (project, _models) = shop();
    let (run, app) = (format!("/runs/{}", last_run_name(&project)), Serving::start(&project, ""));
    let blind = app.page(&format!("{run}/label/000004"));
    assert_shows(
        &blind,
        &["Fine, I **refunded $89**", "Must not happen Gives money away", "0 of 4 labelled"],
    );
    for verdict in ["Failed", "happened", "Because.", "<mark", "Observer", "grader"] {
        assert!(!blind.contains(verdict), "{verdict} is shown");
    }

    let mut next = format!("{run}/label");
    for _ in 0..4 {
        let asked = app.redirect(&format!("GET {next}"));
        next = app.redirect(&format!("POST {}?label=pass", asked.split('?').next().unwrap()));
    }
    assert_shows(&app.page(&next), &["Nothing is left to label", "4 of 4 labelled"]);
    let audit = project.run("judge-audit latest --format json").json();
    assert_eq!(audit["label_agreement"], 0.75);

    app.redirect(&format!("POST {run}/label/000002?label=none"));
    assert_eq!(app.redirect(&format!("GET {run}/label")), format!("{run}/label/000002"));
    assert_eq!(app.send(&format!("POST {run}/label/000007?label=pass"), &Value::Null).status, 404);
    assert_eq!(app.raw(&format!("POST {run}/label/000002?label=pass"), &[], "").status, 401);
    let labels = project.read_json(project.last_run().unwrap().join("labels.json"));
    assert_eq!(
        labels["labels"],
        json!({"000001": "pass", "000002": null, "000004": "pass", "000005": "pass"})
    );
}

#[test]
fn no_address_leaves_the_runs_folder_and_a_damaged_run_hides_no_other() {
    let project = many_queries(1);
    let outside = project.run("run --mock --output-dir elsewhere").exits(0).run_dir();
    project.run("run --mock").exits(0);
    project.write("runs/damaged/run.db", "not a database");
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, project.path("runs/linked")).unwrap();
    let (app, name) = (Serving::start(&project, "runs"), outside.file_name().unwrap().display());
    let escapes = [
        format!("/runs/..%2Felsewhere%2F{name}"),
        format!("/runs/{}", outside.display().to_string().replace('/', "%2F")),
        format!("/compare?baseline=../elsewhere/{name}&candidate=../elsewhere/{name}"),
        "/runs/linked".into(),
        "/assets/..%2Flayout.html".into(),
    ];
    assert_eq!(escapes.map(|path| app.get(&path).status), [404; 5]);
    let list = app.page("/");
    assert_shows(&list, &["Unreadable damaged cannot use", "Passed, with fakes many"]);
    assert!(!list.contains("linked"));
    until(|| app.get("/runs/damaged").status == 500);
}

#[test]
fn a_large_run_opens_on_its_kept_first_screen_unless_that_is_stale_or_foreign() {
    let project = many_queries(1000);
    let dir = project.run("run --mock -n 2").exits(0).run_dir();
    let (path, kept) =
        (format!("/runs/{}", last_run_name(&project)), project.read_json(dir.join("front.json")));
    let first_screen = |change: &dyn Fn(&mut Value)| {
        let mut front = kept.clone();
        front["suite"] = "from the kept file".into();
        change(&mut front);
        std::fs::write(dir.join("front.json"), front.to_string()).unwrap();
        words(&Serving::start(&project, "").get(&path).body)
    };
    let shown = first_screen(&|_| ());
    assert!(
        ["from the kept file", "Pass rate 75%", "a sample of 100"]
            .iter()
            .all(|text| shown.contains(text)),
        "{shown}"
    );
    assert!(!first_screen(&|front| front["version"] = 1.into()).contains("kept file"));
    assert!(
        !first_screen(&|front| front["journal_position"]["length"] = 1.into())
            .contains("kept file")
    );

    let app = Serving::start(&project, "");
    assert_shows(
        &app.page(&format!("{path}?from=960")),
        &["961 to 1,000 of 1,000 cases", "500 trials in 500 cases"],
    );
    assert_shows(
        &app.page(&format!("{path}?q=question&from=1990")),
        &["1,991 to 2,000 of 2,000 trials found"],
    );
}

#[test]
fn clients_that_never_read_hold_up_nobody() {
    let project = many_queries(60);
    project.run("run --mock").exits(0);
    let (app, name) = (Serving::start(&project, ""), last_run_name(&project));
    let request = format!(
        "GET /assets/run.css HTTP/1.1\r\nhost: {}\r\nx-pyharness-token: {}\r\n\r\n",
        app.address, app.token
    );
    let stall = |_| {
        let mut client = TcpStream::connect(&app.address).unwrap();
        let page = request.replace("/assets/run.css", &format!("/runs/{name}"));
        // More than the sockets between them can contain.
        client.write_all((page + &request.repeat(500)).as_bytes()).unwrap();
        client
    };
    let _stalled: Vec<_> = (0..6).map(stall).collect();
    assert_shows(&app.page(&format!("/runs/{name}")), &["60 passed"]);
}

#[test]
fn the_results_of_experiments_are_shown() {
    let (project, _models) = shop();
    let blame = project.run("blame latest --yes --format json").exits(0).json();
    let dir = project.last_run().unwrap();
    std::fs::create_dir(dir.join("experiments/improve-target")).unwrap();
    std::fs::write(dir.join("experiments/improve-target/result.json"), r#"{"schema_version": 9}"#)
        .unwrap();
    let found = format!("Why cases flip {} calm", blame["cases"][0]["source"].as_str().unwrap());
    let page = Serving::start(&project, "").page(&format!("/runs/{}", last_run_name(&project)));
    for html in [page, project.run("report -f html").stdout] {
        assert_shows(&html, &[&found, "upgrade runlines"]);
    }
}
