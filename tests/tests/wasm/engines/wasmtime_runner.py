"""Does the steps on standard input in Wasmtime, and prints one line for each. `session.rs` describes them."""

import json
import sys
from typing import Any, Callable

from wasmtime import Config, Engine, Func, FuncType, Instance, Module, Store, Trap, ValType, WasmtimeError


class Session:
    def __init__(self) -> None:
        config = Config()
        config.wasm_gc = config.wasm_function_references = config.wasm_exceptions = True
        config.parallel_compilation = False
        config.cranelift_opt_level = "none"
        self.engine = Engine(config)
        self.modules: dict[str, Module] = {}
        self.reset()

    def reset(self) -> str:
        self.store = Store(self.engine)
        number, reference = ValType.i32(), ValType.externref()

        def function(params: list[ValType], results: list[ValType], body: Callable[..., Any]) -> Func:
            return Func(self.store, FuncType(params, results), body)

        engine = {
            "reference": function([number], [reference], lambda it: [it]),
            "number": function([reference], [number], lambda it: it[0] if isinstance(it, list) else -1),
            # A failure of the host is a trap here, so there are no foreign exceptions.
            "fail": function([], [], lambda: None),
        }
        self.instances: dict[str, Any] = {"engine": engine}
        return "ok"

    def compile(self, name: str, code: str) -> str:
        self.modules.pop(name, None)
        try:
            self.modules[name] = Module(self.engine, bytes.fromhex(code))
        except WasmtimeError as error:
            return f"invalid {json.dumps(str(error))}"
        return "ok"

    def instantiate(self, name: str, module: str) -> str:
        def link() -> None:
            code = self.modules[module]
            imports = [self.instances[it.module][it.name or ""] for it in code.imports]
            self.instances[name] = Instance(self.store, code, imports).exports(self.store)

        return outcome(link)

    def alias(self, name: str, instance: str) -> str:
        self.instances[name] = self.instances.get(instance, {})
        return "ok"

    def run(self, instance: str) -> str:
        calls, digest = self.instances.get(instance, {}).values(), self.instances["host"]["digest"]
        return ",".join(f"{outcome(lambda: call(self.store))} {digest(self.store)}" for call in calls)


def outcome(action: Callable[[], object]) -> str:
    try:
        action()
    except KeyError:
        return "unlinkable"
    except (Trap, WasmtimeError) as error:
        causes = {
            "thrown Wasm exception": "exception",
            "incompatible import": "unlinkable",
            "stack exhausted": "exhausted",
            "too large": "exhausted",
            "out of memory": "exhausted",
            "wasm trap": "trap",
        }
        unknown = "trap" if isinstance(error, Trap) else f"invalid {json.dumps(str(error))}"
        return next((word for cause, word in causes.items() if cause in str(error)), unknown)
    return "ok"


if __name__ == "__main__":
    session = Session()
    for line in sys.stdin:
        verb, *arguments = json.loads(line)
        print(getattr(session, verb)(*arguments), flush=True)
