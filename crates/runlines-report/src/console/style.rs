use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();

/// The colour of a label such as `PASS`.
pub fn style_of(label: &str) -> Style {
    match label {
        "PASS" | "OK" => GREEN,
        "FAIL" => RED,
        _ => YELLOW,
    }
}
