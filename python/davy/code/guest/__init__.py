"""What is built into the Python interpreter that runs in enclaves.

That interpreter has these modules under these same names, so a pickle that refers to one of them
means the same on both sides. They may import only each other, `stdlib.MODULES` and the few other
modules that `davy.code.interpreter` lists. Any change to them rebuilds the interpreter.
"""
