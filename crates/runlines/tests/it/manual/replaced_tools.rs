use crate::support::Project;

/// Each command of the four tools, with every flag that it has there.
const COMMANDS: &str = "
init
validate FILE
doctor FILE
run FILE --count 2 --parallelism 2 --output-dir D --per-turn-timeout-seconds 9 --max-retries-per-turn 0 --evolve-tester-agent
status RUN
resume RUN --config F --parallelism 2 --per-turn-timeout-seconds 9 --max-retries-per-turn 1
resume RUN -c F
export RUN --format jsonl --out F
improve --agent tester --run RUN --config F

test -c F -y --baseline-dir D -t a --tags b --format github -o F -w 4 --mock -n 2 --fail-on-flaky --sample-ensemble 0.5
test --config F --yes --format html --output F --workers 4 --runs 2
eval -c F -t a --format prometheus -o F -w 4 --sample-ensemble 1
simulate --mock --runs 2 --max-cost 1 --record
simulate --replay RUN
doctor -c F
init --hook --force --example --runner m:f
init --generate --kb-path D --mode mock --golden-file F --agent-description TEXT
bootstrap --runner m:f --queries F --agent A --output F --baseline-dir D -y
calibrate -s F -n 2 --dry-run -y
calibrate --spec F --samples 2
save --agent A --version V --trace-file F --query Q -c F --baseline-dir D --force-save
baselines --agent A -c F --baseline-dir D
diff -b V -c V -a A --config F --baseline-dir D --format github --query Q
diff --baseline V --compare V --agent A --format json
report -i F -o F
report --input F --output F
judge-audit -c F -y --baseline-dir D -r 3 --labels F --sample 5 --format json
generate-checks -c F -y --baseline-dir D --kb D --dry-run
record NAME -s F -o F --json
record NAME --suite F
run -s F -n 2 -t a --tag b --fail-on-cost 1 --ci --json --diff --html F
run --suite F --runs 2 --no-diff

diagnose FILE -f md
diagnose --format json
report FILE -o F
data FILE -o D -c radar
data --output D --chart heatmap
converge FILE -c 5 -r 5 -t 0.8 --dry-run --json-stream
converge --max-cycles 5 --max-rounds 5 --target 0.8
optimize FILE
status

run -m M -p http --name N --system-prompt S --api-key K --base-url U -i TEXT -v
run --model M --provider dummy --initial TEXT --verbose
chat -m M -p http --name N --system-prompt S --api-key K --base-url U -v
serve --host 127.0.0.1 -p 3080 --reload
serve --port 3080
eval -s basic -m M -j M --no-judge
eval --suite basic --model M --judge M
plugin list --url http://127.0.0.1:3080
plugin load PATH --url http://127.0.0.1:3080
plugin reload NAME
plugin unload NAME
sandbox init
version
";

/// Arguments are read in order, so `--help` is reached only if all before it are accepted.
#[test]
fn their_commands_and_flags_are_accepted() {
    let project = Project::new();
    project.run("run --no-such-flag --help").exits(2);
    let lines = COMMANDS.lines().filter(|line| !line.is_empty());
    let refusals = lines.map(|line| project.run(&format!("{line} --help")).stderr);
    assert_eq!(refusals.collect::<String>(), "");
}
