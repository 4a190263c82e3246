//! Decides who plays each role, from the file, the flags and what the cases need.

use runlines_core::suite::{AgentSpec, Case, ModelSpec, RunnerTarget, Suite, Target};

use super::judges::{ensemble, observer_is_off};
use crate::compat::assign_default_models;
use crate::error::{Mark, Problem, Result};
use crate::load::Loader;
use crate::yaml::Node;

/// `marks` says where each of the suite's cases is written.
pub(crate) fn assign_roles(
    loader: &mut Loader<'_>,
    root: &Node,
    suite: &mut Suite,
    marks: &[Mark],
) -> Result<()> {
    if let Some(function) = &loader.options.target_function {
        let of_variants = suite.variants.iter_mut().map(|variant| &mut variant.target);
        for (place, target) in [&mut suite.target].into_iter().chain(of_variants).enumerate() {
            let written = match std::mem::take(target) {
                Target::Runner(written) => written,
                _ if place == 0 => RunnerTarget { capture: true, ..RunnerTarget::default() },
                _ => {
                    let message =
                        "a function cannot stand in for the variants of a target that is no runner";
                    return Err(Problem { message: message.into(), ..Problem::default() });
                }
            };
            let conversation_runner = Some(function.clone());
            *target = Target::Runner(RunnerTarget { runner: None, conversation_runner, ..written });
        }
    }
    // The reader of `tasks` has its own meaning for the models' names.
    if loader.options.mock || !root.has("tasks") {
        apply_options(loader, suite)?;
    }
    let first = |needs: fn(&Case) -> bool| {
        suite.cases.iter().position(|case| needs(case)).map(|i| marks[i])
    };
    if !suite.target.hears_earlier_turns()
        && let Some(at) = first(|case| case.max_replies > 1)
    {
        let problem =
            at.problem("this case has several turns, but `runner` gets only the last message");
        return Err(problem.hint(
            "give a `conversation_runner`, which gets all messages, or set `target.stateful: true` \
             if the function remembers the conversation",
        ));
    }
    let simulated = first(Case::needs_tester);
    let judged = first(|case| case.needs_judge() || !case.dimensions.is_empty());
    let halting =
        first(|case| case.brief.as_ref().is_some_and(|brief| !brief.halt_when.is_empty()));
    if root.has("agent") && !loader.options.mock && (simulated.is_some() || judged.is_some()) {
        let needs = (simulated.is_some(), judged.is_some());
        assign_default_models(loader, suite, needs, ensemble(root)?.enabled)?;
    }
    let is_fake = suite.target.is_fake();
    let is_off = observer_is_off(root)?;
    let stand_ins = [
        (&mut suite.tester, "fake:tester", loader.options.mock && simulated.is_some()),
        (&mut suite.observer, "fake:observer", is_fake && simulated.or(halting).is_some()),
        (&mut suite.grader, "fake:grader", is_fake && judged.is_some()),
    ];
    for (role, fake, stands_in) in stand_ins {
        if stands_in && !has_model(role) {
            role.get_or_insert_default().model = ModelSpec::named(fake);
        }
        *role = role.take().filter(|agent| !agent.model.model.is_empty());
    }
    suite.observer = suite.observer.take().filter(|_| !is_off);
    if let Some(at) = halting.filter(|_| suite.observer.is_none() && !is_off) {
        loader.warn(
            at.problem("`halt_when` is unused, since the suite has no observer")
                .hint("add `observer: {model: …}`"),
        );
    }
    let missing = |at: Mark, need, role| {
        at.problem(format!("this case {need}, but the suite has no {role}"))
            .hint(format!("add `{role}: {{model: …}}`"))
    };
    match (simulated.filter(|_| suite.tester.is_none()), judged.filter(|_| suite.grader.is_none()))
    {
        (Some(at), _) => Err(missing(at, "needs a model to play the user", "tester")),
        (_, Some(at)) if suite.target != Target::Absent => {
            Err(missing(at, "needs a model to judge it", "grader"))
        }
        _ => Ok(()),
    }
}

fn has_model(role: &Option<AgentSpec>) -> bool {
    role.as_ref().is_some_and(|agent| !agent.model.model.is_empty())
}

fn apply_options(loader: &Loader<'_>, suite: &mut Suite) -> Result<()> {
    if loader.options.mock {
        suite.target = Target::Mock;
        suite.variants.iter_mut().for_each(|variant| variant.target = Target::Mock);
        suite.ensemble.clear();
        (suite.tester, suite.observer, suite.grader) = (None, None, None);
        return Ok(());
    }
    if let Some(name) = &loader.options.grader_model {
        suite.grader.get_or_insert_default().model.model.clone_from(name);
        suite.ensemble.clear();
    }
    let Some(name) = &loader.options.target_model else { return Ok(()) };
    if suite.target == Target::Absent {
        let agent = AgentSpec::of(ModelSpec::named(name)).into();
        suite.target = Target::Model { agent, stateful: false };
    }
    let refusal = |why| Problem { message: format!("`--model`: {why}"), ..Problem::default() };
    suite.target.set_model(name).map_err(refusal)
}
