use runlines_app::start::{Health, doctor};
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_report::console::style_of;

use crate::cli::shared::{Done, Terminal, print_data};

#[derive(clap::Args)]
#[group(id = "doctor")]
pub(crate) struct Args {
    #[command(flatten)]
    suite: super::validate::Args,
    /// Also greet the target, and make one small call for each role
    #[arg(long)]
    live: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let found = doctor(self.suite.named(), self.live, &Terminal::default()).await?;
        let is_broken = found.iter().any(|(_, health)| matches!(health, Health::Broken(_)));
        found.into_iter().for_each(|(subject, health)| show(subject, health));
        Ok(if is_broken { Exit::AgentFailed } else { Exit::Passed })
    }
}

fn show(subject: &str, health: Health) {
    let (label, text) = match health {
        Health::Ok(text) => ("OK", text),
        Health::Doubtful(text) => ("WARN", text),
        Health::Broken(text) => ("FAIL", text),
    };
    let style = style_of(label);
    print_data(format_args!("{style}{label:<4}{style:#}  {subject}: {}", printable(&text)));
}
