//! Standard output and standard error, or what stands in for them.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::Style;

/// The styles that commands paint with.
pub mod style {
    use anstyle::{AnsiColor, Style};

    /// Titles and names.
    pub const HEADING: Style = Style::new().bold();
    /// What passed or was added.
    pub const GOOD: Style = AnsiColor::Green.on_default();
    /// What failed or was removed.
    pub const BAD: Style = AnsiColor::Red.on_default();
    /// Places and asides.
    pub const NOTE: Style = AnsiColor::Cyan.on_default();
}

/// Somewhere to write, which knows whether it may be coloured.
pub struct Stream<'a> {
    writer: &'a mut dyn Write,
    pub(crate) is_terminal: bool,
    pub(crate) has_colour: bool,
}

impl<'a> Stream<'a> {
    /// A stream with no colour.
    pub fn plain(writer: &'a mut dyn Write) -> Stream<'a> {
        Stream { writer, is_terminal: false, has_colour: false }
    }

    /// A stream whose writes end up in `device`.
    pub(super) fn onto(device: &impl RawStream, writer: &'a mut dyn Write) -> Stream<'a> {
        let has_colour = AutoStream::choice(device) != ColorChoice::Never;
        Stream { writer, is_terminal: device.is_terminal(), has_colour }
    }

    /// `text` in `style`, if this stream has colour. Width and alignment apply to the text alone.
    pub fn paint<T: Display>(&self, style: Style, text: T) -> impl Display + use<T> {
        let style = if self.has_colour { style } else { Style::new() };
        std::fmt::from_fn(move |f| {
            write!(f, "{style}")?;
            text.fmt(f)?;
            write!(f, "{style:#}")
        })
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
