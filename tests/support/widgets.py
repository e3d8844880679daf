"""Drives a widget without a browser."""

import threading
from contextlib import contextmanager
from xml.etree import ElementTree

import inspector


def join_workers():
    """A job may start another."""
    while workers := [thread for thread in threading.enumerate() if thread.name == "inspector"]:
        for worker in workers:
            worker.join()


def settled(widget):
    """Its synced traits, once no job is left."""
    join_workers()
    return widget.get_state()


def after_message(widget, **message):
    widget._handle_custom_msg(message, [])
    return settled(widget)


@contextmanager
def shown(*arguments, **keywords):
    """The widget, settled. No job may have failed in it by the end."""
    widget = inspector.show(*arguments, **keywords)
    try:
        settled(widget)
        yield widget
        assert settled(widget)["_failures"] == {}
    finally:
        widget.close()


def at(widget, position):
    widget.position = position
    return settled(widget)


def boxes(state):
    """For each panel, the names of its nodes."""
    return [{name for kind, name in panel["boxes"] if kind == "node"} for panel in state["_picture"]["panels"]]


def drawn(state, panel=-1):
    """By name, the fill and the lines of each node or group."""
    shown = state["_picture"]["panels"][panel]
    groups = ElementTree.fromstring(shown["svg"]).iterfind(".//{*}g[@data-box]")
    return {
        shown["boxes"][int(group.get("data-box"))][1]: (
            group.find("{*}rect").get("fill"),
            [text.text for text in group.iterfind("{*}text")],
        )
        for group in groups
    }
