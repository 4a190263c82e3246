mod cli;

use std::process::ExitCode;

fn main() -> ExitCode {
    raise_open_file_limit();
    let command = cli::parse();
    // Trials wait far more than they compute, and one thread spares them every hand-over.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let done = runtime.map_err(runlines_app::Failure::from).and_then(|runtime| {
        cli::start_logging()?;
        let done = runtime.block_on(command.run());
        // A blocked read of stdin or a name lookup must not delay the exit.
        runtime.shutdown_timeout(std::time::Duration::from_millis(100));
        done
    });
    ExitCode::from(done.unwrap_or_else(cli::print_failure) as u8)
}

/// Each conversation under way has a connection, and the usual limit is 1,024.
fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        // macOS refuses more than 10,240 whatever its hard limit says.
        let wanted = [65_536, 10_240].map(|most| limit.maximum.map_or(most, |hard| hard.min(most)));
        let higher =
            wanted.into_iter().filter(|wanted| limit.current.is_some_and(|soft| soft < *wanted));
        higher
            .map(|soft| setrlimit(Resource::Nofile, Rlimit { current: Some(soft), ..limit }))
            .find(Result::is_ok);
    }
}
