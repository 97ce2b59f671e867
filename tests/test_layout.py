from graphlib import TopologicalSorter

import grimp


def with_packages(module):
    parts = module.split(".")
    return {".".join(parts[:count]) for count in range(1, len(parts) + 1)}


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count, and so do the packages that an import passes through."""
    graph, imports = grimp.build_graph("blockcite", cache_dir=None), {}
    for module in graph.modules:
        named = graph.find_modules_directly_imported_by(module)
        imports[module] = named | set().union(*map(with_packages, named)) - with_packages(module)
    imports["blockcite"] = set()  # it only names what `api` has
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
