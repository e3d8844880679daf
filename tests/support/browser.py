"""A real JupyterLab on loopback, and Chromium to drive it."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

import nbformat
import onnx
from playwright.sync_api import expect, sync_playwright

from tests.support.web import QUIET, WEBGPU, system_chromium

PATIENCE_MS = 180_000
LAB_CONFIG = """
c.LabApp.expose_app_in_browser = True
c.LabApp.news_url = None
c.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
c.LabApp.extension_manager = "readonly"
"""
CLOSE_NOTEBOOK = """async () => {
    const notebook = jupyterapp.shell.currentWidget;
    await notebook.sessionContext.shutdown();
    notebook.dispose();
}"""


class Lab:
    def __init__(self, folder, base, token, browser):
        self.folder, self.base, self.token, self.browser = folder, base, token, browser
        self.errors, self.requests = [], []
        self._page = None

    def write(self, name, *cells):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells], metadata=kernel)
        nbformat.write(notebook, self.folder / name)
        return name

    @contextmanager
    def running(self, name, width=1300, height=1500, theme="JupyterLab Light"):
        """The page, after Run All Cells in a new kernel. The next notebook reuses it, as it loads slowly."""
        page = self._page = self._page or self._new_page()
        try:
            page.set_viewport_size({"width": width, "height": height})
            if page.evaluate("document.body.dataset.jpThemeName") != theme:
                page.evaluate("(theme) => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme)
                page.locator(f'body[data-jp-theme-name="{theme}"]').wait_for(state="attached")
            page.locator("#jupyterlab-splash").wait_for(state="detached")
            open_notebook(page, name)
            page.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'")
            with self._noting_console_errors(page):
                self.started = time.perf_counter()
                command(page, "notebook:run-all-cells")
                yield page
            errors = list(self.errors)
            page.evaluate(CLOSE_NOTEBOOK)
            self.errors[:] = errors  # what the page throws as its kernel goes is not ours
        except BaseException:
            self.close_page()  # so that one failure does not cause the next
            raise

    def close_page(self):
        page, self._page = self._page, None
        if page:
            page.evaluate("() => jupyterapp.serviceManager.sessions.shutdownAll()")
            page.close()

    def _new_page(self):
        page = self.browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(f"{self.base}/lab/workspaces/{secrets.token_hex(4)}?token={self.token}")
        page.wait_for_function("window.jupyterapp !== undefined")
        page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft() }")
        return page

    @contextmanager
    def _noting_console_errors(self, page):
        def note(message):
            if message.type == "error":
                self.errors.append(message.text)

        page.on("console", note)
        yield
        page.remove_listener("console", note)


@contextmanager
def lab_in(folder):
    with server_in(folder) as (base, token), sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE_MS)
        browser = playwright.chromium.launch(executable_path=system_chromium(), args=[*QUIET, WEBGPU])
        yield Lab(folder, base, token, browser)
        browser.close()


@contextmanager
def server_in(folder, python=sys.executable):
    """Starts `inspector lab` as a user would, with Jupyter's folders under `folder`. Gives its address and token."""
    port = free_port()
    token, base, home = secrets.token_hex(16), f"http://127.0.0.1:{port}", folder / "jupyter"
    home.mkdir()
    (home / "jupyter_lab_config.py").write_text(LAB_CONFIG)
    notices = home / "lab/user-settings/@jupyterlab/apputils-extension"
    notices.mkdir(parents=True)
    (notices / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(names, str(home)) | {"JUPYTER_TOKEN": token}
    start = [python, "-m", "inspector", "lab", "--no-browser", f"--port={port}"]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(start, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        wait_for_server(server, f"{base}/api/status?token={token}", home / "log")
        yield base, token
    finally:
        server.terminate()
        server.wait(60)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_server(server, url, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return direct.open(url, timeout=5).close()
        except OSError:
            time.sleep(0.2)
    raise AssertionError(f"JupyterLab did not start:\n{log.read_text()}")


def open_notebook(page, path):
    page.evaluate("async (path) => { await jupyterapp.commands.execute('docmanager:open', {path}) }", path)


def command(page, name):
    page.evaluate("(name) => { jupyterapp.commands.execute(name) }", name)


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def wait_for(widget, **state):
    """Waits for data attributes that the widget sets once it has painted."""
    selector = "".join(f'[data-{key}="{value}"]' for key, value in state.items())
    try:
        widget.and_(widget.page.locator(selector)).wait_for()
    except Exception as error:
        shown = widget.evaluate_all("all => all.map(each => JSON.stringify(each.dataset) + each.innerText)")
        error.add_note(f"The widget shows: {shown!s:.3000}")
        raise


def evaluated(page, expression):
    """In the notebook's kernel."""
    return json.loads(
        page.evaluate(
            """async (code) => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const {content} = await kernel.requestExecute({code: "", user_expressions: {it: code}}).done;
                const {data, evalue} = content.user_expressions.it;
                return data?.["text/plain"].slice(1, -1) ?? evalue;
            }""",
            f"__import__('json').dumps({expression})",
        )
    )


def box(widget, name):
    return widget.locator(f'[data-kind="node"][data-name="{name}"]')


def group(widget, label):
    return widget.locator('[data-kind="group"]', has=widget.page.get_by_text(label, exact=True))


def showing(lab, proto, name, more=""):
    onnx.save(proto, lab.folder / f"{name}.onnx")
    return f"import inspector\nw = inspector.show('{name}.onnx'{more})\nw"
