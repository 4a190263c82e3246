//! The memory of a sandbox as a whole. The kernel's own limit is for each process alone.

use std::fs;
use std::time::Duration;

use super::settings::MEMORY_BYTES;
use crate::catalog::blocking;

const INTERVAL: Duration = Duration::from_millis(50);

/// Ends when `root` and the processes under it use too much.
pub(super) async fn exceeded(root: u32) -> String {
    while blocking(move || held_under(root)).await <= MEMORY_BYTES {
        tokio::time::sleep(INTERVAL).await;
    }
    format!("stopped at the memory limit of {} MiB", MEMORY_BYTES >> 20)
}

fn held_under(root: u32) -> u64 {
    let mut processes = vec![root.to_string()];
    let mut total = 0;
    while let Some(process) = processes.pop() {
        let mut held = 0;
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            let read = |file| fs::read_to_string(thread.path().join(file)).unwrap_or_default();
            processes.extend(read("children").split_whitespace().map(str::to_owned));
            // Threads share their memory, but one that has ended shows none.
            if held == 0 {
                held = share_of(&read("smaps_rollup"));
            }
        }
        total += held;
    }
    total
}

/// Pages that processes share are split between them, and pages of files are left out.
fn share_of(rollup: &str) -> u64 {
    let fields = rollup.lines().filter_map(|line| line.strip_suffix(" kB")?.split_once(':'));
    let counted = fields.filter(|(name, _)| matches!(*name, "Pss_Anon" | "Pss_Shmem" | "SwapPss"));
    counted.filter_map(|(_, size)| size.trim().parse::<u64>().ok()).sum::<u64>() << 10
}
