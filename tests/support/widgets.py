"""Drives a widget without a browser."""

import threading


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
