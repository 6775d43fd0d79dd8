"""The child process of `together`."""

import ast
import pkgutil
from contextlib import suppress

from hal.child import Parent
from sim.compiler.machine_code import Version
from sim.compiler.together import compile_unclaimed

if __name__ == "__main__":
    for rule, shape in iter(Parent().receive, None):
        with suppress(Exception):  # the parent will meet the same fault, and report it
            compile_unclaimed([Version(pkgutil.resolve_name(rule), ast.literal_eval(shape))])
