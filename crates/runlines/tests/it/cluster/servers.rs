use std::fs::{File, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use runlines_testkit::{Answer, Seen, Server};
use tempfile::TempDir;

use crate::support::models::{rulings, usual};
use crate::support::waiting::until;
use crate::support::{Project, Ran};

/// Killed when dropped, so that a failed test leaves nothing running.
pub(super) struct Process(Option<Child>);

pub(super) struct Servers {
    temporal: Option<Process>,
    postgres: Option<Process>,
    pub(super) temporal_port: u16,
    pub(super) postgres_port: u16,
    dir: TempDir,
}

impl Process {
    pub(super) fn of(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub(super) fn signal(&self, name: &str) {
        let id = self.0.as_ref().unwrap().id();
        let sent = Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).status();
        assert!(sent.unwrap().success());
    }

    pub(super) fn end(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Servers {
    pub(super) fn start() -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
        let [temporal_port, postgres_port] = free_ports();
        let mut servers =
            Self { temporal: None, postgres: None, temporal_port, postgres_port, dir };
        servers.restart_postgres(&[]);
        servers.restart_temporal();
        servers
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(super) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.temporal_port)
    }

    pub(super) fn database(&self) -> String {
        format!("postgres://runlines@127.0.0.1:{}/postgres", self.postgres_port)
    }

    /// By SIGKILL.
    pub(super) fn restart_temporal(&mut self) {
        self.temporal = None;
        let mut server = self.temporal("server start-dev --headless --ip 127.0.0.1");
        server.args(["--db-filename", "temporal.db", "--port", &self.temporal_port.to_string()]);
        self.temporal = Some(Process::of(server.stdout(Stdio::null()).stderr(self.log())));
        until(|| TcpStream::connect(self.address()).is_ok());
        until(|| self.ask_temporal("operator namespace describe -n default").code == 0);
    }

    pub(super) fn wipe_temporal(&mut self) {
        self.temporal = None;
        for file in ["temporal.db", "temporal.db-wal", "temporal.db-shm"] {
            let _ = std::fs::remove_file(self.path(file));
        }
        self.restart_temporal();
    }

    pub(super) fn restart_postgres(&mut self, options: &[&str]) {
        self.stop_postgres();
        let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/postgres"));
        server.arg(self.path("postgres")).arg(self.postgres_port.to_string()).args(options);
        self.postgres = Some(Process::of(server.stderr(self.log())));
        until(|| self.sql("SELECT 1").code == 0);
    }

    pub(super) fn ask_temporal(&self, line: &str) -> Ran {
        self.temporal(line).args(["--address", &self.address()]).output().unwrap().into()
    }

    pub(super) fn sql(&self, sql: &str) -> Ran {
        Command::new("psql").args([&self.database(), "-XAtc", sql]).output().unwrap().into()
    }

    /// A client's folder. It has neither the models' address nor a key.
    pub(super) fn client(&self, suite: &str) -> Project {
        Project::with_suite(suite).with_env("RUNLINES_DATABASE_URL", self.database())
    }

    /// A worker in a folder of its own, whose model calls bear `key`.
    pub(super) fn worker(&self, models: &Server, key: &str, slots: usize) -> Worker {
        let project = self.client("").with_env("URL", models.url()).with_env("MODEL_KEY", key);
        Worker::start(project, &format!("--cluster {} --slots {slots}", self.address()))
    }

    /// Starts `line` on the cluster.
    pub(super) fn spawn(&self, client: &Project, line: &str) -> Process {
        Process::of(&mut client.command(line.split(' ').chain(["--cluster", &self.address()])))
    }

    /// With no chance to save anything, as in a crash.
    fn stop_postgres(&mut self) {
        if let Some(server) = self.postgres.take() {
            server.signal("QUIT");
            server.end();
        }
    }

    fn temporal(&self, line: &str) -> Command {
        let program = std::env::var_os("RUNLINES_TEST_TEMPORAL").unwrap_or("temporal".into());
        let mut command = Command::new(program);
        command.args(line.split(' ')).current_dir(&self.dir).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.dir.path());
        command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command
    }

    fn log(&self) -> File {
        File::options().create(true).append(true).open(self.path("log")).unwrap()
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.stop_postgres();
    }
}

pub(super) struct Worker {
    pub(super) process: Process,
    pub(super) project: Project,
}

impl Worker {
    #[track_caller]
    pub(super) fn start(project: Project, flags: &str) -> Self {
        let mut command = project.command(["worker"].into_iter().chain(flags.split(' ')));
        let process = Process::of(command.stderr(File::create(project.path("log")).unwrap()));
        until(|| project.read("log").contains('\n'));
        assert!(project.read("log").starts_with("Taking"), "{}", project.read("log"));
        Self { process, project }
    }
}

pub(super) fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

/// `talks` whose roles all need `MODEL_KEY`.
pub(super) fn keyed_talks(count: usize) -> String {
    crate::support::models::talks(count).replace("'${URL}'", "'${URL}', api_key_env: MODEL_KEY")
}

/// The third talk fails, and the fifth ends in an error.
pub(super) fn mixed(seen: &Seen) -> Answer {
    let is_of = |talk| seen.model == "grader" && seen.last_text().contains(talk);
    match (is_of("Opener 3."), is_of("Opener 5.")) {
        (true, _) => rulings(seen, "no", ""),
        (_, true) => rulings(seen, "unclear", ""),
        _ => usual(seen),
    }
}

/// The key that a request bore, which names its worker.
pub(super) fn sender(seen: &Seen) -> &str {
    seen.headers["authorization"].trim_start_matches("Bearer ")
}
