//! Times a hybrid search over 100,000 chunks against a plain scan of the same vectors in memory.
//! Arguments are the dimensions to try.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::time::Instant;

use cpu_time::ProcessTime;
use fastrand::Rng;
use runlines_core::env::Env;
use runlines_core::suite::ModelSpec;
use runlines_llm::Endpoints;
use runlines_testkit::{Answer, Server};
use runlines_tools::{IngestOptions, Knowledge, Query};

const CHUNKS: usize = 100_000;
const CHUNKS_IN_A_FILE: usize = 100;
const WORDS_IN_A_CHUNK: usize = 150;
const VOCABULARY: f64 = 100_000.0;
const WORDS_IN_A_QUERY: usize = 8;
const QUERIES: usize = 51;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Words of rank below `rarest`, each as frequent as Zipf's law has it.
fn text(words: usize, rarest: f64, random: &mut Rng) -> String {
    let words = (0..words).map(|_| format!("w{}", rarest.powf(random.f64()) as u32));
    words.collect::<Vec<_>>().join(" ")
}

fn vector_of(text: &str, dimension: usize) -> Vec<f32> {
    let mut seed = DefaultHasher::new();
    text.hash(&mut seed);
    let mut random = Rng::with_seed(seed.finish());
    (0..dimension).map(|_| f32::from(random.i8(..))).collect()
}

/// One pass over one block of memory, with 16 running sums, keeping only the best score.
#[inline(never)]
fn plain_scan(vectors: &[f32], query: &[f32]) -> f32 {
    let dot = |vector: &[f32]| {
        let mut sums = [0.0_f32; 16];
        for (a, b) in vector.as_chunks::<16>().0.iter().zip(query.as_chunks::<16>().0) {
            for lane in 0..16 {
                sums[lane] += a[lane] * b[lane];
            }
        }
        sums.iter().sum()
    };
    vectors.chunks_exact(query.len()).map(dot).fold(f32::MIN, f32::max)
}

/// Reads the same memory and computes next to nothing. A scan as fast as this is a fair one.
#[inline(never)]
fn bare_read(vectors: &[f32]) -> u32 {
    vectors.iter().fold(0, |bits, value| bits ^ value.to_bits())
}

/// Milliseconds on the clock, and of CPU in all threads, the embedding server's included.
#[derive(Default)]
struct Times {
    clock: Vec<f64>,
    cpu: Vec<f64>,
}

impl Times {
    async fn add<T>(&mut self, work: impl Future<Output = T>) -> T {
        let (clock, cpu) = (Instant::now(), ProcessTime::now());
        let done = black_box(work.await);
        self.cpu.push(cpu.elapsed().as_secs_f64() * 1000.0);
        self.clock.push(clock.elapsed().as_secs_f64() * 1000.0);
        done
    }

    fn medians(&self) -> [f64; 2] {
        [self.clock.clone(), self.cpu.clone()].map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        })
    }
}

async fn compare(knowledge: &Knowledge, vectors: &[f32]) -> Outcome {
    let mut random = Rng::with_seed(2);
    let [mut read, mut scan, mut hybrid, mut meaning, mut keyword, mut common] = Default::default();
    for _ in 0..QUERIES {
        let mut query = |rarest| Query::new(text(WORDS_IN_A_QUERY, rarest, &mut random));
        let asked = vector_of(&query(VOCABULARY).text, vectors.len() / CHUNKS);
        Times::add(&mut read, async { bare_read(black_box(vectors)) }).await;
        Times::add(&mut scan, async { plain_scan(black_box(vectors), &asked) }).await;
        for (times, query) in [
            (&mut hybrid, query(VOCABULARY)),
            (&mut meaning, Query { fts_weight: 0.0, ..query(VOCABULARY) }),
            (&mut keyword, Query { vector_weight: 0.0, ..query(VOCABULARY) }),
            (&mut common, query(100.0)),
        ] {
            assert_eq!(Times::add(times, knowledge.search(&query)).await?.note, None);
        }
    }
    let [scan_clock, scan_cpu] = scan.medians();
    for (label, times) in [
        ("plain scan", scan),
        ("bare read of the same memory", read),
        ("hybrid search", hybrid),
        ("  by meaning alone", meaning),
        ("  by keyword alone", keyword),
        ("hybrid, commonest words only", common),
    ] {
        let [clock, cpu] = times.medians();
        let (clock_ratio, cpu_ratio) = (clock / scan_clock, cpu / scan_cpu);
        println!(
            "  {label:30}{clock:6.1} ms {clock_ratio:5.2}x   CPU {cpu:6.1} ms {cpu_ratio:5.2}x"
        );
    }
    Ok(())
}

async fn measure(dimension: usize) -> Outcome {
    let server = Server::start_unlogged(0, move |request| {
        let texts = request.body["input"].as_array().into_iter().flatten();
        Answer::embeddings(texts.map(|text| vector_of(text.as_str().unwrap_or(""), dimension)))
    })?;
    let spec = ModelSpec { base_url: Some(server.url()), ..ModelSpec::named("embedder") };
    let client = Endpoints::new(Env::default()).client(&spec)?;
    let folder = tempfile::tempdir()?;
    let (mut random, mut vectors) = (Rng::with_seed(1), Vec::new());
    for file in 0..CHUNKS / CHUNKS_IN_A_FILE {
        let chunks =
            [(); CHUNKS_IN_A_FILE].map(|()| text(WORDS_IN_A_CHUNK, VOCABULARY, &mut random));
        vectors.extend(chunks.iter().flat_map(|chunk| vector_of(chunk, dimension)));
        std::fs::write(folder.path().join(format!("{file}.md")), chunks.join("\n\n"))?;
    }
    let knowledge = Knowledge::new(folder.path().join("k.db"), folder.path().into(), Some(client));
    let options = IngestOptions { chunk_overlap: 0, ..IngestOptions::default() };
    let start = Instant::now();
    assert_eq!(knowledge.ingest(folder.path(), &options).await?.chunks_embedded, CHUNKS);
    println!("dimension {dimension}: ingest {:.1} s", start.elapsed().as_secs_f64());
    let start = Instant::now();
    knowledge.search(&Query::new("w5000")).await?;
    println!("  first search, which loads the vectors: {} ms", start.elapsed().as_millis());
    compare(&knowledge, &vectors).await
}

#[tokio::main]
async fn main() -> Outcome {
    for dimension in std::env::args().filter_map(|argument| argument.parse().ok()) {
        measure(dimension).await?;
    }
    Ok(())
}
