//! Queries made from questions and their known answers, with no model.

use std::path::Path;

use runlines_suite::{LoadError, table};
use serde_json::{Value, json};

use super::outline::filled;

const QUESTION_COLUMNS: [&str; 2] = ["question", "query"];
const MOST_TERMS: usize = 5;
const COMMON_WORDS: &str = "about also been could does each from have into just like more most only \
    other over should some such than that their them then there these they this those very were what \
    when where which while will with within would your";

/// `file` is a table with `question` and `answer`.
pub fn queries_from_answers(file: &Path) -> Result<Vec<Value>, LoadError> {
    let rows = table::read(file, &["question", "answer", "query"])?.rows;
    let entries = rows.iter().map(|row| {
        let question = filled(QUESTION_COLUMNS.iter().filter_map(|column| row.text(column)));
        let answer = filled(row.text("answer")).pop();
        let (question, answer) = question.first().zip(answer).ok_or_else(|| {
            LoadError::new(file, Some(row.line), "this row needs a `question` and an `answer`")
        })?;
        let terms = telling_terms(question, &answer);
        Ok(json!({"query": question, "correctness": {"any_expected_in_answer": terms}}))
    });
    match entries.collect::<Result<Vec<_>, _>>()? {
        none if none.is_empty() => Err(LoadError::new(file, None, "has no questions")),
        entries => Ok(entries),
    }
}

/// The answer's first long words that the question lacks, or else all of it.
fn telling_terms(question: &str, answer: &str) -> Vec<String> {
    let (question, answer) = (question.to_lowercase(), answer.to_lowercase());
    let mut terms = Vec::new();
    for word in answer.split_whitespace().map(|w| w.trim_matches(|c: char| !c.is_alphanumeric())) {
        let is_telling = word.chars().count() >= 4
            && !COMMON_WORDS.split(' ').any(|common| common == word)
            && !question.contains(word);
        if is_telling && terms.len() < MOST_TERMS && !terms.contains(&word) {
            terms.push(word);
        }
    }
    terms.extend(terms.is_empty().then(|| answer.trim_end_matches('.')));
    terms.into_iter().map(str::to_owned).collect()
}
