"""Compiling kernels with numba, several times sooner than its own driver does, and only once.

numba optimises every function, wraps it twice and turns it into machine code, and then does the
same again inside each of its callers. Here a kernel becomes one object file that its callers link
to, and it gets a wrapper only when Python calls it.

`dispatcher` finds the code for a call in the `cache`, or has it made: `frontend` runs numba's
passes, with the short cuts of `typing_memo`, `calls`, `lowering` and `arrays`, and `backend` runs
LLVM's. `machine_code` loads the result. An edit to any of these files compiles every kernel again.
"""
