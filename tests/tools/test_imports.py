import grimp


def test_no_module_imports_itself_in_a_circle():
    """The layers see neither a circle within one layer, nor an import under TYPE_CHECKING."""
    graph = grimp.build_graph("tools", cache_dir=None)
    circles = [
        (module, *way_back)
        for module in sorted(graph.modules)
        for imported in graph.find_modules_directly_imported_by(module)
        if (way_back := graph.find_shortest_chain(imported, module))
    ]
    assert circles == []
