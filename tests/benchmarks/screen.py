import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import mkdtemp

from playwright.sync_api import expect

from tests.support.browser import free_port, lab_in, wait_for, wait_for_server
from tests.support.large_models import saved_beside

CLICKS = """async ([widget, clicks]) => {
    const times = [];
    for (let i = 0; i < clicks; i++) {
        const wanted = String(Number(widget.dataset.step) + 1), start = performance.now();
        widget.querySelector('[aria-label="next"]').click();
        while (widget.dataset.step !== wanted) await new Promise((done) => setTimeout(done, 2));
        times.push(performance.now() - start);
        await new Promise((done) => setTimeout(done, 400));
    }
    return times;
}"""


def against_netron(real):
    """From a fresh kernel, so `import inspector` counts."""
    path, ours, theirs = real("piper"), [], []
    with lab_in(Path(mkdtemp(dir=path.parent))) as lab:
        for i in range(3):
            with lab.running(lab.write(f"open{i}.ipynb", f"import inspector\ninspector.show({str(path)!r})")) as page:
                # On every frame: a locator looks only twice a second by then.
                page.wait_for_function("document.querySelector('.onnx-inspector[data-step]')")
                ours.append(time.perf_counter() - lab.started)
            lab.close_page()  # Netron starts on a new page too
            theirs.append(netron_seconds(lab, path))
    yield "cell run to first picture of piper, against Netron", statistics.median(ours), statistics.median(theirs), "s"


def netron_seconds(lab, link):
    path = shutil.copyfile(link, lab.folder / "copy.onnx")  # its server follows no link
    base, log = f"http://127.0.0.1:{free_port()}", lab.folder / "netron.log"
    command = [
        sys.executable,
        "-c",
        "import netron; netron.main()",
        path,
        "--host",
        "127.0.0.1",
        "--port",
        base.rpartition(":")[2],
    ]
    with log.open("w") as file:
        server = subprocess.Popen(command, stdout=file, stderr=file)
    context = lab.browser.new_context(viewport={"width": 1300, "height": 1500})
    try:
        wait_for_server(server, base, log)
        context.add_cookies([{"name": "consent", "value": "1", "url": base}])
        context.route(lambda url: not url.startswith(base), lambda route: route.abort())  # its telemetry
        page, start = context.new_page(), time.perf_counter()
        page.goto(base)
        # Polled, as Netron disables `eval`, which Playwright's own waiting needs.
        while not page.locator("body.default").count():
            assert time.perf_counter() - start < 90, page.locator("body").inner_text()
            page.wait_for_timeout(200)
        assert page.locator(".graph-node").count() > 3000
        return time.perf_counter() - start
    finally:
        context.close()
        server.terminate()
        server.wait()


def click_to_paint(real):
    """While the check of all steps runs in the background. The steps are those from the middle of the trace."""
    piper, found = real("piper"), {}
    with lab_in(Path(mkdtemp(dir=piper.parent))) as lab:
        for name, path in [
            ("ten", saved_beside(piper, 10)),
            ("piper", piper),
            ("64,000 nodes", saved_beside(piper, 64_000)),
        ]:
            with lab.running(
                lab.write(f"{path.stem}.ipynb", f"import inspector\ninspector.show({str(path)!r})")
            ) as page:
                widget, times = page.locator(".onnx-inspector"), []
                wait_for(widget, step=0)
                slider = widget.get_by_role("slider")
                expect(slider).to_be_enabled()
                steps = int(slider.get_attribute("max"))
                while len(times) < 40:
                    slider.fill(str(start := steps // 2 + len(times) if steps > 100 else 0))
                    wait_for(widget, step=start)
                    times += page.evaluate(CLICKS, [widget.element_handle(), min(steps, 20)])
                found[name] = statistics.median(times)
    for name in ("piper", "64,000 nodes"):
        yield f"click to paint on {name}, against ten nodes", found[name], found["ten"], "ms"
