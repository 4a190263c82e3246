//! What the commands that draft with a model share.

use std::sync::Arc;

use runlines_analysis::ExperimentFolder;
use runlines_core::env::Env;
use runlines_core::suite::{AgentSpec, ModelSpec, Suite, Target};
use runlines_core::text::counted;
use runlines_engine::{Adviser, PreparedSuite};
use runlines_lab::Experiment;
use runlines_lab::draft::Sources;
use runlines_report::words::some_of;

use crate::{Failure, Frontend};

/// The named model, else the suite's grader, else one whose key is set.
pub(crate) fn drafting_model(
    named: Option<&str>,
    suite: &Suite,
    env: &Env,
) -> Result<ModelSpec, Failure> {
    let of_key = runlines_core::suite::DefaultModels::with_key(env);
    let grader = || suite.grader.as_ref().map(|grader| grader.model.clone());
    let model = named.map(ModelSpec::named).or_else(grader);
    model.or(of_key.map(|models| ModelSpec::named(models.large))).ok_or_else(|| {
        Failure::new("this needs a model\nSet ANTHROPIC_API_KEY or OPENAI_API_KEY, or name one with --model.")
    })
}

/// An experiment called `name` in which only `model` plays.
pub(crate) async fn consult(
    name: &str,
    model: ModelSpec,
    suite: &Suite,
    env: Env,
) -> Result<(Experiment, Adviser), Failure> {
    let bare = Suite { target: Target::Absent, cases: Vec::new(), ..suite.clone() };
    let prepared = Arc::new(PreparedSuite::new(bare.into(), env, None).await?);
    let adviser =
        Adviser::new(&prepared, &AgentSpec::of(model)).map_err(|e| Failure::new(e.message))?;
    Ok((
        Experiment::open(&ExperimentFolder::below(&suite.run.output_dir, name), prepared)?,
        adviser,
    ))
}

pub(super) fn note_what_is_sent(sources: &[&Sources], model: &ModelSpec, ui: &dyn Frontend) {
    let names: Vec<_> = sources.iter().flat_map(|of| &of.files).map(|file| &file.name).collect();
    let (files, some) = (counted(names.len(), "file"), some_of(&names, names.len()));
    ui.note(format_args!("Sending {files} to {}: {some}", model.model));
    match sources.iter().map(|of| of.cut).sum::<usize>() {
        0 => {}
        cut => ui.warn(format_args!(
            "{} did not fit whole; name a smaller knowledge base",
            counted(cut, "file")
        )),
    }
}
