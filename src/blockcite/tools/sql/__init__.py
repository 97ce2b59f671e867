"""SQL over stored transfers, or over the operator's own views."""

from blockcite.runtime.toolset import Toolset

SQL = Toolset("sql", opt_in=True)
