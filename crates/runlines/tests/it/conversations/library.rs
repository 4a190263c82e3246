use std::sync::mpsc;

use runlines::{Event, Outcome, Speaker, Suite};
use runlines_testkit::{Answer, Server};

use crate::support::Project;
use crate::support::models::{talks_in_order, usual};

#[tokio::test(flavor = "multi_thread")]
async fn a_program_runs_a_suite_hears_its_events_and_resumes_it() {
    let server =
        Server::start(|seen| if seen.index == 8 { Answer::error(400, "no") } else { usual(seen) });
    let project = Project::with_suite(&talks_in_order(1).replace("${URL}", &server.url()));
    let suite = Suite::load(project.path("runlines.yaml")).unwrap().with_repeats(2);
    let (sender, events) = mpsc::channel();
    let running = tokio::spawn(async move {
        runlines::run(&suite, move |event| sender.send(event).unwrap()).await
    });
    let summary = running.await.unwrap().unwrap();
    assert_eq!((summary.exit_code(), summary.trials(), summary.passed_trials()), (3, 2, 1));
    let events: Vec<_> = events.try_iter().collect();
    assert!(
        matches!(&events[1], Event::Message { trial: 1, speaker: Speaker::User, text, .. } if text == "Opener 1.")
    );
    assert!(matches!(&events[15], Event::TrialFinished { trial: 2, outcome: Outcome::Pass, .. }));

    let resumed = runlines::resume(summary.dir(), drop).await.unwrap();
    assert_eq!((resumed.exit_code(), server.requests().len()), (0, 19));
}
