use std::io::{self, Write};
use std::path::{Path, PathBuf};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::job::{Finished, Job};
use super::memory;
use super::settings::{
    CPUS, FILE_BYTES, MEMORY_BYTES, PROCESSES, TEMPORARY_BYTES, VARIABLES, WORK,
};

/// What the code sees of the host, read-only: the system's programs and libraries.
const SYSTEM: [&str; 7] =
    ["/usr", "/bin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];

/// These reach the user's keyring, or use memory that shows in no process.
const REFUSED_CALLS: [libc::c_long; 9] = [
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_io_uring_setup,
];

/// Where `nobody` can reach the working folder, whatever the folders above it allow.
const HANDED_OVER: &str = "/tmp/work";
const BECOME_NOBODY: &str = r#"chown -Rh 65534:65534 "$0" &&
exec setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=-all "$@""#;

/// The path of `bwrap`.
pub(super) struct Bubblewrap(pub(super) PathBuf);

impl Bubblewrap {
    pub(super) async fn run(&self, job: &Job<'_>) -> io::Result<Finished> {
        let filter = system_call_filter()?;
        let mut command = Command::new("/bin/sh");
        // The code can read the environment of bwrap itself, so that is empty too.
        command.env_clear().current_dir("/");
        command.args(["-c", r#"exec "$@" 3<"$0""#]).arg(filter.path());
        if rustix::process::geteuid().is_root() {
            self.leave_root(&mut command, job.folder);
            isolate(&mut command, Path::new("/tmp/bwrap"), Path::new(HANDED_OVER));
        } else {
            isolate(&mut command, &self.0, job.folder);
        }
        let cpu_seconds = (job.time_limit.as_secs_f64() * CPUS).ceil();
        command.args(["/usr/bin/env", "-i"]).args(VARIABLES).args([
            "prlimit".into(),
            format!("--data={MEMORY_BYTES}"),
            format!("--nproc={PROCESSES}"),
            format!("--fsize={FILE_BYTES}"),
            format!("--cpu={cpu_seconds}"),
            "--nofile=256".into(),
            "--core=0".into(),
        ]);
        command.args(job.language.interpreter());
        job.run(command, memory::exceeded).await
    }

    /// The kernel exempts root from the process limit, even in a user namespace, and root owns the
    /// devices. So root starts the sandbox as `nobody`, from a view in which a link planted in the
    /// working folder leads `chown` to nothing that it can change.
    fn leave_root(&self, command: &mut Command, folder: &Path) {
        command.arg(&self.0).args(["--ro-bind", "/", "/", "--bind", "/proc", "/proc"]);
        command.args(["--dev", "/dev", "--tmpfs", "/tmp", "--cap-add", "ALL"]);
        command.arg("--ro-bind").arg(&self.0).arg("/tmp/bwrap");
        command.arg("--bind").arg(folder).arg(HANDED_OVER);
        command.args(["/bin/sh", "-c", BECOME_NOBODY, HANDED_OVER]);
    }
}

fn isolate(command: &mut Command, bwrap: &Path, folder: &Path) {
    command.arg(bwrap).args(["--unshare-all", "--unshare-user", "--disable-userns"]);
    command.args(["--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command.args(["--seccomp", "3", "--hostname", "sandbox"]);
    command.args(SYSTEM.iter().flat_map(|path| ["--ro-bind-try", path, path]));
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    for scratch in ["/tmp", "/dev/shm"] {
        command.args(["--size", &TEMPORARY_BYTES.to_string(), "--tmpfs", scratch]);
    }
    command.arg("--bind").arg(folder).args([WORK, "--chdir", WORK]);
    command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
}

/// A seccomp program in the form that bwrap reads.
fn system_call_filter() -> io::Result<NamedTempFile> {
    let compile = || {
        let refused = REFUSED_CALLS.iter().map(|call| (*call as _, Vec::new())).collect();
        let missing = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
        let processor = std::env::consts::ARCH.try_into()?;
        BpfProgram::try_from(SeccompFilter::new(refused, SeccompAction::Allow, missing, processor)?)
    };
    let steps = compile().map_err(io::Error::other)?.into_iter().flat_map(|step| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    });
    let mut file = NamedTempFile::new()?;
    file.write_all(&steps.collect::<Vec<u8>>())?;
    Ok(file)
}
