use std::path::Path;
use std::process::Command;

use super::{Project, Ran};

/// Runs a script of `tests/browser` with these variables, and fails with its output if it does.
#[track_caller]
pub(crate) fn browse(script: &str, variables: &[(&str, &str)]) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser").join(script);
    let output = Command::new("node").arg(script).envs(variables.iter().copied()).output();
    Ran::from(output.unwrap()).exits(0);
}

/// Runs a script that starts the binary by itself, in the project's folder.
#[track_caller]
pub(crate) fn play_in(project: &Project, script: &str, variables: &[(&str, &str)]) {
    let folder = project.path("");
    let own = [("BINARY", env!("CARGO_BIN_EXE_runlines")), ("FOLDER", folder.to_str().unwrap())];
    browse(&format!("{script}.mjs"), &[&own, variables].concat());
}

/// A test for each script, which plays in an empty project.
macro_rules! scripts {
    ($($test:ident: $script:literal,)*) => {$(
        #[test]
        #[ignore = "needs Chromium and RUNLINES_TEST_NODE_DIR"]
        fn $test() {
            $crate::support::browser::play_in(&$crate::support::Project::new(), $script, &[]);
        }
    )*};
}

pub(crate) use scripts;
