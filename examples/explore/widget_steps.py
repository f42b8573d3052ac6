"""The job that both example operators do: make a widget, resize it, and delete it."""

from tenure.explorer import Apply, Change, Delete, Wait

STEPS = [
    Apply(
        {
            "apiVersion": "example.tenure.dev/v1",
            "kind": "Widget",
            "metadata": {"name": "a"},
            "spec": {"size": 1},
        }
    ),
    Wait("Widget", "a", lambda widget: widget["status"]["widget"]["size"] == 1),
    Change("Widget", "a", {"spec": {"size": 2}}),
    Wait("Widget", "a", lambda widget: widget["status"]["widget"]["size"] == 2),
    Delete("Widget", "a"),
]
