//! Markdown tables, printed a row at a time because rows are slow to come by.

use crate::measure::Usage;

/// Starts a table under a heading. `columns` are separated by `|`.
pub fn start(title: &str, columns: &str) {
    println!("\n### {title}\n\n| {columns} |\n|---|{}", "--:|".repeat(columns.matches('|').count()));
}

/// Prints a row.
pub fn row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

/// A number with about three digits. NaN stands for a process that failed.
pub fn number(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ if value.is_nan() => "failed".to_owned(),
        _ => format!("{value:.0}"),
    }
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logs: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}

impl Usage {
    pub fn time(self) -> String {
        match self.seconds {
            seconds if seconds.is_nan() => number(seconds),
            seconds if self.timed_out => format!("> {seconds:.0} s"),
            seconds @ ..1.0 => format!("{} ms", number(seconds * 1e3)),
            seconds => format!("{} s", number(seconds)),
        }
    }

    pub fn memory(self) -> String {
        if self.megabytes.is_nan() { number(self.megabytes) } else { format!("{:.0} MB", self.megabytes) }
    }

    /// `figure` of this over that of `other`, as a bound if either timed out.
    pub fn over(self, other: Usage, figure: fn(Usage) -> f64) -> String {
        let ratio = number(figure(self) / figure(other));
        match (self.timed_out, other.timed_out) {
            (false, false) => ratio,
            (true, false) => format!("> {ratio}"),
            (false, true) => format!("< {ratio}"),
            (true, true) => "unknown".to_owned(),
        }
    }
}

/// The columns that [`versus`] fills.
pub fn versus_columns(peer: &str) -> String {
    format!("quad | {peer} | times faster | quad memory | {peer} memory | share of memory")
}

pub fn versus(ours: Usage, theirs: Usage) -> [String; 6] {
    let (faster, share) = (theirs.over(ours, |it| it.seconds), ours.over(theirs, |it| it.megabytes));
    [ours.time(), theirs.time(), faster, ours.memory(), theirs.memory(), share]
}
