"""The package's JIT decorator.

Numba generates machine code for every function, and again inside each of its transitive callers.
Here it does so only for entry points, the functions that Python calls, each with private copies of
its callees. That halves the compile time, and makes a seed's draws independent of which copy of a
callee is loaded first.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from bayespot.jit.cache import enable_disk_cache

Function = TypeVar("Function", bound=Callable[..., Any])

_TARGET_OPTIONS = {
    "nopython": True,
    "nogil": True,
    # Every flag but "nnan" and "ninf": states outside the support have a log density of -inf.
    "fastmath": {"afn", "arcp", "contract", "nsz", "reassoc"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# Pass these between compiled functions: a literal True would compile another specialisation.
TRUE, FALSE = cast(bool, np.True_), cast(bool, np.False_)


class _CalleeLibrary(JITCodeLibrary):
    """LLVM IR that callers link. Its final module keeps only the variables that Numba looks up."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _replace_linkage(self._shared_module, llvm.Linkage.external, llvm.Linkage.linkonce_odr)
        _replace_linkage(self._final_module, llvm.Linkage.external, llvm.Linkage.linkonce_odr)
        pass_manager = llvm.create_new_module_pass_manager()
        pass_manager.add_global_dead_code_eliminate_pass()
        pass_manager.run(self._final_module, self._codegen._pass_builder())


class _EntryPointLibrary(JITCodeLibrary):
    """The machine code of an entry point, in which its callees have internal linkage."""

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        # The symbols of a cached library are read from its shared module.
        self._shared_module = self._final_module.clone()
        _replace_linkage(self._final_module, llvm.Linkage.linkonce_odr, llvm.Linkage.internal)


def _replace_linkage(module: Any, old_linkage: Any, new_linkage: Any) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage == old_linkage:
            function.linkage = new_linkage


class _Compiler(Compiler):
    """Numba's pipeline, with a code library of one of the classes above."""

    def compile_extra(self, func: Any) -> Any:
        is_callee = self.state.flags.no_cpython_wrapper
        library_class = _CalleeLibrary if is_callee else _EntryPointLibrary
        self.state.library = library_class(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _EntryPointDispatcher(CPUDispatcher):
    """The dispatcher for calls from Python. Calls from compiled code resolve to `_callee`."""

    def __init__(self, function: Any) -> None:
        super().__init__(function, targetoptions=_TARGET_OPTIONS, pipeline_class=_Compiler)
        options = _TARGET_OPTIONS | {"no_cpython_wrapper": True}
        self._callee = CPUDispatcher(function, targetoptions=options, pipeline_class=_Compiler)
        self.typingctx._remove_global(self)
        enable_disk_cache(self)

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


def jit(function: Function) -> Function:
    """Compile `function` on its first call. The compiled code releases the GIL."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return cast(Function, _EntryPointDispatcher(function))
