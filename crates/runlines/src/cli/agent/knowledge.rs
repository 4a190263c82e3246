use std::path::PathBuf;

use runlines_app::Failure;
use runlines_app::agent::working_folder;
use runlines_core::text::printable;
use runlines_tools::{IngestOptions, Query};

use crate::cli::shared::print_data;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Index a folder's files. Only those that changed are read again
    Ingest {
        path: PathBuf,
        /// Which files to take
        #[arg(long, value_delimiter = ',', default_values_t = IngestOptions::default().patterns)]
        patterns: Vec<String>,
        #[arg(long, value_name = "CHARS", default_value_t = IngestOptions::default().chunk_size)]
        chunk_size: usize,
        /// [default: a fifth of the size]
        #[arg(long, value_name = "CHARS")]
        chunk_overlap: Option<usize>,
    },
    /// Show the passages that best fit these words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        #[arg(long, value_name = "N", default_value_t = Query::new("").top_k)]
        limit: usize,
        /// Only the files whose path ends in this
        #[arg(long, value_name = "FILE")]
        source: Option<String>,
    },
    /// Count what is indexed
    Stats,
}

impl Command {
    pub(super) async fn run(self) -> Result<(), Failure> {
        let (folder, env) = working_folder()?;
        let knowledge = folder.knowledge(&env)?;
        let told = match self {
            Self::Ingest { path, patterns, chunk_size, chunk_overlap } => {
                let chunk_overlap = chunk_overlap.unwrap_or(chunk_size / 5);
                knowledge
                    .ingest(&path, &IngestOptions { patterns, chunk_size, chunk_overlap })
                    .await?
                    .to_string()
            }
            Self::Search { words, limit, source } => knowledge
                .search(&Query { top_k: limit, source, ..Query::new(words.join(" ")) })
                .await?
                .to_string(),
            Self::Stats => knowledge.stats().await?.to_string(),
        };
        print_data(printable(told.trim_end()));
        Ok(())
    }
}
