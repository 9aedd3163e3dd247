"""Every case, by a name such as `csv_types.infer_ints`: its module, then its key there."""

import importlib
import pkgutil

CASES = {
    f"{module.name}.{name}": case
    for module in pkgutil.iter_modules(__path__)
    for name, case in importlib.import_module(f"{__name__}.{module.name}").CASES.items()
}
