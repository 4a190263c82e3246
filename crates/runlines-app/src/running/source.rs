use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::{Suite, Target};
use runlines_suite::LoadOptions;

use crate::compat::shipped_suite;
use crate::lookup::{find_suite, load_suite};
use crate::{Failure, Frontend};

const SAMPLE_SUITE: &str = include_str!("../../templates/mock_sample.yaml");

/// Where a run's suite comes from.
pub enum SuiteSource {
    /// This file, or else the one that the working folder has.
    File(Option<PathBuf>),
    /// A file, or else `evals/NAME.yaml`.
    Named(PathBuf),
    /// A suite that no file contains. `place` gives it a folder.
    Text {
        text: String,
        place: PathBuf,
    },
    Loaded(Box<Suite>),
}

impl Default for SuiteSource {
    fn default() -> Self {
        Self::File(None)
    }
}

impl SuiteSource {
    /// The suite and its variables.
    pub(crate) fn load(
        self,
        options: &LoadOptions,
        ui: &dyn Frontend,
    ) -> Result<(Suite, Env), Failure> {
        let suite = match self {
            Self::Named(name) => {
                let file = match name.exists() || name.extension().is_some() {
                    true => name,
                    false => Path::new("evals").join(name).with_extension("yaml"),
                };
                match shipped_suite(&file, options)? {
                    Some(shipped) => shipped,
                    None => load_suite(Some(&file), options, ui)?,
                }
            }
            Self::File(named) if options.mock && find_suite(named.as_deref()).is_err() => {
                return sample_suite(ui);
            }
            Self::File(named) => load_suite(named.as_deref(), options, ui)?,
            Self::Text { text, place } => {
                let loaded = runlines_suite::load_text_with(&text, &place, options)?;
                ui.warn_of_some(&loaded.warnings);
                Suite { file: None, ..loaded.suite }
            }
            Self::Loaded(suite) => *suite,
        };
        let env = runlines_suite::environment(&suite.dir)?;
        Ok((suite, env))
    }
}

fn sample_suite(ui: &dyn Frontend) -> Result<(Suite, Env), Failure> {
    ui.note("There is no suite here, so this is a built-in sample. `runlines init` writes one of your own.");
    let suite =
        runlines_suite::load_text(SAMPLE_SUITE, &std::path::absolute("runlines.yaml")?)?.suite;
    let env = runlines_suite::environment(&suite.dir)?;
    let env = env.iter().chain([("AGENTCI_MOCK_FLAKY", "1")]).collect();
    Ok((Suite { target: Target::Mock, file: None, ..suite }, env))
}
