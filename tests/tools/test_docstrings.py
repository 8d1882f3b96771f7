import pytest

from tools import tool

GOOGLE = """Order an article.

    Args:
        context: Not for the model.
        sku (str): The article,
            as in: the catalogue.
        count:
            How many.

    Never call this for discontinued articles.

    Returns:
        count: What is left.

    Note:
        It takes a day.
    """
NUMPY = """Order an article.

    Parameters
    ----------
    context : ToolContext
        Not for the model.
    sku : str
        The article,
        as in: the catalogue.
    count
        How many.

    Never call this for discontinued articles.

    Returns
    -------
    count : int
        What is left.
    """
REST = """Order an article.

    :param context: Not for the model.
    :param str sku: The article,
        as in: the catalogue.
    :param count: How many.
    :type count: int

    Never call this for discontinued articles.

    :returns: What is left.

    .. note:: It takes a day.
    """


def described(docstring):
    def order(context, sku: str, count: int): ...

    order.__doc__ = docstring
    function = tool(effect="read")(order).get_definition()["function"]
    properties = function["parameters"]["properties"]
    return function["description"], [properties[name].get("description") for name in ("sku", "count")]


@pytest.mark.parametrize(
    ("docstring", "ending"),
    [
        (GOOGLE, "Returns:\n    count: What is left.\n\nNote:\n    It takes a day."),
        (NUMPY, "Returns\n-------\ncount : int\n    What is left."),
        (REST, ":returns: What is left.\n\n.. note:: It takes a day."),
    ],
    ids=["google", "numpy", "rest"],
)
def test_all_but_the_entries_of_parameters_is_the_description(docstring, ending):
    assert described(docstring) == (
        f"Order an article.\n\nNever call this for discontinued articles.\n\n{ending}",
        ["The article, as in: the catalogue.", "How many."],
    )


@pytest.mark.parametrize(
    ("docstring", "description", "parameters"),
    [
        ("Do.\n\nArgs:\n  sku: A.\n  Both are needed.", "Do.\n\nArgs:\n  Both are needed.", ["A.", None]),
        ("Do.\n\nArgs:\n  skus: Misspelt.", "Do.\n\nArgs:\n  skus: Misspelt.", [None, None]),
        (
            "Do.\n\nArgs: \n\tsku: A.\n\nKeyword Args:\n\tcount (tuple(a)): B (c): d.",
            "Do.",
            ["A.", "B (c): d."],
        ),
        ("Do.\n\nParameters\n---\nsku, count : str\n  Either.", "Do.", ["Either.", "Either."]),
        ("Do.\n\n@param sku: A.\n@return: B.", "Do.\n\n@return: B.", ["A.", None]),
        ("Do.\n\nsku: is no entry here.", "Do.\n\nsku: is no entry here.", [None, None]),
        (None, "", [None, None]),
    ],
)
def test_an_untidy_docstring_loses_nothing(docstring, description, parameters):
    assert described(docstring) == (description, parameters)
