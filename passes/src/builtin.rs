//! The list of every pass that comes with `quad`.

use crate::transform::{control, loops, memory, program, scalar, types};
use crate::{Registry, report, textbook};

impl Registry {
    /// Everything that comes with `quad`.
    pub fn builtin() -> Registry {
        let passes = Registry::default()
            .function_pass(scalar::Dse::default())
            .function_pass(scalar::Cse)
            .function_pass(scalar::CopyProp)
            .function_pass(scalar::Sccp)
            .function_pass(scalar::Algebra)
            .function_pass(scalar::Gvn)
            .function_pass(scalar::Ranges)
            .function_pass(scalar::Checks)
            .function_pass(scalar::Values::default())
            .function_pass(scalar::Pre::default())
            .function_pass(scalar::Sink)
            .function_pass(scalar::SplitRegs)
            .function_pass(scalar::Coalesce)
            .function_pass(control::SimplifyCfg)
            .function_pass(control::NoReturn)
            .function_pass(control::JumpThread::default())
            .function_pass(control::TailMerge::default())
            .function_pass(control::HeadMerge)
            .function_pass(control::Select::default())
            .function_pass(control::Layout::default())
            .function_pass(loops::Rotate::default())
            .function_pass(loops::Licm::default())
            .function_pass(loops::Induction)
            .function_pass(loops::Unroll::default())
            .function_pass(loops::DeleteLoops)
            .function_pass(loops::SinkStores)
            .function_pass(memory::Promote)
            .function_pass(memory::FoldStores)
            .function_pass(types::NarrowRegs)
            .function_pass(types::DropCasts)
            .module_pass(program::Inline::default())
            .function_pass(program::TailRecursion)
            .module_pass(program::ConstArgs)
            .module_pass(program::DeadArgs)
            .module_pass(program::DirectCalls)
            .module_pass(program::Globals)
            .module_pass(program::ConstObjects)
            .module_pass(program::NestGlobals)
            .module_pass(program::NarrowTypes)
            .module_pass(program::MergeFunctions::default())
            .module_pass(program::DeadDecls)
            .module_pass(program::TrimData)
            .module_pass(program::HoistLiterals)
            .function_pass(textbook::TextbookConstProp)
            .function_pass(textbook::TextbookCse)
            .function_pass(textbook::TextbookCopyProp)
            .function_pass(textbook::TextbookDse);
        report::register(passes).marked_builtin()
    }
}
