from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those for type checkers, count too."""
    graph = grimp.build_graph("blockcite", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    imports["blockcite"] = set()  # it only names what `api` has
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
