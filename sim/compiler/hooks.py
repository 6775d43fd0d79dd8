"""Compiles a rule and its state's shape into an object file that stands alone."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import registry, types

from sim.compiler.kernels import INLINED, compiling
from sim.compiler.records import type_of
from sim.compiler.team import YIELD


def object_file(name: str, function: Callable[..., Any], shape: tuple[Any, ...], arity: int) -> bytes:
    """Its one symbol is `name`, a function in numba's calling convention."""
    machine = registry.cpu_target.target_context.codegen()._tm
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
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
        for symbol in (*module.functions, *module.global_variables):
            if "dynamic.globals" in symbol.name:
                raise TypeError(f"{function.__name__} reads a large or scattered global array: put that in its state")
            if symbol.is_declaration and symbol.name != YIELD and not symbol.name.startswith("llvm."):
                raise TypeError(f"{function.__name__} needs {symbol.name}, which a hook cannot call")
        return bytes(machine.emit_object(module))
