//! Standard output and standard error, or what stands in for them.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::rc::Rc;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use quad_library::printable::printable_output;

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
///
/// It writes control characters as escapes, but for line feeds and tabs, so no name can command the terminal.
pub struct Stream<'a> {
    writer: &'a mut dyn Write,
    pub(crate) is_terminal: bool,
    pub(crate) has_colour: bool,
    /// Set while [`Stream::paint`] writes a colour's own codes, which are not escaped.
    is_painting: Rc<Cell<bool>>,
}

impl<'a> Stream<'a> {
    /// A stream with no colour.
    pub fn plain(writer: &'a mut dyn Write) -> Stream<'a> {
        Stream { writer, is_terminal: false, has_colour: false, is_painting: Rc::default() }
    }

    /// A stream whose writes end up in `device`.
    pub(super) fn onto(device: &impl RawStream, writer: &'a mut dyn Write) -> Stream<'a> {
        let has_colour = AutoStream::choice(device) != ColorChoice::Never;
        Stream { writer, is_terminal: device.is_terminal(), has_colour, is_painting: Rc::default() }
    }

    /// `text` in `style`, if this stream has colour, for `write!` to put straight into this stream. Width and
    /// alignment apply to the text alone.
    pub fn paint<T: Display>(&self, style: Style, text: T) -> impl Display + use<T> {
        let style = if self.has_colour { style } else { Style::new() };
        let is_painting = Rc::clone(&self.is_painting);
        fmt::from_fn(move |f| {
            let write_code = |f: &mut fmt::Formatter<'_>, code: fmt::Arguments<'_>| {
                is_painting.set(true);
                let written = f.write_fmt(code);
                is_painting.set(false);
                written
            };
            write_code(f, format_args!("{style}"))?;
            text.fmt(f)?;
            write_code(f, format_args!("{style:#}"))
        })
    }

    /// The columns of its terminal, if it is one.
    pub(crate) fn width(&self) -> Option<u16> {
        terminal_size::terminal_size().filter(|_| self.is_terminal).map(|(width, _)| width.0)
    }

    /// The stream with no escaping: for data, a running program's output, and text that is escaped already.
    pub(crate) fn verbatim(&mut self) -> &mut dyn Write {
        self.writer
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_painting.get() {
            return self.writer.write(bytes);
        }
        self.writer.write_all(printable_output(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
