use std::sync::OnceLock;

use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde::Serialize;

/// A Jinja template that ships with runlines, such as a prompt. Values are put in as they are, and
/// a line that contains only a block tag leaves no empty line.
pub struct Template {
    source: &'static str,
    compiled: OnceLock<Environment<'static>>,
}

impl Template {
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    pub fn render(&self, values: impl Serialize) -> String {
        let compiled =
            self.compiled.get_or_init(|| self.compile().expect("a shipped template is valid"));
        let rendered =
            compiled.get_template("").and_then(|template| template.render(Serde(values)));
        rendered.expect("a shipped template renders any values")
    }

    fn compile(&self) -> Result<Environment<'static>, minijinja::Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
        environment.add_template("", self.source)?;
        Ok(environment)
    }
}
