"""Compiles a rule and its state's shape into an object file that stands alone."""

from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import registry, types

from sim.compiler.fingerprint import RELATIVE
from sim.compiler.kernels import INLINED, compiling
from sim.compiler.records import type_of
from sim.compiler.team import YIELD


@cache
def _machine() -> Any:
    """numba's own, or one that reaches constants by relative addresses, which saves an instruction on each."""
    codegen = registry.cpu_target.target_context.codegen()
    if not RELATIVE:
        return codegen._tm
    triple, cpu, features = codegen.magic_tuple()
    options = {"opt": int(numba.config.OPT), "reloc": "pic", "codemodel": "small", "jit": True}
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, **options)


def object_file(name: str, function: Callable[..., Any], shape: tuple[Any, ...], arity: int) -> bytes:
    """Its one function is `name`, in numba's calling convention."""
    kinds = type_of(shape), *[types.int64] * arity
    with compiling(function):
        (dispatcher := numba.njit(no_cpython_wrapper=True, **INLINED)(function)).compile(kinds)
        result = dispatcher.overloads[kinds]
        if types.unliteral(result.signature.return_type) not in (types.none, types.int64):
            raise TypeError(f"{function.__name__} must return a whole number or nothing")
        result.library._ensure_finalized()
        module = result.library._final_module.clone()
        for symbol in (*module.functions, *module.global_variables):
            if symbol.name == result.fndesc.llvm_func_name:
                symbol.name = name
            elif not symbol.is_declaration:
                symbol.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(int(numba.config.OPT))
        options.loop_vectorization = options.slp_vectorization = False  # rules have their own lanes
        builder = llvm.create_pass_builder(_machine(), options)
        builder.getModulePassManager().run(module, builder)
        for symbol in (*module.functions, *module.global_variables):
            if "dynamic.globals" in symbol.name:
                raise TypeError(f"{function.__name__} reads a large or scattered global array: put that in its state")
            if symbol.is_declaration and symbol.name != YIELD and not symbol.name.startswith("llvm."):
                raise TypeError(f"{function.__name__} needs {symbol.name}, which a hook cannot call")
        # The loader may add a table of addresses, for which it only has room if the file has some writable data.
        module.link_in(llvm.parse_assembly(f"@{name}_writable = global i64 1"))
        return bytes(_machine().emit_object(module))
