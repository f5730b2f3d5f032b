//! A file that holds several programs, as a WebAssembly component holds core modules.

use super::{Format, Source};
use crate::Error;

impl Source {
    /// The file in `format`, with each program in it replaced by what `rewrite` makes of it. Most files are one
    /// program. A component has one for each core module, and all else in it stays as it is.
    ///
    /// `rewrite` is also told whether the program is the whole file.
    #[cfg_attr(not(feature = "wasm"), allow(unused_variables))]
    pub fn rewrite_programs<E: From<Error>>(
        self,
        format: Format,
        mut rewrite: impl FnMut(Source, bool) -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        #[cfg(feature = "wasm")]
        if [self.format(), format] == [Format::Wasm; 2]
            && let Some(component) =
                quad_wasm::Component::split(self.bytes()).map_err(|it| self.error(vec![it]))?
        {
            let rewrite_module = |(index, module): (usize, &[u8])| {
                let name = format!("{} (core module {index})", self.name());
                rewrite(Source::new(&name, module.to_vec(), Some(Format::Wasm))?, false)
            };
            let modules = component.modules().enumerate().map(rewrite_module);
            return Ok(component.join(&modules.collect::<Result<Vec<_>, E>>()?));
        }
        rewrite(self, true)
    }
}
