//! Times a hybrid search over 100,000 chunks against a plain scan of the same vectors in memory.
//! Arguments are the dimensions to try.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::time::Instant;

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
const QUERIES: usize = 100;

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

/// One pass over one block of memory, with 32 running sums, keeping only the best score.
fn plain_scan(vectors: &[f32], query: &[f32]) -> f32 {
    let dot = |vector: &[f32]| {
        let mut sums = [0.0_f32; 32];
        for (a, b) in vector.as_chunks::<32>().0.iter().zip(query.as_chunks::<32>().0) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        let folded: [f32; 4] = std::array::from_fn(|i| (0..8).map(|j| sums[4 * j + i]).sum());
        folded.iter().sum()
    };
    vectors.chunks_exact(query.len()).map(dot).fold(f32::MIN, f32::max)
}

/// The median and the 90th percentile.
fn spread(mut times: Vec<f64>) -> (f64, f64) {
    times.sort_by(f64::total_cmp);
    (times[times.len() / 2], times[times.len() * 9 / 10])
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

async fn compare(knowledge: &Knowledge, vectors: &[f32], label: &str, rarest: f64) -> Outcome {
    let mut random = Rng::with_seed(2);
    let (mut scans, mut searches) = (Vec::new(), Vec::new());
    for _ in 0..QUERIES {
        let query = Query::new(text(WORDS_IN_A_QUERY, rarest, &mut random));
        let asked = vector_of(&query.text, vectors.len() / CHUNKS);
        let start = Instant::now();
        black_box(plain_scan(black_box(vectors), &asked));
        scans.push(milliseconds(start));
        let start = Instant::now();
        let found = knowledge.search(&query).await?;
        searches.push(milliseconds(start));
        assert_eq!((found.passages.len(), found.note), (query.top_k, None));
    }
    let ((scan, _), (search, slow)) = (spread(scans), spread(searches));
    let speed = size_of_val(vectors) as f64 / scan / 1e6;
    println!(
        "  {label}: hybrid {search:.1} ms (p90 {slow:.1}), scan {scan:.1} ms ({speed:.0} GB/s), \
         ratio {:.2}",
        search / scan
    );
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
    println!("  first search, which loads the vectors: {:.0} ms", milliseconds(start));
    compare(&knowledge, &vectors, "words drawn like the text's", VOCABULARY).await?;
    compare(&knowledge, &vectors, "only the 100 commonest words", 100.0).await
}

#[tokio::main]
async fn main() -> Outcome {
    for dimension in std::env::args().filter_map(|argument| argument.parse().ok()) {
        measure(dimension).await?;
    }
    Ok(())
}
