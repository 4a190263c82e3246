use std::fs;
use std::path::Path;

use runlines_core::env::Env;
use runlines_core::suite::ModelSpec;
use runlines_llm::Endpoints;
use runlines_testkit::{Answer, Seen, Server};
use runlines_tools::{Found, IngestOptions, Ingested, Knowledge, Query};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::{assert_refused, call, fixture, make_newer, put};

const TOPICS: [&str; 3] = ["refund money", "parcel shipping", "probe"];

fn inputs(request: &Seen) -> Vec<String> {
    serde_json::from_value(request.body["input"].clone()).unwrap()
}

/// A dimension for each topic: how many of its words the text contains.
fn by_topic(request: &Seen, topics: &[&str]) -> Answer {
    let count =
        |text: &str, topic: &str| topic.split(' ').filter(|w| text.contains(w)).count() as f32;
    Answer::embeddings(
        inputs(request).iter().map(|text| topics.iter().map(|t| count(text, t)).collect()),
    )
}

fn embedder() -> Server {
    Server::start(|request| by_topic(request, &TOPICS))
}

fn documents() -> TempDir {
    let home = tempdir().unwrap();
    put(home.path(), "docs/refunds.md", "A refund takes a week.\n\n七天内可以申请退款。");
    put(home.path(), "docs/deep/post.txt", "Your parcel's code is ZX-81.");
    home
}

fn open(home: &Path, model: Option<(&Server, &str)>) -> Knowledge {
    let client = model.map(|(server, name)| {
        let spec = ModelSpec { base_url: Some(server.url()), ..ModelSpec::named(name) };
        Endpoints::new(Env::default()).client(&spec).unwrap()
    });
    Knowledge::new(home.join("knowledge-1.db"), home.into(), client)
}

async fn ingest(knowledge: &Knowledge, home: &Path) -> Ingested {
    let options = IngestOptions { chunk_size: 30, chunk_overlap: 0, ..IngestOptions::default() };
    knowledge.ingest(&home.join("docs"), &options).await.unwrap()
}

async fn search(knowledge: &Knowledge, text: &str) -> Found {
    knowledge.search(&Query::new(text)).await.unwrap()
}

fn contents(found: &Found) -> Vec<&str> {
    found.passages.iter().map(|passage| passage.content.as_str()).collect()
}

#[tokio::test]
async fn with_no_model_search_is_by_keyword_and_says_so() {
    let home = documents();
    let knowledge = open(home.path(), None);
    assert!(search(&knowledge, "refund").await.note.unwrap().contains("is empty"));
    assert!(!home.path().join("knowledge-1.db").exists());
    assert!(ingest(&knowledge, home.path()).await.note.unwrap().contains("keyword only"));
    let found = call(&knowledge, "knowledge_search", json!({"query": "how long do refunds take?"}));
    let found = found.await.unwrap();
    assert!(
        found.ends_with("a week.\n\nSearched by keyword only: no embedding model is set."),
        "{found}"
    );
    assert_eq!(contents(&search(&knowledge, "请问怎么退款？").await), ["七天内可以申请退款。"]);
    assert_eq!(search(&knowledge, "parcel's \"zx-81").await.passages.len(), 1);
    assert_eq!(search(&knowledge, "'*").await.passages, []);
}

#[tokio::test]
async fn the_two_rankings_are_fused_by_reciprocal_rank() {
    let (home, server) = (documents(), embedder());
    let knowledge = open(home.path(), Some((&server, "m")));
    ingest(&knowledge, home.path()).await;
    let scores = |found: Found| found.passages.iter().map(|p| p.score).collect::<Vec<_>>();
    let found = search(&knowledge, "money ZX-81").await;
    assert_eq!(contents(&found), ["A refund takes a week.", "Your parcel's code is ZX-81."]);
    assert_eq!(scores(found), [0.7 / 60.0, 0.3 / 60.0]);
    assert_eq!(
        scores(search(&knowledge, "refund money shipping").await),
        [0.3 / 60.0 + 0.7 / 60.0, 0.7 / 61.0]
    );

    let ask = |tool, arguments| call(&knowledge, tool, arguments);
    let only = |file| json!({"query": "money shipping", "source_filter": file, "top_k": "1"});
    let found = ask("knowledge_search", only("refunds.md")).await.unwrap();
    assert!(found.ends_with("refunds.md (score 0.7071)\nA refund takes a week."), "{found}");
    assert_refused(ask("knowledge_search", only("funds.md")).await, "has no file `funds.md`");
    assert_refused(ask("hybrid_search", json!({"query": "a", "top_k": 0})).await, "from 1 to 100");
    assert_refused(ask("hybrid_search", json!({"query": "a", "fts_weight": -1})).await, "weights");
    let stats = ask("knowledge_stats", json!({})).await.unwrap();
    assert_eq!(stats, "3 chunks from 2 files; 3 embedded by m, dimension 3.");
}

#[tokio::test]
async fn only_what_changed_is_embedded_and_another_reader_sees_it() {
    let (home, server) = (documents(), embedder());
    let [knowledge, reader] = [(); 2].map(|()| open(home.path(), Some((&server, "m"))));
    ingest(&knowledge, home.path()).await;
    assert_eq!(contents(&search(&reader, "shipping").await), ["Your parcel's code is ZX-81."]);

    put(
        home.path(),
        "docs/refunds.md",
        "\u{feff}A refund takes a week.\r\n\r\n七天内可以申请退款。",
    );
    assert_eq!(
        ingest(&knowledge, home.path()).await,
        Ingested { unchanged: 2, ..Ingested::default() }
    );

    put(home.path(), "docs/refunds.md", "Each parcel is weighed.\n\nA refund takes a week.");
    fs::remove_dir_all(home.path().join("docs/deep")).unwrap();
    let report = ingest(&knowledge, home.path()).await.to_string();
    assert_eq!(report, "1 file indexed, 0 unchanged, 1 removed; 1 new chunk, 1 embedded.");
    assert_eq!(inputs(&server.requests().pop().unwrap()), ["Each parcel is weighed."]);
    assert_eq!(
        contents(&search(&reader, "shipping ZX-81 退款").await),
        ["Each parcel is weighed."]
    );
    assert_eq!(search(&reader, "money").await.passages[0].position, 1);
}

#[tokio::test]
async fn an_ingest_leaves_other_folders_and_other_patterns_alone() {
    let (home, elsewhere) = (documents(), documents());
    put(home.path(), "docs2/table.CSV", "a,b");
    put(home.path(), "docs2/.hidden/table.csv", "a,b");
    put(home.path(), "docs2/binary.csv", "\0");
    let knowledge = open(home.path(), None);
    ingest(&knowledge, home.path()).await;
    ingest(&knowledge, elsewhere.path()).await;
    let report =
        call(&knowledge, "ingest_directory", json!({"path": ".", "patterns": "*.csv"})).await;
    assert!(report.unwrap().contains("binary.csv: it is not text"));
    assert_eq!(ingest(&knowledge, home.path()).await.unchanged, 2);
    assert_eq!(knowledge.stats().await.unwrap().files, 5);
    let overlapping = json!({"path": ".", "chunk_size": 9, "chunk_overlap": 9});
    assert_refused(call(&knowledge, "ingest_directory", overlapping).await, "must be below");
}

#[cfg(unix)]
#[tokio::test]
async fn the_tool_ingests_nothing_outside_the_workspace() {
    let (home, outside) = (tempdir().unwrap(), documents());
    for (link, target) in [("folder", "docs"), ("file.md", "docs/refunds.md")] {
        std::os::unix::fs::symlink(outside.path().join(target), home.path().join(link)).unwrap();
    }
    let knowledge = open(home.path(), None);
    let ingest = |path| call(&knowledge, "ingest_directory", json!({"path": path}));
    for path in [outside.path().to_str().unwrap(), "..", "folder"] {
        assert_refused(ingest(path).await, "outside");
    }
    assert!(ingest(".").await.unwrap().contains("Skipped file.md"));
    assert_eq!(knowledge.stats().await.unwrap().files, 0);
}

#[tokio::test]
async fn another_model_is_noticed_even_under_the_same_name() {
    let (home, first) = (documents(), embedder());
    ingest(&open(home.path(), Some((&first, "m"))), home.path()).await;
    let note = search(&open(home.path(), Some((&first, "n"))), "refund").await.note.unwrap();
    assert!(note.contains("keyword only: the vectors are from m, not n"), "{note}");

    let second = Server::start(|request| by_topic(request, &["probe", TOPICS[1], TOPICS[0]]));
    let knowledge = open(home.path(), Some((&second, "m")));
    let note = search(&knowledge, "refund").await.note.unwrap();
    assert!(note.contains("keyword only: the embedding model changed"), "{note}");
    let report = ingest(&knowledge, home.path()).await;
    assert!(report.chunks_embedded == 3 && report.note.unwrap().contains("model changed"));
    assert_eq!(contents(&search(&knowledge, "money").await), ["A refund takes a week."]);
}

#[tokio::test]
async fn a_failed_ingest_goes_on_where_it_stopped() {
    let home = tempdir().unwrap();
    put(
        home.path(),
        "docs/a.md",
        (0..70).map(|n| format!("A refund, number {n}.\n\n")).collect::<String>(),
    );
    let server = Server::start(|request| match request.index {
        2 => Answer::error(400, "too long"),
        _ => by_topic(request, &TOPICS),
    });
    let knowledge = open(home.path(), Some((&server, "m")));
    let small = json!({"path": "docs", "chunk_size": 30, "chunk_overlap": 0});
    assert_refused(call(&knowledge, "ingest_directory", small).await, "too long");
    assert!(search(&knowledge, "money").await.note.unwrap().starts_with("6 of 70 chunks are not"));
    assert_eq!(ingest(&knowledge, home.path()).await.chunks_embedded, 6);
}

#[tokio::test]
async fn common_words_count_only_when_no_other_is_found() {
    let home = tempdir().unwrap();
    put(
        home.path(),
        "docs/a.md",
        "The usual words again.\n\n".repeat(1100) + "One zebra, no more.",
    );
    let knowledge = open(home.path(), None);
    ingest(&knowledge, home.path()).await;
    assert_eq!(contents(&search(&knowledge, "the usual zebra").await), ["One zebra, no more."]);
    assert_eq!(search(&knowledge, "the usual unicorn").await.passages.len(), 5);
}

#[tokio::test]
async fn format_1_opens_and_a_newer_one_is_refused() {
    let (home, server) = (documents(), embedder());
    let path = fixture("knowledge-1.db", home.path());
    let knowledge = open(home.path(), Some((&server, "m")));
    let found = search(&knowledge, "money 退款").await;
    assert_eq!(contents(&found), ["A refund takes a week.", "七天内可以申请退款。"]);
    assert_eq!(ingest(&knowledge, home.path()).await.chunks_embedded, 0);
    make_newer(&path);
    assert_refused(open(home.path(), None).stats().await, "has format 9");
}
